import type { Assignment, Assignments } from '../dhcp/subnet.js';
import { compareGroups, type Group } from '../model/group.js';
import { type Diagnostic, error } from '../source/diagnostic.js';
import type { Loaded } from './folder.js';

type Index = Map<string, Set<Group>>;

function file(index: Index, key: string | undefined, group: Group, isThere: boolean): void {
  if (!key) return;
  const groups = index.get(key) ?? new Set();
  if (isThere) index.set(key, groups.add(group));
  else if (groups.delete(group) && groups.size === 0) index.delete(key);
}

/** The groups' fixed addresses and host names, indexed. A machine may have several groups, as for the stages of an install. */
export class Reservations implements Assignments {
  readonly #byMac: Index = new Map();
  readonly #byIp: Index = new Map();

  update(now: Loaded<Group> | undefined, before: Loaded<Group> | undefined): void {
    this.#file(before?.value, false);
    this.#file(now?.value, true);
  }

  isFixed(address: string): boolean {
    return this.#byIp.has(address);
  }

  of(mac: string): Assignment {
    // DHCP comes before a machine has any other label, so the group that asks least of it is the one that names it.
    const groups = [...(this.#byMac.get(mac) ?? [])].sort((a, b) => compareGroups(b, a));
    return {
      addresses: groups.flatMap(({ reservation }) => reservation?.ip ?? []),
      hostname: groups.find(({ reservation }) => reservation?.hostname)?.reservation?.hostname,
      problem: groups.flatMap((group) => this.errorsOf(group))[0],
    };
  }

  /** What is wrong with a group's reservation, by itself or beside the others. */
  errorsOf(group: Group): Diagnostic[] {
    const { mac, ip, errors = [] } = group.reservation ?? {};
    if (!mac || !ip) return errors;
    const find = (groups: Set<Group> | undefined, differs: (other: Group) => unknown) => {
      for (const other of groups ?? []) if (differs(other)) return other;
      return undefined;
    };
    const rival = find(this.#byIp.get(ip), ({ reservation }) => reservation?.mac && reservation.mac !== mac);
    const twin = find(this.#byMac.get(mac), ({ reservation }) => reservation?.ip && reservation.ip !== ip);
    const conflict = (message: string, hint: string) => error(group.locate(['ip']), message, hint);
    return [
      ...errors,
      ...(rival ? [conflict(`${rival.file} gives ${ip} to another machine`, 'Give each an "ip" of its own.')] : []),
      ...(twin ? [conflict(`${twin.file} gives this machine ${twin.reservation?.ip}`, 'Keep one "ip".')] : []),
    ];
  }

  #file(group: Group | undefined, isThere: boolean): void {
    if (!group?.reservation) return;
    file(this.#byMac, group.reservation.mac, group, isThere);
    file(this.#byIp, group.reservation.ip, group, isThere);
  }
}
