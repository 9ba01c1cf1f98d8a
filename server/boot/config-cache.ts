import { LRUCache } from 'lru-cache';
import type { Group } from '../model/group.js';
import type { ConfigFolder } from '../model/profile.js';
import type { Variables } from '../template/template.js';
import type { Reporting } from './hardware-report.js';
import { type Subject, variablesFor } from './variables.js';

/** `reporting` is the Ignition config of a system that runs from RAM. */
type Kind = ConfigFolder | 'reporting';

export interface Rendered extends Reporting {
  /** Of an Ignition config. */
  spec?: string;
}

const CACHE_BYTES = 64 * 1024 * 1024;
const BYTES_PER_ENTRY = 300;

/** Keeps each config for as many requests as share all that its template read. */
export class ConfigCache {
  readonly #configs = new LRUCache<Group | string, Partial<Record<Kind, Rendered>>>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (configs, key) =>
      Object.values(configs).reduce(
        (sum, { body }) => sum + body.length + BYTES_PER_ENTRY,
        typeof key === 'string' ? key.length : 0,
      ),
  });
  /** The groups for which a template has read what the inventory knows. That is then part of the key. */
  #readMachine = new WeakSet<Group>();

  clear(): void {
    this.#configs.clear();
    this.#readMachine = new WeakSet();
  }

  get(kind: Kind, subject: Subject, make: (variables: Variables) => Rendered): Rendered {
    const { group, profile, request } = subject;
    const forGroup = this.#configs.get(group)?.[kind];
    if (forGroup) return forGroup;
    // A claim that is made again under its old name may have another profile.
    const requestKey = [group.file, profile.file, request.address, request.rawQuery].join('\0');
    const forRequest = this.#configs.get(requestKey)?.[kind];
    if (forRequest) return forRequest;
    const machineKey = () => `${requestKey}\0${JSON.stringify(subject.machine())}`;
    const forMachine = this.#readMachine.has(group) && this.#configs.get(machineKey())?.[kind];
    if (forMachine) return forMachine;
    const read = new Set<string>();
    const rendered = make(variablesFor(subject, (what) => read.add(what)));
    if (read.has('machine')) this.#readMachine.add(group);
    const key = read.has('machine') ? machineKey() : read.size > 0 ? requestKey : group;
    this.#configs.set(key, { ...this.#configs.peek(key), [kind]: rendered });
    return rendered;
  }
}
