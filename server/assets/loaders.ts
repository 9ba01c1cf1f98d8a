import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { fault } from '../source/diagnostic.js';
import { byChecksum, type DownloaderOptions, downloadTo } from './downloader.js';
import { isFile } from './folder.js';
import { writeRecord } from './records.js';
import { writeWhole } from './storage.js';

const RELEASE = 'v2.0.0';
const ARCHIVE_URL = `https://github.com/ipxe/ipxe/releases/download/${RELEASE}/ipxeboot.tar.gz`;
const ARCHIVE_SHA256 = '01a526d4cc791fc30362259c609d6c506cc64a7bdff51b9a5eb788354e17eee1';
const ARCHIVE_PATH = `ipxe/${RELEASE}/ipxeboot.tar.gz`;
/** The names at the top of the archive are links to the files in this folder. */
const ARCHIVE_FOLDER = 'ipxeboot/x86_64';

/**
 * Debian's, then Fedora's and Arch's. Alpine's /usr/share/alpine-ipxe is left out: those builds are made to boot
 * Alpine from its own servers.
 */
const SYSTEM_FOLDERS = ['/usr/lib/ipxe', '/usr/share/ipxe'];

/** Each loader, and the names that it has in a system's package. */
const PACKAGED_NAMES = new Map([
  ['undionly.kpxe', ['undionly.kpxe']],
  ['ipxe.pxe', ['ipxe.pxe']],
  ['ipxe.efi', ['x86_64/ipxe.efi', 'ipxe-x86_64.efi', 'ipxe.efi']],
  ['snponly.efi', ['x86_64/snponly.efi', 'ipxe-snponly-x86_64.efi', 'snponly.efi']],
]);

export const LOADER_NAMES = [...PACKAGED_NAMES.keys()];

export function systemLoader(name: string, folders: readonly string[] = SYSTEM_FOLDERS): string | undefined {
  const names = PACKAGED_NAMES.get(name) ?? [];
  return folders.flatMap((folder) => names.map((packaged) => join(folder, packaged))).find(isFile);
}

/** Where the loader from upstream's release lies under the assets folder. */
export const releasedLoaderPath = (name: string): string => `ipxe/${RELEASE}/x86_64/${name}`;

/** Downloads upstream's release, and unpacks the loaders. Names in the archive never choose where a file goes. */
export async function downloadLoaders(options: DownloaderOptions, archiveSha256 = ARCHIVE_SHA256): Promise<void> {
  const { root, remote } = options;
  const download = byChecksum(remote.locate(ARCHIVE_URL, 'stable'), archiveSha256, "firesteel's own list");
  await downloadTo(ARCHIVE_PATH, async () => download, options);

  const archive = join(root, ARCHIVE_PATH);
  const damaged = (message: string) => fault({ file: archive }, message, 'Delete it, and it is downloaded again.');
  const members = new Map<string, Promise<Buffer>>();
  const { list } = await import('tar');
  await list({
    file: archive,
    strict: true,
    filter: (path) => path.startsWith(`${ARCHIVE_FOLDER}/`),
    onReadEntry: (entry) => members.set(entry.path, entry.concat()),
  }).catch((thrown: Error) => {
    throw damaged(`cannot be unpacked (${thrown.message})`);
  });

  for (const name of LOADER_NAMES) {
    const bytes = await members.get(`${ARCHIVE_FOLDER}/${name}`);
    if (!bytes?.length) throw damaged(`has no ${ARCHIVE_FOLDER}/${name}`);
    const path = releasedLoaderPath(name);
    const sha256 = createHash('sha256').update(bytes).digest('hex');
    await writeRecord(root, path, { sha256, url: download.url, proof: `unpacked from ${ARCHIVE_PATH}` });
    await writeWhole(join(root, path), bytes);
  }
}
