import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { listeningSockets } from '../netboot/linux-network.js';

export interface Listener {
  protocol: 'tcp' | 'udp';
  port: number;
  pid: number;
  name: string;
}

/** Processes come and go, and those of other users are closed to all but root. */
function orNothing<T>(read: () => T[]): T[] {
  try {
    return read();
  } catch {
    return [];
  }
}

/** Which process listens on which port, as far as Linux lets this user see. */
export function findListeners(): Listener[] {
  const sockets = new Map(listeningSockets().map(({ inode, ...socket }) => [`socket:[${inode}]`, socket]));
  const pids = orNothing(() => readdirSync('/proc')).filter((name) => /^\d+$/.test(name));
  return pids.flatMap((pid) =>
    orNothing(() => readdirSync(`/proc/${pid}/fd`)).flatMap((fd) =>
      orNothing(() => {
        const socket = sockets.get(readlinkSync(`/proc/${pid}/fd/${fd}`));
        return socket ? [{ ...socket, pid: Number(pid), name: readFileSync(`/proc/${pid}/comm`, 'utf8').trim() }] : [];
      }),
    ),
  );
}
