import { devNull } from 'node:os';
import type { LocalFiles } from '../ignition-config/index.js';
import type { Entry, Reference } from '../model/entry.js';
import { type Group, parseGroup } from '../model/group.js';
import type { ConfigFolder, Profile } from '../model/profile.js';
import { matches } from '../model/selector.js';
import { attempt } from '../source/diagnostic.js';
import { SourceFile } from '../source/source-file.js';
import { Catalog } from './catalog.js';
import type { ConfigTemplate } from './config-template.js';
import type { Loaded } from './folder.js';
import { exampleMachine } from './overlaps.js';

/** A profile is rendered for this many of its groups, so that checking it takes no longer in a large fleet. */
const SAMPLED_GROUPS = 20;

const loaded = <T>(value: T): Loaded<T> => ({ value, fault: undefined, text: undefined, brokenText: undefined });
const nameOf = ({ file }: Entry) => file.slice(file.indexOf('/') + 1);

/**
 * The part of a catalog that one unsaved file concerns, with that file in it. Its indexes know the other files, but
 * only what it lists is checked. Templates are the real catalog's.
 */
export class Draft extends Catalog {
  /** Its one group is made up, because none names the profile yet. */
  isUnused = false;
  readonly #real: Catalog;

  private constructor(real: Catalog) {
    super(devNull);
    this.#real = real;
    for (const [name, profile] of real.profileFiles.loaded) this.profiles.update(name, profile, undefined);
  }

  static withGroup(real: Catalog, group: Group): Draft {
    const draft = new Draft(real);
    const machine = exampleMachine(group);
    for (const other of real.allGroups()) {
      if (other.file === group.file) continue;
      if (matches(other.selector, machine)) draft.groups.update(nameOf(other), loaded(other), undefined);
      if (group.reservation?.ip) draft.reservations.update(loaded(other), undefined);
    }
    draft.#list(group);
    draft.groups.update(nameOf(group), loaded(group), undefined);
    draft.reservations.update(loaded(group), undefined);
    return draft;
  }

  static withProfile(real: Catalog, profile: Profile): Draft {
    const draft = new Draft(real);
    const name = nameOf(profile);
    draft.profileFiles.loaded.set(name, loaded(profile));
    draft.profiles.update(name, loaded(profile), real.profileFiles.loaded.get(name));
    const names = [profile.id, name.replace(/\.json$/i, '')];
    const users = real.allGroups().filter((group) => names.includes(group.profile) && !group.fault);
    const sample = users
      .slice(0, SAMPLED_GROUPS)
      .filter((group) => attempt(() => draft.profiles.of(group)) === profile);
    draft.isUnused = sample.length === 0;
    if (draft.isUnused)
      sample.push(parseGroup(new SourceFile('groups/example.json', JSON.stringify({ profile: names[1] }))));
    for (const group of sample) draft.#list(group);
    return draft;
  }

  override get localFiles(): LocalFiles {
    return this.#real.localFiles;
  }

  override template(folder: ConfigFolder, reference: Reference): ConfigTemplate {
    return this.#real.template(folder, reference);
  }

  #list(group: Group): void {
    this.groupFiles.loaded.set(nameOf(group), loaded(group));
  }
}
