import type { Machine } from '../model/machine.js';
import { type Condition, matches, type Probe, type Selector } from '../model/selector.js';

interface Filed<T> {
  item: T;
  /** Its selector, unless the anchor is all of it. */
  rest: Selector | undefined;
  /** The condition that it is filed under: once for each of its choices. */
  anchor: Condition | undefined;
}

/** Most values have one item, and a list around it would cost each request two more reads from cold memory. */
type Slot<T> = Filed<T> | Filed<T>[];

const listIn = <T>(slot: Slot<T> = []): Filed<T>[] => (Array.isArray(slot) ? slot : [slot]);

/**
 * Finds the best of the items whose selectors match a machine, with one look-up for each kind of probe in use,
 * however many items there are.
 */
export class SelectorIndex<T> {
  readonly #compare: (a: T, b: T) => number;
  readonly #filed = new Map<T, Filed<T>>();
  /** Each list is kept best first. */
  readonly #shelves = new Map<string, { probe: Probe; slots: Map<string, Slot<T>> }>();
  readonly #unconditional: Filed<T>[] = [];

  constructor(compare: (a: T, b: T) => number) {
    this.#compare = compare;
  }

  add(item: T, selector: Selector): void {
    const filed = {
      item,
      rest: selector.conditions.length > 1 ? selector : undefined,
      anchor: this.#leastCrowded(selector.conditions),
    };
    this.#filed.set(item, filed);
    if (!filed.anchor) this.#insert(this.#unconditional, filed);
    for (const { probe, value } of filed.anchor?.choices ?? []) {
      const shelf = this.#shelves.get(probe.id) ?? { probe, slots: new Map<string, Slot<T>>() };
      this.#shelves.set(probe.id, shelf);
      const slot = shelf.slots.get(value);
      shelf.slots.set(value, slot ? this.#insert(listIn(slot), filed) : filed);
    }
  }

  delete(item: T): void {
    const filed = this.#filed.get(item);
    if (!filed) return;
    this.#filed.delete(item);
    if (!filed.anchor) this.#unconditional.splice(this.#unconditional.indexOf(filed), 1);
    for (const { probe, value } of filed.anchor?.choices ?? []) {
      const slots = this.#shelves.get(probe.id)?.slots;
      const list = listIn(slots?.get(value));
      list.splice(list.indexOf(filed), 1);
      if (list.length === 0) slots?.delete(value);
      if (slots?.size === 0) this.#shelves.delete(probe.id);
    }
  }

  best(machine: Machine): T | undefined {
    let best = this.#unconditional[0]?.item;
    for (const { probe, slots } of this.#shelves.values()) {
      const slot = slots.get(probe.read(machine));
      const found = slot && listIn(slot).find(({ rest }) => !rest || matches(rest, machine));
      if (found && (best === undefined || this.#compare(found.item, best) < 0)) best = found.item;
    }
    return best;
  }

  #leastCrowded(conditions: readonly Condition[]): Condition | undefined {
    const crowd = ({ choices }: Condition) =>
      choices.reduce((sum, { probe, value }) => sum + listIn(this.#shelves.get(probe.id)?.slots.get(value)).length, 0);
    return conditions.length < 2 ? conditions[0] : conditions.toSorted((a, b) => crowd(a) - crowd(b))[0];
  }

  #insert(list: Filed<T>[], filed: Filed<T>): Filed<T>[] {
    let [low, high] = [0, list.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#compare((list[middle] ?? filed).item, filed.item) <= 0) low = middle + 1;
      else high = middle;
    }
    list.splice(low, 0, filed);
    return list;
  }
}
