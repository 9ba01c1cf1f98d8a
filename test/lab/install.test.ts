import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { dataDirectory } from '../support/data.js';
import { CLI } from '../support/firesteel.js';
import { findProgram } from '../support/programs.js';
import { createLab, GUEST_ARGS, GUEST_OS, needsLab } from './lab.js';
import { powerOn } from './machine.js';

const MAC = '52:54:00:a1:9c:ae';
const NEEDS = needsLab({ curl: 'apt-get install curl', bzip2: 'apt-get install bzip2' });
const DISK_BYTES = 16 * 1024 * 1024;
const CONFIG_SECTOR = 1;
const FROM_DISK = 'started from the disk';

/** A boot sector that prints and halts. Straight to the serial port, it would mix with what the BIOS has yet to send. */
function bootSector() {
  const code = [
    ...[0x31, 0xc0, 0x8e, 0xd8], // xor ax, ax; mov ds, ax
    ...[0xbe, 0x20, 0x7c, 0x31, 0xdb], // mov si, 0x7c20; xor bx, bx
    ...[0xac, 0x84, 0xc0, 0x74, 0x06], // next: lodsb; test al, al; jz end
    ...[0xb4, 0x0e, 0xcd, 0x10, 0xeb, 0xf5], // mov ah, 0x0e; int 0x10; jmp next
    ...[0xfb, 0xf4, 0xeb, 0xfc], // end: sti; hlt; jmp end
  ];
  const sector = Buffer.alloc(512);
  sector.set(code);
  sector.write(`${FROM_DISK}\r\n`, 0x20);
  sector.writeUInt16BE(0x55aa, 510);
  return sector;
}

/** The guest has no systemd, so it runs each unit's command itself, and its install program is a stand-in. */
const INSTALLER = {
  modules: ['virtio_blk'],
  programs: [findProgram('curl')],
  files: {
    'sbin/start-units': `#!/bin/sh
sed -n 's/^ExecStart=-*//p' /etc/systemd/system/*.service | sh
echo "guest: units ended"`,
    'sbin/systemctl': '#!/bin/sh\nexec "$1" -f',
    'sbin/flatcar-install': `#!/bin/sh -e
while getopts d:C:V:b:i: option; do eval "$option=\\$OPTARG"; done
curl -sf "$b/$V/flatcar_production_image.bin.bz2" | bunzip2 >"$d"
dd if="$i" of="$d" seek=${CONFIG_SECTOR} conv=notrunc`,
  },
};

async function installLab(t) {
  const lab = await createLab(t, {}, INSTALLER);
  lab.save({
    'groups/node1.json': { profile: 'node', selector: { mac: MAC }, install_disk: '/dev/vda' },
    'profiles/node.json': { os: GUEST_OS, install: {}, boot: { args: GUEST_ARGS }, ignition_id: 'node.ign' },
    'ignition/node.ign': { ignition: { version: '3.3.0' }, storage: { files: [{ path: '/etc/real' }] } },
    'assets/flatcar/1.2.3/flatcar_production_image.bin.bz2': execFileSync('bzip2', { input: bootSector() }),
  });
  const disk = join(dataDirectory(t, { disk: Buffer.alloc(DISK_BYTES) }), 'disk');
  await lab.serve();
  async function machines(...words) {
    const command = lab.lan.host.start(process.execPath, [
      CLI,
      'machines',
      ...words,
      '--json',
      '--data-path',
      lab.dataPath,
    ]);
    t.equal(await command.ended, 0, `machines ${words[0]}`, { output: command.output });
    return command.output;
  }
  return { lab, disk, machines, show: async () => JSON.parse(await machines('show', MAC)) };
}

t.test('a blank disk is installed, a used one refused, and a reinstall happens once', NEEDS, async (t) => {
  const { lab, disk, machines, show } = await installLab(t);
  const boot = () => powerOn(lab.lan, { firmware: 'bios', mac: MAC, disk });
  async function bootUntil(pattern) {
    const machine = boot();
    await machine.until(pattern);
    await machine.stop();
    return machine.output;
  }
  async function installsAndStartsFromDisk() {
    const installer = boot();
    await installer.until(/firesteel: installed to \/dev\/vda/);
    t.equal(await installer.ended, 0, 'it reboots');
    t.match(await bootUntil(new RegExp(FROM_DISK)), 'goes on to its own disk: it is installed');
  }

  await installsAndStartsFromDisk();
  t.match(readFileSync(disk, 'latin1').slice(CONFIG_SECTOR * 512, 1024), '"path":"/etc/real"');
  const machine = await show();
  t.match(machine, {
    ...{ state: 'installed', vendor: 'QEMU', firmware: 'bios', architecture: 'x86_64' },
    hardware: { cpus: 1, virtual: true, disks: [{ name: 'vda', bytes: DISK_BYTES }], nics: [{ mac: MAC }] },
    boots: [{ outcome: 'local' }, { outcome: 'done' }],
  });
  const steps = [...new Set(machine.boots[1].steps.map(({ step }) => step))];
  t.strictSame(steps, ['offer', 'script', 'kernel', 'ignition', 'install', 'done']);

  await machines('forget', MAC);
  const used = Buffer.alloc(DISK_BYTES, 'precious');
  writeFileSync(disk, used);
  await bootUntil(/the install failed: \/dev\/vda is not blank.*guest: units ended/s);
  t.ok(readFileSync(disk).equals(used));
  t.match(await show(), { state: 'failed', lastStep: { detail: /not blank/ } });

  await machines('reinstall', MAC);
  await installsAndStartsFromDisk();

  const uefi = powerOn(lab.lan, { firmware: 'uefi', mac: MAC, disk });
  await uefi.until(/its own disk: it is installed.*BdsDxe: failed to start /s);
  t.notMatch(uefi.output, 'Asking again', 'under UEFI, the firmware goes on to its next boot option');
});
