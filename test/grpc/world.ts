import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { createBootService } from '../../server/boot/boot-service.js';
import { Catalog } from '../../server/catalog/catalog.js';
import { createEditor } from '../../server/catalog/editor.js';
import { startGrpc } from '../../server/grpc/server.js';
import { connect, folderWith, makeTls, serverFiles } from './setup.js';

export const bootServiceOf = (catalog) => createBootService({ catalog, images: { prefetch() {} }, sshKeys: [] });

/** A server and a client. Nothing watches the files, so what is served can only have come by a put. */
export async function serve(t, files = {}, { tls = undefined, ...options } = {}) {
  const data = folderWith(files);
  const folder = tls ?? (await makeTls());
  const catalog = new Catalog(data);
  const boot = bootServiceOf(catalog);
  const lines = [];
  const log = pino({}, { write: (line) => lines.push(JSON.parse(line)) });
  const server = await startGrpc({
    host: '127.0.0.1',
    port: 0,
    tls: serverFiles(folder),
    editor: createEditor(catalog),
    boot,
    log,
    ...options,
  });
  const client = connect(server.port, folder);
  t.teardown(() => {
    client.close();
    return server.close();
  });
  return {
    ...client,
    data,
    tls: folder,
    port: server.port,
    lines,
    read: (name) => readFileSync(join(data, name), 'utf8'),
    answer: (resource, labels = {}) =>
      boot.answer(resource, { labels: new Map(Object.entries(labels)), address: '', rawQuery: '' }),
  };
}
