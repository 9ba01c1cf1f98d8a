import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as openpgp from 'openpgp';
import { create as createTar } from 'tar';

export const KEY_PATH = '/security/image-signing-key/Flatcar_Image_Signing_Key.asc';
export const IPXE_PATH = '/ipxe/ipxe/releases/download/v2.0.0/ipxeboot.tar.gz';

export const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
const someBytes = () => randomBytes(200_000);

/** Like Flatcar's: a primary key with a subkey that signs. */
export async function makeKey({ date = new Date(Date.now() - 60_000), subkey = {} } = {}) {
  const userIDs = [{ name: 'Test images' }];
  return (await openpgp.generateKey({ userIDs, date, subkeys: [{ sign: true, ...subkey }], format: 'object' }))
    .privateKey;
}

export async function sign(bytes, key, options = {}) {
  const message = await openpgp.createMessage({ binary: bytes });
  return Buffer.from(await openpgp.sign({ message, signingKeys: key, detached: true, format: 'binary', ...options }));
}

/** Answers as a static web server does, with ETag, Range and If-Range. `cutAfter` breaks the connection early. */
export function sendBytes(request, response, bytes, { cutAfter = undefined, ranges = true } = {}) {
  const etag = `"${sha256(bytes)}"`;
  const resumable = ranges && (request.headers['if-range'] ?? etag) === etag;
  const start = resumable ? Number(/^bytes=(\d+)-$/.exec(request.headers.range ?? '')?.[1] ?? 0) : 0;
  if (start && start >= bytes.length) return response.writeHead(416).end();
  const range = start ? { 'content-range': `bytes ${start}-${bytes.length - 1}/${bytes.length}` } : {};
  response.writeHead(start ? 206 : 200, { etag, 'content-length': bytes.length - start, ...range });
  if (cutAfter === undefined || start + cutAfter >= bytes.length) return response.end(bytes.subarray(start));
  response.write(bytes.subarray(start, start + cutAfter), () => response.socket?.end());
}

/**
 * A stand-in for the hosts of Flatcar, Fedora CoreOS and iPXE, in their real layout, on loopback. Give firesteel
 * `--mirror ${url} --flatcar-key ${keyFile}`. `files` maps each path to its bytes, `handlers` to a function
 * `(request, response, bytes)` that answers in place of the mirror, and `requests` lists what was asked.
 */
export async function startMirror({ host = '127.0.0.1', port = 0 } = {}) {
  const files = new Map();
  const handlers = new Map();
  const requests = [];
  const server = createServer((request, response) => {
    requests.push({ path: request.url, headers: request.headers });
    const bytes = files.get(request.url);
    if (handlers.has(request.url)) handlers.get(request.url)(request, response, bytes);
    else if (bytes) sendBytes(request, response, bytes);
    else response.writeHead(404).end();
  });
  await once(server.listen(port, host), 'listening');

  const scratch = mkdtempSync(join(tmpdir(), 'firesteel-mirror-'));
  const key = await makeKey();
  const keyFile = join(scratch, 'key.asc');
  files.set(KEY_PATH, Buffer.from(key.toPublic().armor()));
  writeFileSync(keyFile, files.get(KEY_PATH));

  return {
    url: `http://${host}:${server.address().port}`,
    files,
    handlers,
    requests,
    key,
    keyFile,
    fingerprint: key.getFingerprint().toUpperCase(),
    count: (path) => requests.filter((request) => request.path === path).length,

    /** Publishes a release and makes it `current`. Returns each file's `path` on the mirror and its `bytes`. */
    async publishFlatcar({ version = '4230.2.1', board = 'amd64-usr', prefix = '', ...given } = {}) {
      const names = { kernel: 'flatcar_production_pxe.vmlinuz', initrd: 'flatcar_production_pxe_image.cpio.gz' };
      const release = {};
      for (const [part, name] of Object.entries(names)) {
        const file = { path: `${prefix}/${board}/${version}/${name}`, bytes: given[part] ?? someBytes() };
        files.set(file.path, file.bytes).set(`${file.path}.sig`, await sign(file.bytes, key));
        release[part] = file;
      }
      const text = `FLATCAR_BUILD=${version.split('.')[0]}\nFLATCAR_VERSION=${version}\nFLATCAR_VERSION_ID=${version}\nFLATCAR_SDK_VERSION=1.0.0\n`;
      for (const folder of [version, 'current'])
        files.set(`${prefix}/${board}/${folder}/version.txt`, Buffer.from(text));
      return release;
    },

    /** The same for Fedora CoreOS. The index names the real host, as a copied one does. */
    publishFedora({ version = '42.20250705.3.0', stream = 'stable', arch = 'x86_64', ...given } = {}) {
      const folder = `/prod/streams/${stream}/builds/${version}/${arch}`;
      const names = {
        kernel: ['kernel', `${Number.parseInt(version, 10) < 42 ? '-' : '.'}${arch}`],
        initrd: ['initramfs', `.${arch}.img`],
        rootfs: ['rootfs', `.${arch}.img`],
      };
      const [release, pxe, images] = [{}, {}, {}];
      for (const [part, [kind, ending]] of Object.entries(names)) {
        const name = `fedora-coreos-${version}-live-${kind}${ending}`;
        const { path, bytes } = { path: `${folder}/${name}`, bytes: given[part] ?? someBytes() };
        const location = `https://builds.coreos.fedoraproject.org${path}`;
        files.set(path, bytes);
        release[part] = { path, bytes };
        pxe[kind] = { location, signature: `${location}.sig`, sha256: sha256(bytes) };
        images[`live-${kind}`] = { path: name, sha256: sha256(bytes), size: bytes.length };
      }
      const index = JSON.parse(files.get(`/streams/${stream}.json`) ?? `{"stream":"${stream}","architectures":{}}`);
      index.architectures[arch] = { artifacts: { metal: { release: version, formats: { pxe } } } };
      files.set(`/streams/${stream}.json`, Buffer.from(JSON.stringify(index)));
      files.set(`${folder}/meta.json`, Buffer.from(JSON.stringify({ buildid: version, images })));
      return release;
    },

    /** An archive laid out like iPXE's, in which each loader holds its own path. Returns its SHA-256. */
    async publishIpxe() {
      const top = join(mkdtempSync(join(scratch, 'ipxe-')), 'ipxeboot');
      for (const name of ['undionly.kpxe', 'ipxe.pxe', 'ipxe.efi', 'snponly.efi']) {
        for (const arch of ['i386', 'x86_64', 'x86_64-sb', 'arm64']) {
          mkdirSync(join(top, arch), { recursive: true });
          writeFileSync(join(top, arch, name), `${arch}/${name}`);
        }
        symlinkSync(`x86_64/${name}`, join(top, name));
      }
      files.set(IPXE_PATH, await createTar({ gzip: true, cwd: join(top, '..') }, ['ipxeboot']).concat());
      return sha256(files.get(IPXE_PATH));
    },

    async close() {
      server.close();
      server.closeAllConnections();
      rmSync(scratch, { recursive: true, force: true });
    },
  };
}
