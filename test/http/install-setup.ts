import { execFile } from 'node:child_process';
import { chmodSync, existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fromDataUrl } from '../../server/ignition-config/url.js';
import { administered } from '../admin/setup.js';
import { dataDirectory, macOf } from '../support/data.js';

export const MAC = macOf(1);
export const BLANK = Buffer.alloc(8 * 1024 * 1024);
export const REAL_CONFIG = { ignition: { version: '3.3.0' }, storage: { files: [{ path: '/etc/real' }] } };

/** Each notes its arguments, one a line. The install programs also mark the disk and keep the config. */
const INSTALL_PROGRAM = `#!/bin/sh
printf '%s\\n' "$@" >"$LAB/arguments"
[ ! -e "$LAB/broken" ] || { echo 'no space left'; exit 3; }
while [ $# -gt 0 ]; do
  case $1 in -d | install) echo system | dd of="$2" conv=notrunc ;; -i | --ignition-file) cp "$2" "$LAB/config" ;; esac
  shift
done`;
const STAND_INS = {
  'flatcar-install': INSTALL_PROGRAM,
  'coreos-installer': INSTALL_PROGRAM,
  systemctl: '#!/bin/sh\necho "$@" >"$LAB/systemctl"',
  sleep: '#!/bin/sh',
  blkid: '#!/bin/sh\necho oem',
  mount: '#!/bin/sh\nrmdir "$2" && ln -s "$LAB" "$2"',
  umount: '#!/bin/sh',
};

export const scriptIn = (config) =>
  String(fromDataUrl(config.storage.files.find(({ path }) => path.endsWith('.sh')).contents.source));

/** A server with one group that installs to a file, and the means to run what it serves as the machine would. */
export async function installing(t, { os = 'flatcar', group = {}, files = {}, diskName = 'disk' } = {}) {
  const lab = dataDirectory(t, { [diskName]: BLANK });
  const bin = dataDirectory(t, STAND_INS);
  for (const name of Object.keys(STAND_INS)) chmodSync(join(bin, name), 0o755);
  const disk = join(lab, diskName);
  const server = await administered(t, {
    'profiles/node.json': { os: { name: os, version: '1.2.3' }, install: { disk: '/dev/none' }, ignition_id: 'a.ign' },
    'ignition/a.ign': REAL_CONFIG,
    'groups/all.json': { profile: 'node', install_disk: disk, ...group },
    ...files,
  });
  const bootScript = async (mac = MAC) => (await server.get(`/ipxe?mac=${mac}`)).body;
  const configPath = async (mac = MAC) => /config\.url=http:\/\/[^/]+(\S+)/.exec(await bootScript(mac))[1];
  const liveConfig = async (mac = MAC) => JSON.parse((await server.get(await configPath(mac))).body);
  const noted = (name) => (existsSync(join(lab, name)) ? readFileSync(join(lab, name), 'utf8') : undefined);

  function runScript(script) {
    for (const name of ['arguments', 'systemctl']) rmSync(join(lab, name), { force: true });
    writeFileSync(join(lab, 'script'), script);
    const env = { PATH: `${bin}:${process.env.PATH}`, LAB: lab, TMPDIR: lab };
    return new Promise((resolve) =>
      execFile('sh', [join(lab, 'script')], { env }, (error) => resolve(error?.code ?? 0)),
    );
  }
  const boot = async (mac = MAC) => runScript(scriptIn(await liveConfig(mac)));
  const machine = async (mac = MAC) => (await server.api('GET', `/machines/${mac}`)).body;
  async function report(what, fields, mac = MAC, headers = {}) {
    const body = new URLSearchParams({ profile: 'node', disk, ...fields });
    const response = await fetch(`${server.origin}/report/${what}?mac=${mac}`, { method: 'POST', body, headers });
    return `${response.status} ${await response.text()}`.trim();
  }
  return { ...server, lab, disk, bootScript, configPath, liveConfig, noted, runScript, boot, machine, report };
}
