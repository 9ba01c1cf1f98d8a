import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { type FileHandle, open, readdir, rm } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { error, errorCode, Fault, fault } from '../source/diagnostic.js';

const SOCKET_NAME = /^writer-(\d+)-[0-9a-f]+\.sock$/;
/** macOS's limit. Node would cut a longer path short without a word. */
const MAX_SOCKET_PATH_BYTES = 103;
/** Processes that start together see each other and all step back, each for a time of its own. */
const RETRY = { times: 6, longestMs: 60 };

export class FolderInUse extends Fault {}

async function isListening(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, 'connect');
    return true;
  } catch (thrown) {
    const code = errorCode(thrown);
    if (code === 'EACCES') throw thrown;
    return code !== 'ECONNREFUSED' && code !== 'ENOENT';
  } finally {
    socket.destroy();
  }
}

/** The process id of another writer. The sockets of those that died are removed. */
async function otherWriter(folder: string, own: string): Promise<string | undefined> {
  for (const name of await readdir(folder)) {
    const pid = SOCKET_NAME.exec(name)?.[1];
    if (!pid || name === own) continue;
    if (await isListening(join(folder, name))) return pid;
    await rm(join(folder, name), { force: true });
  }
  return undefined;
}

/** A socket's path is short, so on Linux the folder is reached through its descriptor. */
const shortPathTo = (folder: string, { fd }: FileHandle) =>
  process.platform === 'linux' ? `/proc/self/fd/${fd}` : folder;

/** Whether the folder's last writer was killed, so that what it left there of itself no longer holds. */
export async function isAbandoned(folder: string): Promise<boolean> {
  const handle = await open(folder, 'r');
  try {
    const sockets = (await readdir(folder)).filter((name) => SOCKET_NAME.test(name));
    const listening = await Promise.all(sockets.map((name) => isListening(join(shortPathTo(folder, handle), name))));
    return sockets.length > 0 && !listening.includes(true);
  } finally {
    await handle.close();
  }
}

/**
 * Makes this process the only writer of a folder, and gives the function that ends that. Throws a Fault.
 *
 * Node has no flock, and a process id means nothing after a reboot or in another container. But a socket stops taking
 * connections the moment that its process dies. Each process first listens on one of its own and then looks for
 * others, so of any two, at least one sees the other.
 */
export async function lockFolder(folder: string): Promise<() => Promise<void>> {
  const handle = await open(folder, 'r');
  const shortPath = shortPathTo(folder, handle);
  try {
    let writer: string | undefined;
    for (let tries = 0; tries < RETRY.times; tries++) {
      const name = `writer-${process.pid}-${randomBytes(4).toString('hex')}.sock`;
      const path = join(shortPath, name);
      if (Buffer.byteLength(path) > MAX_SOCKET_PATH_BYTES) {
        throw fault({ file: folder }, 'the path is too long to hold a lock', 'Choose a shorter --state-path.');
      }
      const server = createServer((visitor) => visitor.destroy()).unref();
      await once(server.listen(path), 'listening');
      const stop = () => once(server.close(), 'close');
      writer = await otherWriter(shortPath, name).catch(async (thrown) => {
        await stop();
        throw thrown;
      });
      // Between its bind and its listen, another process may have taken this socket for a dead one.
      if (!writer && existsSync(path)) return () => stop().then(() => handle.close());
      await stop();
      await sleep(Math.random() * RETRY.longestMs);
    }
    const message = `another firesteel${writer ? ` (process ${writer})` : ''} is using this state folder`;
    throw new FolderInUse(error({ file: folder }, message, 'Stop it, or give this one a --state-path of its own.'));
  } catch (thrown) {
    await handle.close();
    throw thrown;
  }
}
