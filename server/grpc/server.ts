import { once } from 'node:events';
import type { AddressInfo, Socket } from 'node:net';
import { fileURLToPath } from 'node:url';
import {
  type handleUnaryCall,
  Server,
  ServerCredentials,
  type ServiceDefinition,
  type StatusObject,
  status,
} from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import type { Logger } from 'pino';
import type { BootService } from '../boot/boot-service.js';
import type { Editor } from '../catalog/editor.js';
import { Refusal, type RefusalReason } from '../catalog/editor-files.js';
import { Fault, formatDiagnostic } from '../source/diagnostic.js';
import { MAX_SOURCE_BYTES } from '../source/source-file.js';
import { StoreFailure } from '../store/store.js';
import { createServices, type Method, type Request } from './services.js';
import { createMutualTlsServer, type TlsFiles } from './tls.js';

export interface GrpcOptions {
  host: string;
  port: number;
  tls: TlsFiles;
  editor: Editor;
  boot: BootService;
  log: Logger;
}

const PROTO_FILE = fileURLToPath(new URL('../../proto/services.proto', import.meta.url));
/** Above the largest file, so that one which is a little too large is refused by name. */
const MAX_REQUEST_BYTES = 2 * MAX_SOURCE_BYTES;
/** A status travels in a header, percent-encoded, and many clients take no more than 8 KiB of headers. */
const MAX_DETAILS_BYTES = 2000;
const DRAIN_MS = 3000;

const CODES: Record<RefusalReason, status> = {
  invalid: status.INVALID_ARGUMENT,
  absent: status.NOT_FOUND,
  blocked: status.FAILED_PRECONDITION,
  full: status.RESOURCE_EXHAUSTED,
};

function failure(name: string, thrown: unknown, log: Logger): Partial<StatusObject> {
  if (!(thrown instanceof Fault)) {
    log.error({ err: thrown }, `${name} failed`);
    return { code: status.INTERNAL, details: (thrown as Error).message };
  }
  const reason = thrown instanceof Refusal ? thrown.reason : 'invalid';
  const hint = thrown.diagnostics[0]?.hint;
  log[reason === 'absent' ? 'debug' : 'warn']({ hint }, `${name} was refused: ${thrown.message}`);
  const details = thrown.diagnostics.map((each) => formatDiagnostic({ ...each, severity: 'error' })).join('\n');
  const code = thrown instanceof StoreFailure ? status.UNAVAILABLE : CODES[reason];
  return { code, details: Buffer.from(details).toString('utf8', 0, MAX_DETAILS_BYTES) };
}

function handler(name: string, method: Method, serverLog: Logger): handleUnaryCall<Request, object> {
  return async (call, respond) => {
    const log = serverLog.child({ client: call.getPeer() });
    try {
      respond(null, await method(call.request, log));
    } catch (thrown) {
      respond(failure(name, thrown, log));
    }
  };
}

/** Serves matchbox's gRPC API. Rejects with a Fault for the TLS files, and with the system's error for the address. */
export async function startGrpc(options: GrpcOptions): Promise<{ port: number; close(): Promise<void> }> {
  const { host, port, editor, boot, log } = options;
  // The listener is our own, because grpc-js hides both a bind's error code and why a handshake failed.
  const listener = createMutualTlsServer(options.tls, log);
  const server = new Server({ 'grpc.max_receive_message_length': MAX_REQUEST_BYTES, 'grpc.enable_channelz': 0 });
  const definitions = loadSync(PROTO_FILE, { keepCase: true, defaults: true });
  for (const [service, methods] of Object.entries(createServices(editor, boot))) {
    const handlers = Object.entries(methods).map(([name, method]) => [name, handler(name, method, log)]);
    server.addService(definitions[`rpcpb.${service}`] as ServiceDefinition, Object.fromEntries(handlers));
  }
  const injector = server.createConnectionInjector(ServerCredentials.createInsecure());
  listener.on('secureConnection', (socket) => injector.injectConnection(socket.setNoDelay()));
  const sockets = new Set<Socket>();
  listener.on('connection', (socket: Socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  await once(listener.listen({ host, port }), 'listening');
  listener.on('error', (thrown) => log.warn(`gRPC could not accept a connection: ${thrown.message}`));

  return {
    port: (listener.address() as AddressInfo).port,
    async close() {
      // A call that is under way may finish.
      const closed = once(listener.close(), 'close');
      injector.destroy();
      const deadline = setTimeout(() => {
        for (const socket of sockets) socket.destroy();
      }, DRAIN_MS);
      await closed;
      clearTimeout(deadline);
    },
  };
}
