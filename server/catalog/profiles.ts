import { idFromFileName } from '../model/entry.js';
import type { Group } from '../model/group.js';
import type { Os } from '../model/os.js';
import type { Profile } from '../model/profile.js';
import { fault } from '../source/diagnostic.js';
import { didYouMean } from '../source/suggest.js';
import type { Loaded } from './folder.js';

/** The profiles, by the names that groups call them. */
export class Profiles {
  readonly #byFileName = new Map<string, Loaded<Profile>>();
  /** Those whose `id` is not their file's name. */
  readonly #byOtherId = new Map<string, Profile[]>();
  #systems: Os[] | undefined;

  update(name: string, now: Loaded<Profile> | undefined, before: Loaded<Profile> | undefined): void {
    const stem = idFromFileName(name);
    if (now) this.#byFileName.set(stem, now);
    else this.#byFileName.delete(stem);
    if (before?.value && before.value.id !== stem) {
      const others = this.#byOtherId.get(before.value.id)?.filter((other) => other !== before.value) ?? [];
      if (others.length > 0) this.#byOtherId.set(before.value.id, others);
      else this.#byOtherId.delete(before.value.id);
    }
    if (now?.value && now.value.id !== stem) {
      this.#byOtherId.set(now.value.id, [...(this.#byOtherId.get(now.value.id) ?? []), now.value]);
    }
    this.#systems = undefined;
  }

  /** A file's name comes before an `id`, so that a copy with its original's id takes no machine from it. Throws a Fault. */
  of(group: Group): Profile {
    const named = this.#byFileName.get(group.profile);
    if (named?.value) return named.value;
    if (named?.fault) throw named.fault;
    const [profile, rival] = this.#byOtherId.get(group.profile) ?? [];
    if (profile && !rival) return profile;
    const at = group.locate(['profile']);
    if (profile && rival) {
      throw fault(at, `${profile.file} and ${rival.file} both have the id "${group.profile}"`, 'Change one of them.');
    }
    const hint = didYouMean(group.profile.replace(/\.json$/, ''), this.#byFileName.keys());
    throw fault(at, `there is no profile "${group.profile}"`, hint ?? `Create profiles/${group.profile}.json.`);
  }

  /** Each distinct `os`. */
  systems(): readonly Os[] {
    if (!this.#systems) {
      const all = Array.from(this.#byFileName.values()).flatMap(({ value }) => value?.os ?? []);
      // Of two that differ only so, the one that is installed needs all that the other does.
      all.sort((a, b) => Number(a.toDisk ?? false) - Number(b.toDisk ?? false));
      this.#systems = [...new Map(all.map((os) => [`${os.name}/${os.channel}/${os.version}`, os])).values()];
    }
    return this.#systems;
  }
}
