import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as openpgp from 'openpgp';
import t from 'tap';
import { KEY_PATH, makeKey, sign } from '../support/mirror.js';
import { needs } from '../support/programs.js';
import { contents, current, FLATCAR, KERNEL, put, setUp } from './setup.js';

const DAY = 86_400;
const daysAgo = (days) => new Date(Date.now() - days * DAY * 1000);
const published = (key) => Buffer.from(key.toPublic().armor());

/** A release whose kernel `signer` signed, on a mirror that publishes `key`, which the library pins. */
async function signedBy(t, signer, key, options = {}) {
  const world = await setUp(t);
  const { kernel } = await world.mirror.publishFlatcar();
  world.mirror.files.set(`${kernel.path}.sig`, await sign(kernel.bytes, signer, options)).set(KEY_PATH, published(key));
  const anchors = { flatcarFingerprint: key.getFingerprint().toUpperCase() };
  return { ...world, kernel, open: () => contents(world.library({ anchors }).open(KERNEL)) };
}

t.test('a tampered file is discarded, and a mended source is believed', async (t) => {
  const { mirror, library, assetsPath } = await setUp(t);
  const { kernel } = await mirror.publishFlatcar();
  const assets = library();
  for (const bytes of [Buffer.from(kernel.bytes).fill(0, 500, 508), kernel.bytes.subarray(1), Buffer.alloc(0)]) {
    mirror.files.set(kernel.path, bytes);
    await t.rejects(assets.open(KERNEL), /failed verification: its signature does not hold.*digest/);
    t.strictSame(readdirSync(join(assetsPath, dirname(KERNEL))), []);
  }
  mirror.files.set(kernel.path, kernel.bytes);
  t.ok((await contents(assets.open(KERNEL))).equals(kernel.bytes));
});

t.test('the image for a disk and its signature come too, for an OS that is installed', async (t) => {
  const os = { ...FLATCAR, toDisk: true };
  const { mirror, library } = await setUp(t, [os]);
  const { kernel } = await mirror.publishFlatcar({ board: 'arm64-usr' });
  const path = kernel.path.replace('pxe.vmlinuz', 'image.bin.bz2');
  const signature = mirror.files.get(`${kernel.path}.sig`);
  mirror.files.set(path, Buffer.from('altered')).set(`${path}.sig`, signature);
  const assets = library();
  const { disk, diskSignature } = assets.image(os, 'arm64');
  t.equal(disk, 'flatcar/arm64/4230.2.1/flatcar_production_image.bin.bz2');
  await t.rejects(assets.open(disk), /failed verification/);
  mirror.files.set(path, kernel.bytes);
  t.ok((await contents(assets.open(disk))).equals(kernel.bytes));
  t.ok((await contents(assets.open(diskSignature))).equals(Buffer.from(signature)));
  t.equal(assets.image(FLATCAR, 'arm64').disk, undefined);
});

t.test("a mirror's own key is trusted only when it is named", async (t) => {
  const { mirror, library, data } = await setUp(t);
  const { kernel } = await mirror.publishFlatcar();
  const pinned = library({ anchors: {} });
  await t.rejects(pinned.open(KERNEL), /does not hold Flatcar's signing key, F88CFEDEFF29A5B4D9523864E25D9AED0593B34A/);
  put(join(data, 'other.asc'), published(await makeKey()));
  await t.rejects(library({ flatcarKey: join(data, 'other.asc') }).open(KERNEL), /not part of .*other\.asc/);
  await t.rejects(library({ flatcarKey: join(data, 'none.asc') }).open(KERNEL), /none\.asc: cannot be read.*ENOENT/);
  t.equal(mirror.count(kernel.path), 0, 'nothing large was fetched in vain');
  put(join(data, 'saved.asc'), `\ufeff${mirror.key.toPublic().armor().replaceAll('\n', '\r\n')}`);
  const named = library({ anchors: {}, flatcarKey: join(data, 'saved.asc') });
  t.ok((await contents(named.open(KERNEL))).equals(kernel.bytes));
});

t.test('a stranger gains nothing by joining the key file, as a key or as a subkey', async (t) => {
  const [key, stranger] = [await makeKey(), await makeKey()];
  const { mirror, open } = await signedBy(t, stranger, key);
  mirror.files.set(KEY_PATH, Buffer.concat([stranger.toPublic().write(), key.toPublic().write()]));
  await t.rejects(open(), /not part of Flatcar's signing key/);
  const grafted = key.toPublic();
  grafted.subkeys.push(stranger.toPublic().subkeys[0]);
  mirror.files.set(KEY_PATH, Buffer.from(grafted.write()));
  await t.rejects(open(), /signature does not hold.*valid signing key/);
});

t.test('a signature that is missing or is none stops the download', async (t) => {
  const { mirror, library } = await setUp(t);
  const { kernel } = await mirror.publishFlatcar();
  const standalone = Object.assign(new openpgp.SignaturePacket(), {
    signatureType: openpgp.enums.signature.standalone,
    hashAlgorithm: openpgp.enums.hash.sha512,
    publicKeyAlgorithm: mirror.key.keyPacket.algorithm,
  });
  await standalone.sign(mirror.key.keyPacket, {}, new Date(), true, openpgp.config);
  const packets = new openpgp.PacketList();
  packets.push(standalone);
  for (const bytes of ['<html>', '', packets.write()]) {
    mirror.files.set(`${kernel.path}.sig`, Buffer.from(bytes));
    await t.rejects(library().open(KERNEL), /\.sig is not an OpenPGP signature/);
  }
  mirror.files.delete(`${kernel.path}.sig`);
  await t.rejects(library().open(KERNEL), /\.sig answered with status 404/);
});

t.test('a new subkey is learnt, and the kept key serves while its host is down', async (t) => {
  const key = await makeKey();
  const rotated = await key.addSubkey({ sign: true });
  const { mirror, open, kernel, assetsPath } = await signedBy(t, rotated, key);
  await t.rejects(open(), /not part of Flatcar's signing key/);
  mirror.files.set(KEY_PATH, published(rotated));
  t.ok((await open()).equals(kernel.bytes));
  rmSync(join(assetsPath, KERNEL));
  mirror.files.delete(KEY_PATH);
  t.ok((await open()).equals(kernel.bytes));
});

/** The same subkey, bound to its primary anew, as gpg does to change its expiry. */
async function rebound(key, date, lifeInDays) {
  const options = { userIDs: [{ name: 'Test images' }], date, keyExpirationTime: lifeInDays * DAY, format: 'object' };
  const copy = await openpgp.readPrivateKey({ binaryKey: key.write() });
  copy.subkeys = (await openpgp.reformatKey({ privateKey: key, ...options })).privateKey.subkeys;
  return copy;
}

t.test('a subkey counts as it stood when it signed', async (t) => {
  const key = await makeKey({ date: daysAgo(100) });
  const outcome = async (boundDaysAgo, signedDaysAgo) => {
    const expiring = await rebound(key, daysAgo(boundDaysAgo), 50);
    const { open } = await signedBy(t, key, expiring, { date: daysAgo(signedDaysAgo) });
    return open().then(
      () => 'accepted',
      ({ message }) => message,
    );
  };
  t.equal(await outcome(100, 70), 'accepted', 'expired since');
  t.equal(await outcome(60, 70), 'accepted', 'bound anew, and expired since');
  t.match(await outcome(100, 20), /expired/, 'expired before');
  t.match(await outcome(10, 20), /expired/, 'expired before, and bound anew');
});

t.test('a compromised subkey is refused, even once the key file hides that again', async (t) => {
  const key = await makeKey({ date: daysAgo(100) });
  const revoked = key.toPublic();
  const reason = { flag: openpgp.enums.reasonForRevocation.keyCompromised };
  revoked.subkeys = [await key.subkeys[0].revoke(key.keyPacket, reason)];
  const { mirror, open } = await signedBy(t, key, key, { date: daysAgo(50) });
  mirror.files.set(
    KEY_PATH,
    published(
      await openpgp.readPrivateKey({ binaryKey: Object.assign(key.clone(), { subkeys: revoked.subkeys }).write() }),
    ),
  );
  await t.rejects(open(), /revoked/);
  mirror.files.set(KEY_PATH, published(key));
  await t.rejects(open(), /revoked/);
});

t.test(
  'a signature that gpg made with an RSA subkey, since extended',
  needs({ gpg: 'apt-get install gnupg' }),
  async (t) => {
    const { mirror, library, data } = await setUp(t);
    const { kernel } = await mirror.publishFlatcar();
    const home = join(data, 'gpg');
    mkdirSync(home, { mode: 0o700 });
    const gpg = (days, args, input = undefined) => {
      const time = `${Math.floor(daysAgo(days).getTime() / 1000)}!`;
      const common = ['--homedir', home, '--batch', '--pinentry-mode', 'loopback', '--passphrase', ''];
      return execFileSync('gpg', [...common, '--faked-system-time', time, ...args], { input, stdio: 'pipe' });
    };
    try {
      gpg(900, ['--quick-generate-key', 'Test images', 'rsa2048', 'cert', 'never']);
      const fingerprint = /^fpr:+(\w+)/m.exec(gpg(900, ['--list-keys', '--with-colons']))[1];
      gpg(900, ['--quick-add-key', fingerprint, 'rsa2048', 'sign', '1y']);
      mirror.files.set(`${kernel.path}.sig`, gpg(800, ['--detach-sign'], kernel.bytes));
      gpg(600, ['--quick-set-expire', fingerprint, '1y', '*']);
      mirror.files.set(KEY_PATH, gpg(0, ['--export', '--armor']));
      const assets = library({ anchors: { flatcarFingerprint: fingerprint } });
      mirror.files.set(kernel.path, kernel.bytes.subarray(1));
      await t.rejects(assets.open(KERNEL), /signature does not hold/);
      mirror.files.set(kernel.path, kernel.bytes);
      t.ok((await contents(assets.open(KERNEL))).equals(kernel.bytes));
    } finally {
      execFileSync('gpgconf', ['--homedir', home, '--kill', 'gpg-agent']);
    }
  },
);

t.test('channels and architectures keep apart, and {channel} goes into the mirror', async (t) => {
  const beta = { ...current(FLATCAR), channel: 'beta' };
  const { mirror, library } = await setUp(t, [current(FLATCAR), beta]);
  const { kernel } = await mirror.publishFlatcar({ prefix: '/beta', board: 'arm64-usr', version: '4344.1.0' });
  const assets = library({ mirror: `${mirror.url}/{channel}`, flatcarKey: mirror.keyFile });
  t.equal(assets.image(beta, 'arm64').kernel, 'flatcar/current-beta/arm64/flatcar_production_pxe.vmlinuz');
  t.ok((await contents(assets.open(assets.image(beta, 'arm64').kernel))).equals(kernel.bytes));
  t.equal(assets.image(beta, 'arm64').kernel, 'flatcar/4344.1.0/arm64/flatcar_production_pxe.vmlinuz');
  t.match(assets.image(beta, 'x86_64').kernel, 'current');
  t.match(assets.image(current(FLATCAR), 'arm64').kernel, 'current');
});

t.test('a version.txt cannot choose a path or a kernel argument', async (t) => {
  const { mirror, library } = await setUp(t, [current(FLATCAR)]);
  for (const version of ['../..', '..', '1.2 init=/bin/sh', '']) {
    mirror.files.set('/amd64-usr/current/version.txt', Buffer.from(`FLATCAR_VERSION=${version}\n`));
    await t.rejects(library().fetch(current(FLATCAR), 'x86_64'), /no FLATCAR_VERSION of digits and dots/);
  }
});
