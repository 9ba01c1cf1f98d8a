import { Fault } from '../source/diagnostic.js';
import { FolderInUse, lockFolder } from '../store/writer-lock.js';
import { orFault } from './or-fault.js';

/** Gives the function that unlocks the folder, or undefined if another process has it. Throws a Fault. */
export async function tryLock(folder: string): Promise<(() => Promise<void>) | undefined> {
  const unlock = await orFault(() => lockFolder(folder));
  if (!(unlock instanceof Fault)) return unlock;
  if (unlock instanceof FolderInUse) return undefined;
  throw new Fault(
    unlock.diagnostics.map((each) => ({ ...each, hint: "Move the cluster's folder to a shorter path." })),
  );
}
