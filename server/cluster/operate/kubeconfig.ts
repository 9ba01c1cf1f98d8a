import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { createSecureContext } from 'node:tls';
import { promisify } from 'node:util';
import { parseDocument } from 'yaml';
import { z } from 'zod';
import { errorCode, fault } from '../../source/diagnostic.js';
import { readSourceFile } from '../../source/source-file.js';
import { lastLine } from './ssh.js';

export interface Credentials {
  cert?: string | undefined;
  key?: string | undefined;
  token?: string | undefined;
}

/** The current context of a kubeconfig. */
export interface ApiLogin {
  file: string;
  server: string;
  /** The name in the server's certificate, if not the URL's. */
  serverName?: string | undefined;
  /** In PEM. Without it the system's CAs are trusted. */
  ca?: string | undefined;
  /** The user's, if it takes no plugin to get it. */
  token?: string | undefined;
  /** Gives the same object until it expires. */
  credentials(): Promise<Credentials>;
}

const PLUGIN_TIMEOUT_MS = 120_000;
const EXPIRY_MARGIN_MS = 10_000;
const TOKEN_FILE_LIFE_MS = 60_000;

const text = z.string().nullish();
const clusterSchema = z.looseObject({
  server: z.string(),
  'tls-server-name': text,
  'certificate-authority': text,
  'certificate-authority-data': text,
});
const execSchema = z.object({
  apiVersion: z.string(),
  command: z.string(),
  args: z.array(z.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
  installHint: text,
  interactiveMode: text,
  provideClusterInfo: z.boolean().nullish(),
});
const userSchema = z.looseObject({ token: text, tokenFile: text, exec: execSchema.nullish() });
const contextSchema = z.object({ cluster: z.string(), user: z.string() });
const entries = z.array(z.looseObject({ name: z.string() })).nullish();
const configSchema = z.object({ 'current-context': text, contexts: entries, clusters: entries, users: entries });
const execAnswerSchema = z.object({
  status: z.object({ token: text, clientCertificateData: text, clientKeyData: text, expirationTimestamp: text }),
});

const OTHER_USER = 'Use a kubeconfig with a client certificate, a token or an exec plugin.';
const REFUSED: Record<string, string> = {
  'insecure-skip-tls-verify': "Nodes must be able to verify the API server: give the cluster's CA.",
  'proxy-url': 'Run this where the API server can be reached directly.',
  'auth-provider': OTHER_USER,
  username: OTHER_USER,
  as: OTHER_USER,
};

function checked<T>(file: string, what: string, schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const field = error.issues[0]?.path.join('.');
  const message = field ? `"${field}" of ${what} is missing or wrong` : `${what} is missing or wrong`;
  throw fault({ file }, message, 'Check it with `kubectl config view --minify`.');
}

function currentContext(file: string) {
  const source = readSourceFile(file);
  const document = parseDocument(source.text);
  const [flaw] = document.errors;
  // The parser's own message quotes the line, which may hold a key.
  if (flaw) throw fault(source.locate(flaw.pos[0]), 'the kubeconfig is not valid YAML');
  const config = checked(file, 'the kubeconfig', configSchema, document.toJS());
  const entry = <T>(kind: 'context' | 'cluster' | 'user', name: string, schema: z.ZodType<T>) =>
    checked(file, `${kind} "${name}"`, schema, config[`${kind}s`]?.find((each) => each.name === name)?.[kind]);
  const name = config['current-context'] || (config.contexts?.length === 1 && config.contexts[0]?.name);
  if (!name) throw fault({ file }, 'the kubeconfig has no current context', 'Run `kubectl config use-context NAME`.');
  const context = entry('context', name, contextSchema);
  return { cluster: entry('cluster', context.cluster, clusterSchema), user: entry('user', context.user, userSchema) };
}

async function runPlugin(file: string, exec: z.infer<typeof execSchema>, cluster: object) {
  const { apiVersion, command, args, env, provideClusterInfo } = exec;
  if (exec.interactiveMode === 'Always') throw fault({ file }, `the plugin ${command} needs a terminal`, OTHER_USER);
  const spec = { interactive: false, ...(provideClusterInfo && { cluster }) };
  const variables = {
    ...process.env,
    ...Object.fromEntries((env ?? []).map(({ name, value }) => [name, value])),
    KUBERNETES_EXEC_INFO: JSON.stringify({ apiVersion, kind: 'ExecCredential', spec }),
  };
  const program = command.includes('/') ? resolve(dirname(file), command) : command;
  const running = promisify(execFile)(program, args ?? [], { env: variables, timeout: PLUGIN_TIMEOUT_MS });
  running.child.stdin?.end();
  const { stdout } = await running.catch((thrown) => {
    if (errorCode(thrown) === 'ENOENT')
      throw fault({ file }, `the plugin ${command} is not installed`, exec.installHint ?? 'Put it on PATH.');
    throw fault({ file }, `the plugin ${command} failed: ${lastLine(thrown.stderr ?? '')}`, 'Log in with it first.');
  });
  const answer = parseDocument(stdout);
  const { status } = checked(file, `the answer of ${command}`, execAnswerSchema, answer.errors[0] ?? answer.toJS());
  const [token, cert, key] = [status.token, status.clientCertificateData, status.clientKeyData].map(
    (v) => v ?? undefined,
  );
  const expires = status.expirationTimestamp ? Date.parse(status.expirationTimestamp) - EXPIRY_MARGIN_MS : Infinity;
  return { credentials: { token, cert, key }, expires };
}

/** Throws a Fault that quotes no secret. */
export function openKubeconfig(file: string): ApiLogin {
  const { cluster, user } = currentContext(file);
  for (const [field, hint] of Object.entries(REFUSED)) {
    if (cluster[field] || user[field]) throw fault({ file }, `firesteel cannot use a kubeconfig with "${field}"`, hint);
  }
  const { server } = cluster;
  if (!/^https:\/\//i.test(server) || !URL.canParse(server))
    throw fault({ file }, `the server "${server}" is not an https URL`, 'Write it like https://api.example.com:6443.');

  const beside = (path: string) => {
    try {
      return readFileSync(resolve(dirname(file), path), 'utf8');
    } catch (thrown) {
      throw fault(
        { file },
        `${path} cannot be read (${errorCode(thrown)})`,
        "A path starts at the kubeconfig's folder.",
      );
    }
  };
  const pem = (holder: Record<string, unknown>, field: string) => {
    const [data, path] = [holder[`${field}-data`], holder[field]];
    return data ? Buffer.from(String(data), 'base64').toString() : path ? beside(String(path)) : undefined;
  };
  const ca = pem(cluster, 'certificate-authority');
  const own = { cert: pem(user, 'client-certificate'), key: pem(user, 'client-key'), token: user.token?.trim() };
  if (!own.cert && !own.token && !user.tokenFile && !user.exec)
    throw fault({ file }, 'its user has no credentials', OTHER_USER);

  async function obtain(): Promise<{ credentials: Credentials; expires: number }> {
    if (user.tokenFile)
      return {
        credentials: { ...own, token: beside(user.tokenFile).trim() },
        expires: Date.now() + TOKEN_FILE_LIFE_MS,
      };
    if (!user.exec || own.cert || own.token) return { credentials: own, expires: Infinity };
    return runPlugin(file, user.exec, {
      server,
      'certificate-authority-data': ca && Buffer.from(ca).toString('base64'),
    });
  }
  async function obtainUsable() {
    const found = await obtain();
    try {
      createSecureContext(found.credentials);
    } catch {
      throw fault({ file }, "the user's certificate or key is damaged, or they are not a pair", OTHER_USER);
    }
    return found;
  }
  let latest: ReturnType<typeof obtain> | undefined;
  return {
    file,
    server: server.replace(/\/+$/, ''),
    serverName: cluster['tls-server-name'] ?? undefined,
    ca,
    token: user.tokenFile ? beside(user.tokenFile).trim() : own.token,
    async credentials() {
      const asked = latest;
      const found = await asked;
      if (found && found.expires > Date.now()) return found.credentials;
      if (!latest || latest === asked) latest = obtainUsable();
      return (await latest).credentials;
    },
  };
}
