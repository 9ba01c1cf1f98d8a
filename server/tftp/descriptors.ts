import { readFile } from 'node:fs/promises';

/** How many files and sockets the process may have open. Only Linux tells; elsewhere this is infinite. */
export async function descriptorLimit(): Promise<number> {
  const limits = await readFile('/proc/self/limits', 'utf8').catch(() => '');
  return Number(/^Max open files +(\d+)/m.exec(limits)?.[1] ?? Number.POSITIVE_INFINITY);
}
