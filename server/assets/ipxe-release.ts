import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { fault } from '../source/diagnostic.js';
import { byChecksum, type DownloaderOptions, downloadTo } from './downloader.js';
import { RELEASED_LOADERS } from './loaders.js';
import { writeRecord } from './records.js';
import { writeWhole } from './storage.js';

const RELEASE = 'v2.0.0';
const ARCHIVE_URL = `https://github.com/ipxe/ipxe/releases/download/${RELEASE}/ipxeboot.tar.gz`;
const ARCHIVE_SHA256 = '01a526d4cc791fc30362259c609d6c506cc64a7bdff51b9a5eb788354e17eee1';
const ARCHIVE_PATH = `ipxe/${RELEASE}/ipxeboot.tar.gz`;
const ARCHIVE_FOLDER = 'ipxeboot';

const unpacked = (member: string) => `ipxe/${RELEASE}/${member}`;

/** Where a loader from upstream's release lies under the assets folder; undefined if that has no such loader. */
export function releasedLoaderPath(name: string): string | undefined {
  const member = RELEASED_LOADERS.get(name);
  return member && unpacked(member);
}

/** Downloads upstream's release, and unpacks the loaders. Names in the archive never choose where a file goes. */
export async function downloadLoaders(options: DownloaderOptions, archiveSha256 = ARCHIVE_SHA256): Promise<void> {
  const { root, remote } = options;
  const download = byChecksum(remote.locate(ARCHIVE_URL, 'stable'), archiveSha256, "firesteel's own list");
  await downloadTo(ARCHIVE_PATH, async () => download, options);

  const archive = join(root, ARCHIVE_PATH);
  const damaged = (message: string) => fault({ file: archive }, message, 'Delete it, and it is downloaded again.');
  const members = new Map<string, Promise<Buffer>>();
  const wanted = [...RELEASED_LOADERS.values()];
  const { list } = await import('tar');
  await list({
    file: archive,
    strict: true,
    filter: (path) => wanted.some((member) => path === `${ARCHIVE_FOLDER}/${member}`),
    onReadEntry: (entry) => members.set(entry.path, entry.concat()),
  }).catch((thrown: Error) => {
    throw damaged(`cannot be unpacked (${thrown.message})`);
  });

  for (const member of wanted) {
    const bytes = await members.get(`${ARCHIVE_FOLDER}/${member}`);
    if (!bytes?.length) throw damaged(`has no ${ARCHIVE_FOLDER}/${member}`);
    const path = unpacked(member);
    const sha256 = createHash('sha256').update(bytes).digest('hex');
    await writeRecord(root, path, { sha256, url: download.url, proof: `unpacked from ${ARCHIVE_PATH}` });
    await writeWhole(join(root, path), bytes);
  }
}
