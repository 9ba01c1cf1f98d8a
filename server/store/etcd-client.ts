// etcd's v3 API over gRPC. The etcd3 package gives the protocol's files. Its client is not used, since it cannot ask a
// member that has no leader to say so at once, and decides by itself what to send again.

import { createRequire } from 'node:module';
import { isIP } from 'node:net';
import { checkServerIdentity } from 'node:tls';
import { Client, credentials, Metadata, type ServiceError, status } from '@grpc/grpc-js';
import { loadSync, type MethodDefinition, type ServiceDefinition } from '@grpc/proto-loader';
import { error } from '../source/diagnostic.js';
import { StoreFailure } from './store.js';

export interface EtcdSettings {
  /** HOST:PORT of some members of one cluster. */
  endpoints: readonly string[];
  /** What each key starts with. It ends with a slash. */
  prefix: string;
  /** In PEM. */
  tls?: { ca: string; cert?: string; key?: string } | undefined;
}

export interface Pair {
  key: string;
  value: Buffer;
  revision: number;
}

/** From `key` up to `before`, which is left out. */
interface Span {
  key: string;
  before?: string;
}
export type Condition = { key: string } & ({ value: string } | { revision: number });
export type Operation = { key: string; value: string | Buffer } | (Span & { delete: true });

interface RangeResponse {
  kvs: { key: Buffer; value: Buffer; mod_revision: number }[];
}

/** A call that failed. A write may have been made all the same. */
export class EtcdFailure extends StoreFailure {
  /** etcd has answered, and would answer the same again. */
  readonly isFinal: boolean;

  constructor(message: string, hint: string, isFinal = false) {
    super(error(undefined, message, hint));
    this.isFinal = isFinal;
  }
}

/** A call that times out gives the next one longer, so that an overloaded etcd is not taken for a dead one. */
const CALL = { leastMs: 2000, mostMs: 8000, timesTheLast: 2.5 };
const CHANNEL = {
  'grpc.enable_http_proxy': 0,
  'grpc.enable_retries': 0,
  'grpc.max_receive_message_length': -1,
  'grpc.service_config_disable_resolution': 1,
  // A new client must make a new connection, since the last one may be silently dead.
  'grpc.use_local_subchannel_pool': 1,
};
const NOT_ALLOWED = "Give the certificate's user a role that may read and write the prefix.";
const REMEDIES: [cause: RegExp, hint: string][] = [
  [/database space exceeded/, 'Compact and defragment etcd, disarm its alarm, and set --auto-compaction-retention.'],
  [/request is too large|larger than max/, "Raise etcd's --max-request-bytes to its default, 1572864."],
  [/too many operations/, "Raise etcd's --max-txn-ops to its default, 128."],
  [/permission denied|user name is empty/, NOT_ALLOWED],
];
const UNREACHED =
  'Check that most of its members run, and that --store and the --store-ca-file, --store-cert-file and --store-key-file flags fit them.';

function failureOf(endpoint: string, { code, details }: ServiceError): EtcdFailure {
  const [, remedy] = REMEDIES.find(([cause]) => cause.test(details)) ?? [];
  if (remedy) return new EtcdFailure(`etcd at ${endpoint} refuses: ${details}`, remedy, true);
  const cause =
    code === status.DEADLINE_EXCEEDED
      ? 'it does not answer'
      : details.replace(/^.*Last error: (?:Error: )?|\.? Resolution note:.*$/gs, '').trim();
  return new EtcdFailure(`etcd at ${endpoint} is out of reach: ${cause}`, UNREACHED);
}

function clientFor(endpoint: string, tls: EtcdSettings['tls']): Client {
  if (!tls) return new Client(`dns:${endpoint}`, credentials.createInsecure(), CHANNEL);
  const host = endpoint.replace(/^\[|\]?:\d+$/g, '');
  const pem = (text: string | undefined) => (text ? Buffer.from(text) : null);
  const trust = credentials.createSsl(pem(tls.ca), pem(tls.key), pem(tls.cert), {
    checkServerIdentity: (_, certificate) => checkServerIdentity(host, certificate),
  });
  // grpc-js would send an address as the server's name, which RFC 6066 forbids. The certificate must still hold it.
  const name = isIP(host) ? { 'grpc.ssl_target_name_override': 'etcd' } : {};
  return new Client(`dns:${endpoint}`, trust, { ...CHANNEL, ...name });
}

/** Each call is tried once, at one member, and throws an EtcdFailure. After that the next member is used. */
export function connectEtcd({ endpoints, prefix, tls }: EtcdSettings) {
  const protocol = loadSync(createRequire(import.meta.url).resolve('etcd3/proto/rpc.proto'), {
    keepCase: true,
    longs: Number,
    defaults: true,
  });
  const methodOf = (service: string, name: string) =>
    (protocol[`etcdserverpb.${service}`] as ServiceDefinition)[name] as MethodDefinition<object, object>;
  const needsLeader = new Metadata();
  needsLeader.set('hasleader', 'true');

  let callMs = CALL.leastMs;
  let turn = 0;
  function connect() {
    const endpoint = endpoints[turn++ % endpoints.length] ?? '';
    return { endpoint, client: clientFor(endpoint, tls) };
  }
  let member = connect();
  let watching: { cancel(): void; member: typeof member } | undefined;
  let isClosed = false;

  function call<T>(name: string, request: object): Promise<T> {
    const { path, requestSerialize, responseDeserialize } = methodOf('KV', name);
    const [asked, startedAt, options] = [member, performance.now(), { deadline: Date.now() + callMs }];
    return new Promise((resolve, reject) => {
      if (isClosed) throw new EtcdFailure('the store is closed', 'Start the server again.', true);
      const answered = (failed: ServiceError | null, response?: object) => {
        callMs = Math.min(CALL.mostMs, Math.max(CALL.leastMs, (performance.now() - startedAt) * CALL.timesTheLast));
        if (!failed) return resolve(response as T);
        if (member === asked && !isClosed) {
          asked.client.close();
          member = connect();
        }
        reject(failureOf(asked.endpoint, failed));
      };
      asked.client.makeUnaryRequest(
        path,
        requestSerialize,
        responseDeserialize,
        request,
        needsLeader,
        options,
        answered,
      );
    });
  }

  const bytesOf = (key: string) => Buffer.from(prefix + key);
  const spanOf = ({ key, before }: Span) => ({ key: bytesOf(key), range_end: before && bytesOf(before) });

  /** Linearizable. */
  async function range(span: Span, limit = 0): Promise<Pair[]> {
    const { kvs } = await call<RangeResponse>('Range', { ...spanOf(span), limit });
    return kvs.map(({ key, value, mod_revision }) => ({
      key: key.toString().slice(prefix.length),
      value,
      revision: mod_revision,
    }));
  }

  return {
    range,
    get: async (key: string): Promise<Pair | undefined> => (await range({ key }))[0],

    /** Says whether the conditions held, and so the operations were made. A missing key has the revision 0. */
    async transact(conditions: readonly Condition[], operations: readonly Operation[]): Promise<boolean> {
      const compare = conditions.map((condition) => ({
        key: bytesOf(condition.key),
        ...('value' in condition
          ? { target: 'Value', value: Buffer.from(condition.value) }
          : { target: 'Mod', mod_revision: condition.revision }),
      }));
      const success = operations.map((operation) =>
        'delete' in operation
          ? { request_delete_range: spanOf(operation) }
          : { request_put: { key: bytesOf(operation.key), value: Buffer.from(operation.value) } },
      );
      return (await call<{ succeeded: boolean }>('Txn', { compare, success })).succeeded;
    },

    isWatching: () => watching?.member === member,

    /** Rings when the watch begins and when the key changes, in place of any earlier watch. It may stop unnoticed. */
    watch(key: string, ring: () => void): void {
      watching?.cancel();
      const { path, requestSerialize, responseDeserialize } = methodOf('Watch', 'Watch');
      const stream = member.client.makeBidiStreamRequest(path, requestSerialize, responseDeserialize, needsLeader);
      const own = { cancel: () => stream.cancel(), member };
      watching = own;
      stream.on('data', ring).on('error', () => {
        if (watching === own) watching = undefined;
      });
      stream.write({ create_request: { key: bytesOf(key) } });
    },

    close(): void {
      isClosed = true;
      watching?.cancel();
      member.client.close();
    },
  };
}

export type EtcdClient = ReturnType<typeof connectEtcd>;
