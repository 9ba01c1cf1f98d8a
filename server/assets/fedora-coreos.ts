import { z } from 'zod';
import type { Architecture, Os } from '../model/os.js';
import { Fault, fault } from '../source/diagnostic.js';
import { byChecksum, type Download, type Publisher } from './downloader.js';
import { FEDORA_ARCHITECTURES, type Part, VERSION_PATTERN } from './layout.js';
import type { Remote } from './remote.js';

const ORIGIN = 'https://builds.coreos.fedoraproject.org';
const upstreamName = (part: Part) => (part === 'kernel' || part === 'rootfs' ? part : 'initramfs');

const sha256 = z.string().regex(/^[0-9a-f]{64}$/i);
const indexedFile = z.object({ location: z.url({ protocol: /^https?$/ }), sha256 });
const indexedRelease = z.object({
  release: z.string().regex(VERSION_PATTERN),
  formats: z.object({ pxe: z.object({ kernel: indexedFile, initramfs: indexedFile, rootfs: indexedFile }) }),
});
const builtFile = z.object({ path: z.string().regex(/^\w[\w.+-]*$/), sha256 });

export function createFedoraCoreOs({ remote }: { remote: Remote }): Publisher {
  /** Only the entry that is needed has to be well-formed: the rest of these documents changes often. */
  async function readEntry<T>(url: string, keys: string[], schema: z.ZodType<T>): Promise<T> {
    const text = new TextDecoder().decode(await remote.document(url));
    try {
      return schema.parse(keys.reduce((value, key) => value[key], JSON.parse(text)));
    } catch {
      const message = `${url} is not JSON with a usable ${keys.join('.')}`;
      throw fault(undefined, message, 'Check that the source has this release for this architecture.');
    }
  }

  function newestRelease({ channel }: Os, arch: Architecture): Promise<z.infer<typeof indexedRelease>> {
    const url = remote.locate(`${ORIGIN}/streams/${channel}.json`, channel);
    return readEntry(url, ['architectures', FEDORA_ARCHITECTURES[arch], 'artifacts', 'metal'], indexedRelease);
  }

  /** The index knows the newest release only. Each older build has a meta.json beside its files. */
  async function fromBuild({ channel, version }: Os, arch: Architecture, part: Part): Promise<Download> {
    const build = `${ORIGIN}/prod/streams/${channel}/builds/${version}/${FEDORA_ARCHITECTURES[arch]}`;
    const folder = remote.locate(build, channel);
    const file = await readEntry(`${folder}/meta.json`, ['images', `live-${upstreamName(part)}`], builtFile);
    return byChecksum(`${folder}/${file.path}`, file.sha256, "the build's meta.json");
  }

  return {
    currentVersion: async (os, arch) => (await newestRelease(os, arch)).release,
    async download(os, arch, part) {
      // A mirror of chosen builds may have no index.
      const newest = await newestRelease(os, arch).catch((thrown: unknown) => {
        if (thrown instanceof Fault) return undefined;
        throw thrown;
      });
      if (newest?.release !== os.version) return fromBuild(os, arch, part);
      const file = newest.formats.pxe[upstreamName(part)];
      return byChecksum(remote.locate(file.location, os.channel), file.sha256, 'the stream index');
    },
  };
}
