import { createCipheriv } from 'node:crypto';
import { EventEmitter, on } from 'node:events';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { startTftpServer } from '../../server/tftp/server.js';

/** Bytes without a pattern, the same for a seed. */
export const noise = (size, seed = 0) =>
  createCipheriv('aes-128-ctr', Buffer.alloc(16, seed), Buffer.alloc(16)).update(Buffer.alloc(size));

export async function openIn(folder, path) {
  const handle = await open(join(folder, path)).catch(() => undefined);
  return handle && { handle, identity: path };
}

/** A server of `files` on loopback. Unless told otherwise it never resends, so each packet has a cause in the test. */
export async function serve(t, files, settings = {}) {
  const folder = t.testdir(files);
  const events = new EventEmitter();
  const reports = on(events, 'report');
  const opened = [];
  const server = await (settings.start ?? startTftpServer)({
    host: '127.0.0.1',
    port: 0,
    timeoutMs: 600_000,
    graceMs: 0,
    async open(path) {
      await settings.beforeOpen?.(path);
      const file = await openIn(folder, path);
      opened.push({ path, handle: file?.handle });
      return file;
    },
    onReport: (report) => events.emit('report', report),
    onError: (error) => t.error(error),
    ...settings,
  });
  t.teardown(() => server.close());
  const nextReport = async () => (await reports.next()).value[0];
  return { ...server, address: '127.0.0.1', folder, opened, nextReport };
}
