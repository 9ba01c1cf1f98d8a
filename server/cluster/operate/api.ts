import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { checkServerIdentity } from 'node:tls';
import { urlToHttpOptions } from 'node:url';
import { errorCode, Fault, error as problem } from '../../source/diagnostic.js';
import type { ApiLogin } from './kubeconfig.js';
import { NotYet } from './waiting.js';

/** The API server understood, and said no. */
export class Refusal extends Fault {
  readonly status: number;

  constructor(status: number, message: string, hint?: string) {
    super(problem(undefined, message, hint));
    this.status = status;
  }
}

/** Each method throws NotYet for what may pass, and a Refusal for what will not. */
export interface Api {
  /** Undefined if there is none. */
  get<T>(path: string): Promise<T | undefined>;
  list<T>(path: string, query?: Record<string, string>): Promise<T[]>;
  /** Server-side apply. */
  apply<T>(path: string, object: object): Promise<T>;
  /** RFC 7386. */
  merge(path: string, patch: object): Promise<void>;
  /** Deletes the object with this uid, if it is still there. */
  delete(path: string, uid: string | undefined): Promise<void>;
}

export interface ApiOptions {
  access: ApiLogin;
  /** The same API at other URLs, for when the kubeconfig's does not answer. */
  fallbacks?: readonly string[];
  signal: AbortSignal;
}

export const [FORBIDDEN, NOT_FOUND] = [403, 404];
const [UNAUTHORIZED, CONFLICT, TOO_MANY_REQUESTS, SERVER_ERROR] = [401, 409, 429, 500];
/** Server-side apply answers 500 to a field that the kind lacks, or that has the wrong type. */
const BAD_OBJECT = /failed to create typed|failed to convert|cannot unmarshal/;
const isPassing = (status: number, body: string) =>
  status === CONFLICT || status === TOO_MANY_REQUESTS || (status >= SERVER_ERROR && !BAD_OBJECT.test(body));
const CONNECT_TIMEOUT_MS = 5000;
const ANSWER_TIMEOUT_MS = 30_000;
const MOST_SOCKETS = 16;
const PAGE_SIZE = '500';
const LONGEST_MESSAGE = 1000;

function messageIn(body: string): string {
  try {
    return String(JSON.parse(body).message).slice(0, LONGEST_MESSAGE);
  } catch {
    // /readyz lists every check, and marks those that fail.
    const check = /^\[-\](\S+)/m.exec(body)?.[1];
    return check ? `its check ${check} does not pass yet` : body.slice(0, LONGEST_MESSAGE);
  }
}

export function createApi({ access, fallbacks = [], signal }: ApiOptions): Api {
  const servers = [...new Set([access.server, ...fallbacks])];
  const name = access.serverName ?? urlToHttpOptions(new URL(access.server)).hostname ?? '';
  const agent = new Agent({
    keepAlive: true,
    maxSockets: MOST_SOCKETS,
    ca: access.ca,
    servername: access.serverName,
    checkServerIdentity: (_, certificate) => checkServerIdentity(name, certificate),
  });
  let preferred = 0;

  async function exchange(url: string, method: string, type: string, body: string | undefined) {
    const { token, cert, key } = await access.credentials();
    const headers = {
      accept: 'application/json',
      'user-agent': 'firesteel',
      ...(body && { 'content-type': type, 'content-length': Buffer.byteLength(body) }),
      ...(token && { authorization: `Bearer ${token}` }),
    };
    const sent = request(url, { method, headers, agent, cert, key, signal, timeout: CONNECT_TIMEOUT_MS });
    // This takes over once the socket is connected.
    sent.setTimeout(ANSWER_TIMEOUT_MS).on('timeout', () => sent.destroy(new Error('no answer in time')));
    sent.on('error', () => {});
    const [response] = (await once(sent.end(body), 'response')) as [IncomingMessage];
    return { status: response.statusCode ?? 0, body: await text(response) };
  }

  /** Every request may be repeated, so one that fails goes to the next server. */
  async function send(method: string, path: string, content?: object, type = 'application/json'): Promise<string> {
    const reasons: string[] = [];
    const first = preferred;
    for (let tried = 0; tried < servers.length; tried++) {
      const index = (first + tried) % servers.length;
      const answer = await exchange(servers[index] + path, method, type, JSON.stringify(content)).catch((thrown) => {
        signal.throwIfAborted();
        if (thrown instanceof Fault) throw thrown;
        reasons[index] = `${servers[index]} does not answer: ${thrown.message || errorCode(thrown)}`;
      });
      if (!answer) continue;
      const { status, body } = answer;
      if (isPassing(status, body)) {
        reasons[index] =
          `${servers[index]} says: ${status === CONFLICT ? 'another changed it meanwhile' : messageIn(body)}`;
        continue;
      }
      preferred = index;
      if (status < 300) return body;
      const hint = status === UNAUTHORIZED || status === FORBIDDEN ? `Check the user of ${access.file}.` : undefined;
      throw new Refusal(status, `the API server refuses: ${messageIn(body)}`, hint);
    }
    throw new NotYet(reasons.find((reason) => reason.includes(' says: ')) ?? reasons[0]);
  }

  const unlessMissing = (thrown: unknown) => {
    if (thrown instanceof Refusal && thrown.status === NOT_FOUND) return undefined;
    throw thrown;
  };

  return {
    async get(path) {
      const body = await send('GET', path).catch(unlessMissing);
      return body?.startsWith('{') ? JSON.parse(body) : body;
    },
    async list<T>(path: string, query = {}) {
      const items: T[] = [];
      let next = '';
      do {
        const search = new URLSearchParams({ ...query, limit: PAGE_SIZE, continue: next });
        const page = JSON.parse(await send('GET', `${path}?${search}`));
        items.push(...(page.items ?? []));
        next = page.metadata?.continue;
      } while (next);
      return items;
    },
    async apply(path, object) {
      const query = '?fieldManager=firesteel&force=true&fieldValidation=Strict';
      return JSON.parse(await send('PATCH', path + query, object, 'application/apply-patch+yaml'));
    },
    async merge(path, patch) {
      await send('PATCH', `${path}?fieldManager=firesteel`, patch, 'application/merge-patch+json').catch(unlessMissing);
    },
    async delete(path, uid) {
      await send('DELETE', path, { preconditions: { uid }, propagationPolicy: 'Background' }).catch(unlessMissing);
    },
  };
}
