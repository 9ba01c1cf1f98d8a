import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { dataDirectory } from '../support/data.js';
import { unpackDebian } from '../support/debian.js';

export const GUEST_PROGRAMS = { cpio: 'apt-get install cpio', ldd: 'apt-get install libc-bin' };

const PACKAGES = ['busybox-static', 'dropbear-bin', 'ignition', 'passwd', 'libtomcrypt1', 'libtommath1', 'libgmp10'];
const PROGRAMS = ['dropbear', 'useradd', 'usermod', '30ignition/ignition'];
/** In the order in which they load. */
const MODULES = [
  'virtio_ring',
  'virtio',
  'virtio_pci_legacy_dev',
  'virtio_pci_modern_dev',
  'virtio_pci',
  'failover',
  'net_failover',
  'virtio_net',
];

/** What the guest prints once Ignition has run and SSH listens. The first group is its address. */
export const GUEST_READY = /guest: ready at ([\d.]+)\r?\n/;

const initWith = (modules) => `#!/bin/busybox sh
set -e
/bin/busybox --install -s /bin
export PATH=/sbin:/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
for module in ${modules.join(' ')}; do insmod /modules/$module.ko; done
ip link set lo up
ip link set eth0 up
udhcpc -q -T 1 -t 60 -s /sbin/take-lease

mkdir -p /sysroot/home
cp -a /etc /sysroot/
export IGNITION_WRITE_AUTHORIZED_KEYS_FRAGMENT=false
for stage in fetch files; do ignition -platform metal -root /sysroot -log-to-stdout -stage $stage; done
mount -o bind /sysroot/etc /etc
mount -o bind /sysroot/home /home
[ ! -e /sbin/start-units ] || start-units

dropbear -R -s
until netstat -ltn | grep -q ':22 '; do sleep 0.1; done
echo "guest: ready at $(cat /run/address)"
exec sleep 3600
`;

const FILES = {
  'sbin/take-lease': '#!/bin/sh\n[ $1 = bound ] || exit 0\nip address add $ip/$mask dev eth0\necho $ip >/run/address\n',
  // Debian builds Ignition to relabel files for SELinux, which this guest does not have.
  'sbin/setfiles': '#!/bin/sh\ncat >/dev/null\n',
  'etc/selinux/config': 'SELINUXTYPE=none\n',
  'etc/passwd': 'root:x:0:0::/root:/bin/sh\n',
  'etc/group': 'root:x:0:\n',
  'etc/shadow': 'root:*:1::::::\n',
  'etc/default/useradd': 'SHELL=/bin/sh\n',
  'etc/dropbear/.keep': '',
};

function kernelPackage() {
  const dependencies = execFileSync('apt-cache', ['depends', 'linux-image-cloud-amd64'], { encoding: 'utf8' });
  return /linux-image-\d\S+/.exec(dependencies)[0];
}

/** Finds a file of unpacked packages by the end of its path, since its folder varies with the release. */
function finderIn(root) {
  const paths = readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name));
  return (pattern) => {
    const path = paths.find((path) => new RegExp(`/${pattern}$`).test(path));
    if (!path) throw new Error(`no file in ${root} matches ${pattern}`);
    return path;
  };
}

/**
 * Writes a kernel and an initramfs that stand in for an OS such as Flatcar. The guest takes an address by DHCP, runs
 * the real Ignition on the `ignition.config.url` of its command line, and lets the users that this made in by SSH.
 * It may be given more `files`, kernel `modules` and `programs` of this host; `sbin/start-units` runs after Ignition.
 */
export function buildGuest({ kernel, initrd }, more = {}) {
  const modules = [...MODULES, ...(more.modules ?? [])];
  const files = { init: initWith(modules), ...FILES, ...more.files };
  const userland = unpackDebian(PACKAGES);
  const [inUserland, inKernel] = [userland, unpackDebian([kernelPackage()])].map(finderIn);
  const withFolder = (path) => {
    mkdirSync(dirname(path), { recursive: true });
    return path;
  };
  copyFileSync(inKernel('vmlinuz-[^/]+'), withFolder(kernel));

  const root = mkdtempSync(withFolder(initrd));
  const place = (path) => withFolder(join(root, path));
  for (const folder of ['proc', 'sys', 'dev', 'run', 'tmp', 'home', 'root']) mkdirSync(place(folder));
  for (const [path, text] of Object.entries(files)) writeFileSync(place(path), text, { mode: 0o755 });
  for (const name of modules) copyFileSync(inKernel(`${name}\\.ko`), place(`modules/${name}.ko`));
  copyFileSync(inUserland('bin/busybox'), place('bin/busybox'));

  const programs = PROGRAMS.map((name) => inUserland(name.includes('/') ? name : `sbin/${name}`));
  programs.push(...(more.programs ?? []));
  for (const program of programs) copyFileSync(program, place(`sbin/${basename(program)}`));
  const env = { PATH: process.env.PATH, LD_LIBRARY_PATH: join(userland, 'usr/lib/x86_64-linux-gnu') };
  for (const [library] of execFileSync('ldd', programs, { env, encoding: 'utf8' }).matchAll(/\/\S+(?= \(0x)/g)) {
    copyFileSync(library, place(library.replace(userland, '')));
  }

  // Left uncompressed: an emulated CPU fetches the larger file sooner than it unpacks the smaller.
  const pack = 'chmod -R u=rwX,go=rX . && find . | cpio --create --format=newc --quiet >"$0"';
  execFileSync('sh', ['-c', pack, initrd], { cwd: root });
  rmSync(root, { recursive: true });
}

/** An initramfs for any architecture that a kernel can unpack, and in which there is nothing to run. */
export function smallInitrd(t) {
  const cwd = dataDirectory(t, { padding: 'x'.repeat(10_000) });
  return execFileSync('cpio', ['--create', '--format=newc', '--quiet'], { cwd, input: 'padding' });
}
