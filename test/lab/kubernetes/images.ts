import { createHash } from 'node:crypto';
import { copyFileSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { create as createTar } from 'tar';
import { writeFiles } from '../../support/data.js';

export const PAUSE_IMAGE = 'lab.invalid/pause:1';
export const BUSYBOX_IMAGE = 'lab.invalid/busybox:1';

const MEDIA = 'application/vnd.oci.image';
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

/**
 * Writes an OCI archive with an image for each name in `entrypoints`. All have the same layer, of busybox and links
 * into /usr: every container is lent the node's /usr, where the real programs are, so nothing large is copied.
 */
export function buildImages(folder, busybox, entrypoints) {
  const [layerRoot, layout] = [join(folder, 'layer'), join(folder, 'oci')];
  mkdirSync(join(layerRoot, 'usr'), { recursive: true });
  // Without it, a program built with an older Go asks DNS before it reads /etc/hosts.
  writeFiles(layerRoot, { 'etc/nsswitch.conf': 'hosts: files dns\n' });
  copyFileSync(busybox, join(layerRoot, 'busybox'));
  for (const name of ['bin', 'sbin', 'lib', 'lib64']) symlinkSync(`usr/${name}`, join(layerRoot, name));
  createTar({ sync: true, cwd: layerRoot, file: join(folder, 'layer.tar') }, ['.']);

  function blob(kind, contents) {
    const bytes = Buffer.isBuffer(contents) ? contents : Buffer.from(JSON.stringify(contents));
    writeFiles(layout, { [`blobs/sha256/${sha256(bytes)}`]: bytes });
    return { mediaType: `${MEDIA}.${kind}`, digest: `sha256:${sha256(bytes)}`, size: bytes.length };
  }
  const layer = blob('layer.v1.tar', readFileSync(join(folder, 'layer.tar')));
  const all = { [PAUSE_IMAGE]: ['/busybox', 'sleep', '86400'], [BUSYBOX_IMAGE]: ['/busybox'], ...entrypoints };
  const manifests = Object.entries(all).map(([name, Entrypoint]) => {
    const config = blob('config.v1+json', {
      architecture: process.arch === 'x64' ? 'amd64' : process.arch,
      os: 'linux',
      config: { Entrypoint, Env: ['PATH=/usr/local/bin:/usr/sbin:/usr/bin'] },
      rootfs: { type: 'layers', diff_ids: [layer.digest] },
    });
    const manifest = blob('manifest.v1+json', { schemaVersion: 2, config, layers: [layer] });
    return { ...manifest, annotations: { 'io.containerd.image.name': name } };
  });
  writeFiles(layout, { 'oci-layout': { imageLayoutVersion: '1.0.0' }, 'index.json': { schemaVersion: 2, manifests } });
  const file = join(folder, 'images.tar');
  createTar({ sync: true, cwd: layout, file }, ['oci-layout', 'index.json', 'blobs']);
  return file;
}
