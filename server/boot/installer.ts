// The config of the live system that installs a machine. It holds nothing of the machine's own but its SSH keys.
import { posix } from 'node:path';
import { buildConfig, serializeConfig, withSshKeys } from '../ignition-config/index.js';
import { toDataUrl } from '../ignition-config/url.js';
import { kernelWords } from '../model/boot-words.js';
import type { Group } from '../model/group.js';
import type { OsImage } from '../model/os.js';
import type { Profile } from '../model/profile.js';
import { fault } from '../source/diagnostic.js';
import { SourceFile } from '../source/source-file.js';
import { wholeFile } from '../source/spans.js';
import { installerScript, KEY_PATH } from './installer-script.js';
import { BadRequest, type BootRequest, queryOf } from './request.js';

const SPEC = '3.3.0';
const SCRIPT_PATH = '/etc/firesteel/install.sh';
const MODES = { script: 0o755, key: 0o644 };
/** Arguments that are for a loader or a live system. With the first-boot ones, Ignition would run on every boot. */
const FOR_LIVE_SYSTEM =
  /^(?:initrd=|ignition\.|coreos\.(?:live|inst|first_boot|config)|flatcar\.(?:first_boot|config))|\$\{/;

const UNIT = `[Unit]
Description=Install this machine to its disk
Wants=network-online.target
After=network-online.target

[Service]
ExecStart=/bin/sh ${SCRIPT_PATH}
StandardOutput=journal+console

[Install]
WantedBy=multi-user.target
`;

/** Throws a Fault. */
export function diskFor(group: Group, profile: Profile, { labels }: Pick<BootRequest, 'labels'>): string {
  const disk = group.installDisk ?? profile.install?.disk;
  if (disk === undefined) {
    const hint = `Add "disk" here, or "install_disk" to ${group.file}.`;
    throw fault(profile.locate(['install']), 'no disk is named for the install', hint);
  }
  if (labels.has('mac')) return disk;
  throw new BadRequest('a machine that is to be installed must send its MAC', 'Chain to /boot.ipxe, which sends it.');
}

/** The profile's consoles and the group's arguments, each as the kernel reads it. */
function installedArgs(group: Group, profile: Profile): string[] {
  const split = (args: readonly string[]) => kernelWords(args.join(' '));
  const consoles = split(profile.args).filter((arg) => arg.startsWith('console='));
  return [...consoles, ...split(group.kernelArgs)].filter((arg) => !FOR_LIVE_SYSTEM.test(arg));
}

export interface InstallerSources {
  group: Group;
  profile: Profile;
  request: BootRequest;
  image: OsImage;
  hasConfig: boolean;
  sshKeys: readonly string[];
  flatcarKey: Buffer | undefined;
}

/** Throws a Fault. */
export function installerConfig(sources: InstallerSources): string {
  const { group, profile, request, image, hasConfig, sshKeys, flatcarKey } = sources;
  const folder = image.disk && posix.dirname(image.disk);
  const script = installerScript({
    origin: request.origin(),
    query: queryOf(request.labels),
    profile: group.profile,
    disk: diskFor(group, profile, request),
    hasConfig,
    kernelArgs: installedArgs(group, profile),
    flatcar: folder
      ? {
          channel: profile.os?.channel ?? '',
          base: `/assets/${posix.dirname(folder)}`,
          release: posix.basename(folder),
          hasOwnKey: flatcarKey !== undefined,
        }
      : undefined,
  });
  const file = (path: string, mode: number, contents: string | Buffer) => ({
    path,
    mode,
    contents: { source: toDataUrl(contents) },
  });
  const config = {
    ignition: { version: SPEC },
    storage: {
      files: [
        file(SCRIPT_PATH, MODES.script, script),
        ...(folder && flatcarKey ? [file(KEY_PATH, MODES.key, flatcarKey)] : []),
      ],
    },
    systemd: { units: [{ name: 'firesteel-install.service', enabled: true, contents: UNIT }] },
  };
  const built = buildConfig(wholeFile(new SourceFile('the installer', JSON.stringify(config))), { format: 'ignition' });
  return serializeConfig(withSshKeys(built, [...profile.sshKeys, ...group.sshKeys, ...sshKeys]));
}
