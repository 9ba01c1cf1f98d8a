import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { applyEdits, modify, parseTree } from 'jsonc-parser';
import type { Catalog } from '../catalog/catalog.js';
import type { Folder } from '../catalog/folder.js';
import { wordsOf } from '../model/boot-words.js';
import type { Entry } from '../model/entry.js';
import { type Group, parseGroup } from '../model/group.js';
import type { Machine } from '../model/machine.js';
import type { Profile } from '../model/profile.js';
import { attempt, Fault } from '../source/diagnostic.js';
import { SourceFile } from '../source/source-file.js';
import { couldSelect } from './identity.js';
import { realOrigins, redirected } from './real-server.js';

/** Every request of the guest comes to the private server from here. */
export const LOOPBACK = '127.0.0.1';

export interface StageOptions {
  catalog: Catalog;
  machine: Machine;
  /** The profile to boot, whatever the groups say. */
  profile: string | undefined;
  /** The private server, as the guest reaches it. */
  origin: string;
  /** The kernel's name for the serial port. */
  console: string;
  hasAsset(path: string): boolean;
}

const textOf = (folder: Folder<unknown>, { file }: Entry) => folder.loaded.get(basename(file))?.text ?? '';

/** Sets a field, in whichever letter case the file has it. No line is added, so diagnostics keep their places. */
function withField(text: string, path: string[], value: unknown): string {
  let node = parseTree(text);
  const written = path.map((name) => {
    const [key, child] =
      node?.children?.find(({ children }) => children?.[0]?.value.toLowerCase() === name)?.children ?? [];
    node = child;
    return key?.value ?? name;
  });
  return applyEdits(text, modify(text, written, value, {}));
}

function groupsFor({ catalog, machine, profile }: StageOptions): Group[] {
  if (profile === undefined) return catalog.allGroups().filter((group) => couldSelect(group, machine));
  const own = catalog.groups.best(machine);
  return own ? [own] : [];
}

/** The text of each group that the machine could get, by file. */
function groupTexts(options: StageOptions): Map<string, string> {
  const { catalog, machine, profile } = options;
  const texts = new Map<string, string>();
  for (const group of groupsFor(options)) {
    let text = textOf(catalog.groupFiles, group);
    if (group.selector.conditions.some(({ key }) => key === 'cidr'))
      text = withField(text, ['selector', 'cidr'], LOOPBACK);
    texts.set(group.file, profile === undefined ? text : withField(text, ['profile'], profile));
  }
  if (profile !== undefined && texts.size === 0) {
    texts.set('groups/vm.json', JSON.stringify({ profile, metadata: { mac: machine.labels.get('mac') } }));
  }
  return texts;
}

/** What follows this word on a command line is for init, and not for the kernel. */
const FOR_INIT = '--';

/** The last `console=` becomes /dev/console, which is where an OS writes. */
function lacksConsole(args: readonly string[], console: string): boolean {
  const [forKernel = ''] = ` ${args.join(' ')} `.split(` ${FOR_INIT} `);
  return Array.from(forKernel.matchAll(/\sconsole=(\w+)/g)).at(-1)?.[1] !== console;
}

function withConsole(args: readonly string[], console: string): string[] {
  const words = args.flatMap(wordsOf);
  const end = words.includes(FOR_INIT) ? words.indexOf(FOR_INIT) : words.length;
  return words.toSpliced(end, 0, `console=${console}`);
}

const bootWordsOf = ({ kernel, initrds, args }: Profile) => [kernel?.line, ...initrds.map(({ line }) => line), ...args];

/** Makes a data directory with no group or profile, whose templates are the user's own. */
export function createStage(path: string, catalog: Catalog): void {
  mkdirSync(path);
  for (const folder of catalog.folders) {
    if (folder === catalog.groupFiles || folder === catalog.profileFiles) mkdirSync(join(path, folder.name));
    else symlinkSync(folder.path, join(path, folder.name));
  }
}

/**
 * Copies in the groups that the machine could get and their profiles, with what a virtual machine needs changed.
 * Gives the origins of the real server that were replaced, and the group files that gained a console.
 */
export function fillStage(path: string, options: StageOptions): { real: Set<string>; gainedConsole: Set<string> } {
  const { catalog, origin, console, hasAsset } = options;
  const files = groupTexts(options);
  const [real, gainedConsole] = [new Set<string>(), new Set<string>()];
  for (const [file, text] of [...files]) {
    const group = parseGroup(new SourceFile(file, text));
    const profile = attempt(() => catalog.profiles.of(group));
    if (profile instanceof Fault) continue;
    const written = textOf(catalog.profileFiles, profile);
    // Nothing is installed: the machine tries the installed system's config from RAM.
    const profileText = profile.install ? withField(written, ['install'], null) : written;
    files.set(profile.file, profileText);
    const words = [...bootWordsOf(profile), ...group.kernelArgs].join(' ');
    for (const found of realOrigins(words, text + profileText, hasAsset)) real.add(found);
    if (group.fault || !lacksConsole([...(profile.kernel?.args ?? []), ...profile.args, ...group.kernelArgs], console))
      continue;
    if (profile.args.flatMap(wordsOf).includes(FOR_INIT))
      files.set(profile.file, withField(profileText, ['boot', 'args'], withConsole(profile.args, console)));
    else files.set(file, withField(text, ['kernel_args'], withConsole(group.kernelArgs, console)));
    gainedConsole.add(file);
  }
  for (const [file, text] of files) writeFileSync(join(path, file), redirected(text, real, origin));
  return { real, gainedConsole };
}
