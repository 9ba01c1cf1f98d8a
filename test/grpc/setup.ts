import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Client, credentials } from '@grpc/grpc-js';
import { loadSync } from '@grpc/proto-loader';
import { createAuthority, issueCertificate } from '../../server/pki/certificates.js';
import { toPem } from '../../server/pki/pem-files.js';

export const PROTO = fileURLToPath(new URL('../../proto', import.meta.url));

export function write(root, files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content.constructor === Object ? JSON.stringify(content) : content);
  }
  return root;
}

const folders = [];
process.on('exit', () => {
  for (const folder of folders) rmSync(folder, { recursive: true, force: true });
});

export function folderWith(files = {}) {
  folders.push(mkdtempSync(join(tmpdir(), 'firesteel-')));
  return write(folders.at(-1), files);
}

/** A folder such as `firesteel certs` makes. */
export async function makeTls({ days = 90, keyType = undefined, ca = undefined } = {}) {
  const authority = ca ?? (await createAuthority({ commonName: 'CA', days: 90, keyType }));
  const leaf = (usage) =>
    issueCertificate(authority, {
      commonName: usage,
      usages: [usage],
      names: ['localhost', '127.0.0.1'],
      days,
      keyType,
    });
  const pairs = { ca: authority, server: await leaf('server'), client: await leaf('client') };
  const folder = folderWith();
  for (const [name, pair] of Object.entries(pairs)) {
    write(folder, { [`${name}.crt`]: toPem(pair).cert, [`${name}.key`]: toPem(pair).key });
  }
  return folder;
}

export const serverFiles = (tls) => ({
  caFile: join(tls, 'ca.crt'),
  certFile: join(tls, 'server.crt'),
  keyFile: join(tls, 'server.key'),
});

/** Gives `call('GroupPut', request)`. */
export function connect(port, tls) {
  const [ca, key, cert] = ['ca.crt', 'client.key', 'client.crt'].map((name) => readFileSync(join(tls, name)));
  const client = new Client(`127.0.0.1:${port}`, credentials.createSsl(ca, key, cert), {
    'grpc.enable_http_proxy': 0,
    'grpc.max_receive_message_length': -1,
    // An address may not be sent as the server's name (RFC 6066 3).
    'grpc.ssl_target_name_override': 'localhost',
  });
  const definitions = Object.entries(loadSync(join(PROTO, 'services.proto'), { keepCase: true, defaults: true }));
  const methods = Object.assign({}, ...definitions.flatMap(([name, each]) => (name.startsWith('rpcpb.') ? each : [])));
  const request = promisify(client.makeUnaryRequest.bind(client));
  return {
    methods: Object.values(methods).map(({ path }) => path.slice(1)),
    call(name, message = {}) {
      const { path, requestSerialize, responseDeserialize } = methods[name];
      return request(path, requestSerialize, responseDeserialize, message);
    },
    close: () => client.close(),
  };
}
