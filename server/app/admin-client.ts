import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { createInterface } from 'node:readline';
import { text as readText } from 'node:stream/consumers';
import type { ErrorBody } from '../admin/catalog-schemas.js';
import type {
  AdminEvent,
  ClaimList,
  ImportResult,
  LightMachineList,
  MachineList,
  MachineQuery,
} from '../admin/machine-schemas.js';
import type { Claim, MachineDetails, MachinePatch, NewClaim, NewMachine } from '../inventory/schemas.js';
import { errorCode, Fault, fault } from '../source/diagnostic.js';
import { type AdminClientFlags, type AdminTarget, adminTarget } from './admin-target.js';

export type { AdminClientFlags };
export type AdminClient = ReturnType<typeof connectAdmin>;
export type MachineFilter = Pick<MachineQuery, 'search' | 'state' | 'label'>;

/** The server understood the request, and said no. */
export class AdminRefusal extends Fault {
  readonly status: number;
  readonly problems: ErrorBody['diagnostics'];

  constructor(status: number, { diagnostics }: ErrorBody) {
    super(diagnostics);
    this.status = status;
    this.problems = diagnostics;
  }
}

/** Longer than the pause between an event stream's heartbeats. */
const SILENCE_MS = 60_000;
const NO_CONTENT = 204;
const FIRST_FAILURE = 300;
const UNAUTHORIZED = 401;

function unreachable({ origin }: AdminTarget, thrown: unknown): Fault {
  const code = errorCode(thrown) ?? '';
  if (code === 'ECONNREFUSED')
    return fault(undefined, `no server answers at ${origin}`, 'Start `firesteel serve`, or correct --admin-address.');
  const hint = /CERT|SIGNATURE|ISSUER/.test(code)
    ? 'Name its CA with --admin-ca-file, and call it by a name that its certificate has.'
    : 'Check that the server runs, and that this is its admin port, with https:// if it has a certificate.';
  return fault(undefined, `the admin API at ${origin} cannot be reached: ${(thrown as Error).message || code}`, hint);
}

async function jsonOf<T>(target: AdminTarget, response: IncomingMessage): Promise<T> {
  const text = await readText(response).catch((thrown) => Promise.reject(unreachable(target, thrown)));
  try {
    return JSON.parse(text);
  } catch {
    throw stranger(target, response);
  }
}

function stranger({ origin }: AdminTarget, { statusCode }: IncomingMessage): Fault {
  const message = `${origin} answered ${statusCode}, and not as firesteel's admin API does`;
  return fault(undefined, message, "Give the server's --admin-address, whose usual port is 8082.");
}

/** A response that is a success. Throws a Fault. */
async function send(target: AdminTarget, method: string, path: string, body?: unknown): Promise<IncomingMessage> {
  const { origin, token, tokenSource, tls } = target;
  await target.confirm?.();
  // Not `fetch`, which takes longer to load than a command takes to run.
  const { request } = await (origin.startsWith('https:') ? import('node:https') : import('node:http'));
  const headers = {
    Authorization: `Bearer ${token}`,
    ...(body !== undefined && { 'Content-Type': 'application/json' }),
  };
  const sent = request(origin, { ...tls, method, path: `/api/v1${path}`, headers, agent: false, timeout: SILENCE_MS });
  sent.on('timeout', () => sent.destroy(new Error(`it was silent for ${SILENCE_MS / 1000} seconds`)));
  // A failure after the response has begun shows in the response too.
  sent.on('error', () => {});
  const [response] = (await once(sent.end(JSON.stringify(body)), 'response').catch((thrown) =>
    Promise.reject(unreachable(target, thrown)),
  )) as [IncomingMessage];
  const { statusCode: status = 0 } = response;
  if (status < FIRST_FAILURE) return response;
  const refusal = await jsonOf<ErrorBody | null>(target, response);
  if (!Array.isArray(refusal?.diagnostics)) throw stranger(target, response);
  if (status !== UNAUTHORIZED) throw new AdminRefusal(status, refusal);
  const hint = "It must be the text of admin-token in that server's state folder, as it was when the server started.";
  throw fault(undefined, `${origin} refused the token from ${tokenSource}`, hint);
}

function queryText(query: MachineQuery): string {
  const pairs = Object.entries(query).flatMap(([key, values]) =>
    [values ?? []].flat().map((value): [string, string] => [key, String(value)]),
  );
  return `?${new URLSearchParams(pairs)}`;
}

function segment(name: string): string {
  if (name.trim() === '') throw fault(undefined, 'a name is empty');
  return encodeURIComponent(name);
}

/** The admin API of the server that the flags lead to. It, and each of its methods, throws a Fault. */
export function connectAdmin(flags: AdminClientFlags) {
  const target = adminTarget(flags);
  const machine = (name: string) => `/machines/${segment(name)}`;
  const claim = (name: string) => `/claims/${segment(name)}`;

  async function call<T>(method: string, path: string, body?: unknown): Promise<T> {
    const response = await send(target, method, path, body);
    if (response.statusCode !== NO_CONTENT) return jsonOf(target, response);
    response.resume();
    return undefined as T;
  }

  /** Ends when the server does. */
  async function* events(): AsyncGenerator<AdminEvent> {
    const response = await send(target, 'GET', '/events');
    try {
      for await (const line of createInterface(response)) {
        if (line.startsWith('data: ')) yield JSON.parse(line.slice('data: '.length));
      }
    } catch (thrown) {
      if (errorCode(thrown) !== 'ECONNRESET') throw thrown;
    } finally {
      response.destroy();
    }
  }

  return {
    signInLink: `${target.origin}/#token=${encodeURIComponent(target.token)}`,
    machines: {
      list: (filter: MachineFilter = {}) => call<MachineList>('GET', `/machines${queryText(filter)}`),
      listLight: (filter: MachineFilter = {}) =>
        call<LightMachineList>('GET', `/machines${queryText({ ...filter, view: 'light' })}`),
      get: (name: string) => call<MachineDetails>('GET', machine(name)),
      add: (fields: NewMachine) => call<MachineDetails>('POST', '/machines', fields),
      import: (machines: NewMachine[]) => call<ImportResult>('POST', '/machines/import', { machines }),
      update: (name: string, patch: MachinePatch) => call<MachineDetails>('PATCH', machine(name), patch),
      reinstall: (name: string, { cancel = false } = {}) =>
        call<MachineDetails>(cancel ? 'DELETE' : 'POST', `${machine(name)}/reinstall`),
      forget: (name: string) => call<void>('DELETE', machine(name)),
    },
    claims: {
      list: async () => (await call<ClaimList>('GET', '/claims')).claims,
      get: (name: string) => call<Claim>('GET', claim(name)),
      create: (fields: NewClaim) => call<Claim>('POST', '/claims', fields),
      release: (name: string) => call<void>('DELETE', claim(name)),
    },
    events,
  };
}
