import { error, fault, warning } from '../source/diagnostic.js';
import { jsonLocator, type Locator, parseJson } from '../source/json.js';
import type { SourceFile } from '../source/source-file.js';
import { didYouMean, nearest } from '../source/suggest.js';
import { type BootImage, bootWords, parseBootImage } from './boot-words.js';
import { conform, respell, type UnknownField } from './document.js';
import { type Entry, entryOf, type Reference, reference, unknownFieldWarning } from './entry.js';
import { installDisk } from './install.js';
import { CHANNELS, type KubernetesRelease, type Os, type OsName } from './os.js';
import { profileSchema } from './schemas.js';

/** The folders of the data directory that hold a profile's configs. */
export const CONFIG_FOLDERS = ['ignition', 'generic', 'cloud'] as const;
export type ConfigFolder = (typeof CONFIG_FOLDERS)[number];

export interface Profile extends Entry {
  os: Os | undefined;
  install: { disk: string | undefined } | undefined;
  kubernetes: KubernetesRelease | undefined;
  kernel: BootImage | undefined;
  initrds: readonly BootImage[];
  args: readonly string[];
  configs: Partial<Record<ConfigFolder, Reference>>;
}

export function osOf(written: { name: OsName; channel?: string; version?: string }, locate: Locator): Os {
  const { name, channel = 'stable', version = 'current' } = written;
  if (CHANNELS[name].includes(channel)) return { name, channel, version };
  const hint = didYouMean(channel, CHANNELS[name]) ?? `Its channels are ${CHANNELS[name].join(', ')}.`;
  throw fault(locate(['os', 'channel']), `${name} has no channel "${channel}"`, hint);
}

function checkImages({ os, kernel, initrds, locate, scriptErrors, warnings }: Profile): void {
  if (os && kernel) {
    scriptErrors.push(
      error(locate(['boot', 'kernel']), '"os" and "boot.kernel" both name a kernel', 'Keep one of them.'),
    );
  }
  const images = initrds.map((image, index) => ({ image, path: ['boot', 'initrd', index] }));
  if (kernel) images.push({ image: kernel, path: ['boot', 'kernel'] });
  for (const { image, path } of images) {
    if (image.url === '') scriptErrors.push(error(locate(path), 'this names no file', 'Add its URL or path.'));
    if (/^\/.*:/.test(image.url.replace(/\$\{[^}]*\}/g, ''))) {
      warnings.push(
        warning(locate(path), 'older iPXE builds cannot load a path that holds a colon', 'Write it as %3A.'),
      );
    }
  }
}

function checkInstall({ install, os, locate, scriptErrors }: Profile): void {
  if (!install || (os && os.name !== 'container-linux')) return;
  const hint = 'Give it an "os" of flatcar or fedora-coreos, or remove "install".';
  scriptErrors.push(error(locate(['install'], 'key'), 'firesteel cannot install what this profile boots', hint));
}

/** A config that was written for an installed system may format disks, and would do so on each boot from RAM. */
function refuseLostInstall(unknown: readonly UnknownField[], locate: Locator): void {
  const slip = unknown.find(({ name, path }) => path.length === 1 && nearest(name, ['install', 'install_disk']));
  if (!slip) return;
  const hint = 'Did you mean "install": { "disk": … }?';
  throw fault(locate(slip.path, 'key'), `unknown field "${slip.name}": the OS would run from RAM`, hint);
}

/** Throws a Fault. */
export function parseProfile(source: SourceFile): Profile {
  const locate = jsonLocator(source);
  const unknown: UnknownField[] = [];
  const fields = conform(profileSchema, respell(profileSchema, parseJson(source), locate, unknown), locate);
  refuseLostInstall(unknown, locate);
  const warnings = unknown.map((field) => unknownFieldWarning(field, locate));
  const entry = entryOf(source.name, fields, locate, warnings);
  const words = (name: string, list?: string[]) => bootWords(list, ['boot', name], locate, entry.scriptErrors);
  const profile: Profile = {
    ...entry,
    os: fields.os && { ...osOf(fields.os, locate), ...(fields.install && { toDisk: true }) },
    install: fields.install && {
      disk: installDisk(fields.install.disk, () => locate(['install', 'disk']), entry.scriptErrors),
    },
    kubernetes: fields.kubernetes && { version: fields.kubernetes.version, cniPlugins: fields.kubernetes.cni_plugins },
    kernel: words('kernel', [fields.boot?.kernel ?? '']).map(parseBootImage)[0],
    initrds: words('initrd', fields.boot?.initrd).map(parseBootImage),
    args: words('args', fields.boot?.args),
    configs: {},
  };
  for (const folder of CONFIG_FOLDERS) {
    const name = fields[`${folder}_id`];
    if (name) profile.configs[folder] = reference(name, locate, [`${folder}_id`]);
  }
  checkImages(profile);
  checkInstall(profile);
  return profile;
}
