import { join, resolve } from 'node:path';

/** Apart from the data directory's module, which loads the whole catalog and would double a short command's time. */
export function statePathOf({ statePath, dataPath }: { statePath?: string | undefined; dataPath: string }): string {
  return resolve(statePath || join(dataPath, 'state'));
}

/** A replica's copy of the catalog, in its state folder. */
export const MIRROR_FOLDER = 'catalog-mirror';
