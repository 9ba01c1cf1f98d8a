import { type LocalFiles, localFiles } from '../ignition-config/index.js';
import type { Entry, Reference } from '../model/entry.js';
import { type Group, parseGroup } from '../model/group.js';
import type { Os } from '../model/os.js';
import { CONFIG_FOLDERS, type ConfigFolder, type Profile, parseProfile } from '../model/profile.js';
import { type Diagnostic, error, Fault } from '../source/diagnostic.js';
import type { SourceFile } from '../source/source-file.js';
import { didYouMean } from '../source/suggest.js';
import { type MustacheTemplate, parseMustache } from '../template/mustache.js';
import { type ConfigTemplate, parseConfigTemplate } from './config-template.js';
import { Folder, type FolderOptions, type Loaded } from './folder.js';
import { Groups } from './groups.js';
import { Profiles } from './profiles.js';
import { Reservations } from './reservations.js';

/** A file that was read again. */
export interface Change {
  file: string;
  outcome: 'loaded' | 'removed' | 'kept' | 'broken';
  diagnostics: readonly Diagnostic[];
}

/** Emacs locks as `.#name`, macOS adds `._name`, and Vim's swap files are hidden too. */
const isJsonFile = (name: string) => /^[^.].*\.json$/i.test(name);
const isOwnFile = (name: string) => !/~$|\.sw[a-px]$|(?:^|\/)(?:\.#|#.*#$|4913$)/.test(name);

/** Else machines would get the swap file of an editor that is open on a tree, and go on getting it after it has gone. */
function withoutLeftovers(files: LocalFiles): LocalFiles {
  const tree = (name: string) => files.tree(name).filter(({ kind, path }) => kind === 'directory' || isOwnFile(path));
  return { ...files, tree };
}

function diagnosticsOf({ value, fault }: Loaded<unknown>, reservations: Reservations): readonly Diagnostic[] {
  if (fault) return fault.diagnostics;
  const {
    warnings = [],
    scriptErrors = [],
    ignitionErrors = [],
    fault: partial,
    reservation,
  } = value as Partial<Group>;
  const dhcpErrors = reservation ? reservations.errorsOf(value as Group) : [];
  return [...(partial?.diagnostics ?? []), ...scriptErrors, ...ignitionErrors, ...dhcpErrors, ...warnings];
}

/**
 * A data directory, parsed and indexed. Requests read it without touching the disk. Its parts are immutable, and a batch
 * of changes replaces them in one turn of the event loop, so no request sees half of one.
 */
export class Catalog {
  /** Goes up with each change, so that what was derived from an earlier state can be dropped. */
  generation = 0;
  onChange: ((change: Change) => void) | undefined;
  readonly groups = new Groups();
  readonly profiles = new Profiles();
  readonly reservations = new Reservations();
  readonly groupFiles: Folder<Group>;
  readonly profileFiles: Folder<Profile>;
  readonly configFiles: Record<ConfigFolder, Folder<ConfigTemplate>>;
  /** In the order in which a change is applied. */
  readonly folders: readonly Folder<unknown>[];
  readonly #root: string;
  #localFiles: LocalFiles | undefined;

  constructor(root: string) {
    this.#root = root;
    const partials = this.#folder<MustacheTemplate>('partials', {
      deep: true,
      eager: true,
      accepts: (name) => name.endsWith('.mustache') && isOwnFile(name),
      parse: parseMustache,
    });
    const partial = (name: string) => {
      const { value, fault } = partials.loaded.get(`${name}.mustache`) ?? {};
      if (fault && !value) throw fault;
      return value;
    };
    // Beside its templates, ignition/ may hold any file for Butane to embed.
    const configs = (name: ConfigFolder) =>
      this.#folder(name, {
        deep: true,
        eager: false,
        accepts: isOwnFile,
        parse: (file) => parseConfigTemplate(name, file, partial),
      });
    this.configFiles = { ignition: configs('ignition'), generic: configs('generic'), cloud: configs('cloud') };
    this.profileFiles = this.#entries('profiles', parseProfile, this.profiles);
    this.groupFiles = this.#entries('groups', parseGroup, {
      update: (name, now, before) => {
        this.groups.update(name, now, before);
        this.reservations.update(now, before);
      },
    });
    this.folders = [partials, ...Object.values(this.configFiles), this.profileFiles, this.groupFiles];
    for (const folder of this.folders) folder.scan();
  }

  /** The files under ignition/, for Butane's `local`. */
  get localFiles(): LocalFiles {
    this.#localFiles ??= withoutLeftovers(localFiles(this.configFiles.ignition.path));
    return this.#localFiles;
  }

  allGroups(): Group[] {
    return Array.from(this.groupFiles.loaded.values()).flatMap(({ value }) => value ?? []);
  }

  allProfiles(): Profile[] {
    return Array.from(this.profileFiles.loaded.values()).flatMap(({ value }) => value ?? []);
  }

  systems(): readonly Os[] {
    return this.profiles.systems();
  }

  /** Throws a Fault. */
  template(folder: ConfigFolder, { name, at }: Reference): ConfigTemplate {
    const files = this.configFiles[folder];
    const loaded = files.want(name);
    if (loaded?.value) return loaded.value;
    if (loaded?.fault) throw loaded.fault;
    const meant = didYouMean(name.replace(`${folder}/`, ''), files.names());
    const hint = meant ?? 'Create it there, or correct the name.';
    const missing = error(at(), `there is no file "${name}" in ${folder}/`, hint);
    throw new Fault([...(files.fault?.diagnostics ?? []), missing]);
  }

  /** Errors of group files of which nobody can tell whose they are. */
  unreadableGroups(): Diagnostic[] {
    const faults = Array.from(this.groupFiles.loaded.values(), ({ value, fault }) => (value ? undefined : fault));
    return [this.groupFiles.fault, ...faults].flatMap((fault) => fault?.diagnostics ?? []);
  }

  /** What is wrong in each file by itself. */
  diagnostics(): Diagnostic[] {
    return this.folders.flatMap(({ fault, loaded }) => [
      ...(fault?.diagnostics ?? []),
      ...Array.from(loaded.values()).flatMap((file) => diagnosticsOf(file, this.reservations)),
    ]);
  }

  #entries<T extends Entry & Partial<Pick<Profile, 'configs'>>>(
    name: string,
    parse: (file: SourceFile) => T,
    index: { update(name: string, now: Loaded<T> | undefined, before: Loaded<T> | undefined): void },
  ): Folder<T> {
    return this.#folder(name, { deep: false, eager: true, accepts: isJsonFile, parse }, (file, now, before) => {
      index.update(file, now, before);
      for (const { name } of now?.value?.snippets ?? []) this.configFiles.ignition.want(name);
      for (const folder of CONFIG_FOLDERS) {
        const config = now?.value?.configs?.[folder];
        if (config) this.configFiles[folder].want(config.name);
      }
    });
  }

  #folder<T>(
    name: string,
    options: Pick<FolderOptions<T>, 'deep' | 'eager' | 'accepts' | 'parse'>,
    update?: FolderOptions<T>['changed'],
  ): Folder<T> {
    const changed: FolderOptions<T>['changed'] = (file, now, before) => {
      update?.(file, now, before);
      this.generation++;
      if (name === 'ignition') this.#localFiles = undefined;
      if (!this.onChange || !(now ?? before)) return;
      const outcome = !now ? 'removed' : !now.fault ? 'loaded' : now.value ? 'kept' : 'broken';
      this.onChange({
        file: `${name}/${file}`,
        outcome,
        diagnostics: now ? diagnosticsOf(now, this.reservations) : [],
      });
    };
    return new Folder({ root: this.#root, name, ...options, changed });
  }
}
