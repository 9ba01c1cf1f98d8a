import { unescape as unescapeUrl } from 'node:querystring';
import type { Dispatcher } from 'undici';
import { errorCode, Fault, fault } from '../source/diagnostic.js';

const MAX_REDIRECTS = 10;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
/** Indexes, signatures and keys are held in memory. The largest real one is well under 1 MiB. */
const MAX_DOCUMENT_BYTES = 8 * 1024 * 1024;
const THIS_MACHINE = new Set(['localhost', '127.0.0.1', '[::1]']);
const NETWORK_HINT =
  'Check the network and HTTPS_PROXY, name a nearer source with --mirror, or bring the files by hand.';

export type RemoteResponse = Dispatcher.ResponseData;

/** The only way out to the network. */
export interface Remote {
  /** The address to ask: upstream's own, or the same path under the mirror. */
  locate(upstream: string, channel: string): string;
  /** Follows redirects. Any status is an answer; the caller reads or discards the body. */
  get(url: string, headers: Record<string, string>, signal: AbortSignal): Promise<RemoteResponse>;
  document(url: string): Promise<Buffer>;
  close(): Promise<void>;
}

export function discard(response: RemoteResponse): void {
  response.body.on('error', () => {}).destroy();
}

export function statusFault(url: string, status: number): Fault {
  const hint = status === 404 ? "Check the profile's channel and version, and that the source has them." : undefined;
  return fault(undefined, `${url} answered with status ${status}`, hint);
}

export function networkFault(url: string, thrown: unknown): Fault {
  if (thrown instanceof Fault) return thrown;
  return fault(
    undefined,
    `${url} could not be fetched: ${(thrown as Error).message || errorCode(thrown)}`,
    NETWORK_HINT,
  );
}

/** The mirror's address without its password, which must reach neither the log nor another host. */
function parseMirror(mirror: string): { base: string; authorization: string | undefined } {
  const base = mirror.replace(/(?<=:\/\/)[^/]*@/, '').replace(/\/+$/, '');
  if (!/^https?:\/\/[^?#]+$/i.test(base) || !URL.canParse(mirror)) {
    throw fault(undefined, '--mirror is not an http or https URL without a query', 'Write it as https://host/path.');
  }
  const { username, password } = new URL(mirror);
  const credentials = Buffer.from(unescapeUrl(`${username}:${password}`)).toString('base64');
  return { base, authorization: username || password ? `Basic ${credentials}` : undefined };
}

export function createRemote(options: { mirror: string | undefined; stallMs: number; signal: AbortSignal }): Remote {
  const mirror = options.mirror ? parseMirror(options.mirror) : undefined;
  let agents: Promise<{ direct: Dispatcher; proxied: Dispatcher }> | undefined;

  async function agentFor(url: URL): Promise<Dispatcher> {
    agents ??= import('undici').then(({ Agent, EnvHttpProxyAgent }) => ({
      direct: new Agent(),
      // Proxies commonly allow CONNECT to port 443 only, so plain http goes as an ordinary request.
      proxied: new EnvHttpProxyAgent({ proxyTunnel: false }),
    }));
    return (await agents)[THIS_MACHINE.has(url.hostname) ? 'direct' : 'proxied'];
  }

  const get: Remote['get'] = async (first, headers, signal) => {
    try {
      let url = new URL(first);
      const mirrorOrigin = url.origin;
      for (let hop = 0; hop <= MAX_REDIRECTS; hop++) {
        const authorization = url.origin === mirrorOrigin ? mirror?.authorization : undefined;
        const response = await (await agentFor(url)).request({
          origin: url.origin,
          path: url.pathname + url.search,
          method: 'GET',
          headers: { 'user-agent': 'firesteel', 'accept-encoding': 'identity', authorization, ...headers },
          headersTimeout: options.stallMs,
          bodyTimeout: options.stallMs,
          signal,
        });
        if (!REDIRECTS.has(response.statusCode) || typeof response.headers.location !== 'string') return response;
        discard(response);
        const next = new URL(response.headers.location, url);
        if (url.protocol === 'https:' && next.protocol !== 'https:') throw new Error('it redirects away from HTTPS');
        url = next;
      }
      throw new Error(`it redirects more than ${MAX_REDIRECTS} times`);
    } catch (thrown) {
      throw networkFault(first, thrown);
    }
  };

  return {
    get,
    locate(upstream, channel) {
      if (!mirror) return upstream;
      const base = mirror.base.replaceAll('{channel}', channel);
      return upstream.startsWith(`${base}/`) ? upstream : base + new URL(upstream).pathname;
    },
    async document(url) {
      const response = await get(url, {}, options.signal);
      try {
        if (response.statusCode !== 200) throw statusFault(url, response.statusCode);
        const chunks: Buffer[] = [];
        let size = 0;
        for await (const chunk of response.body) {
          size += chunk.length;
          if (size > MAX_DOCUMENT_BYTES) throw new Error(`it is larger than ${MAX_DOCUMENT_BYTES} bytes`);
          chunks.push(chunk);
        }
        return Buffer.concat(chunks);
      } catch (thrown) {
        discard(response);
        throw networkFault(url, thrown);
      }
    },
    async close() {
      await Promise.all(Object.values((await agents) ?? {}).map((agent) => agent.destroy()));
    },
  };
}
