import { join } from 'node:path';
import { assetSettings, type DataFlags } from '../app/data-directory.js';
import { type LogLine, logTo } from '../app/log-lines.js';
import { type RunningServer, startServer } from '../app/server.js';
import type { Catalog } from '../catalog/catalog.js';
import { createStage, LOOPBACK } from './stage.js';

/** Serves an empty stage in `folder` on free loopback ports, with the user's assets and a state folder of its own. */
export async function startPrivateServer(options: {
  flags: DataFlags;
  catalog: Catalog;
  folder: string;
  onLog(line: LogLine): void;
}): Promise<{ server: RunningServer; stage: string }> {
  const { flags, catalog, folder, onLog } = options;
  const stage = join(folder, 'data');
  createStage(stage, catalog);
  const anyPort = { host: LOOPBACK, port: 0 };
  const noTls = { webCertFile: '', webKeyFile: '', caFile: '', certFile: '', keyFile: '' };
  const server = await startServer(
    {
      ...{ dataPath: stage, statePath: join(folder, 'state'), sshKey: flags.sshKey },
      ...assetSettings(flags),
      ...{ address: anyPort, tftpAddress: anyPort, adminAddress: '', ...noTls },
    },
    logTo(onLog),
  );
  return { server, stage };
}
