import type { Group } from '../model/group.js';
import { INVENTORY_PREFIX, type Machine } from '../model/machine.js';
import type { Profile } from '../model/profile.js';
import { acceptedChoice, type Condition } from '../model/selector.js';
import { isMap, RequestText, type Variables } from '../template/template.js';
import { type BootRequest, inertQuery } from './request.js';

/** One machine's request, and the group and profile that it won. */
export interface Subject {
  group: Group;
  profile: Profile;
  request: BootRequest;
  /** The machine as the group's selector saw it. */
  selected: Machine;
  /** `machine.*` for templates. */
  machine(): Variables;
}

/** Objects are merged key by key; anything else is replaced. */
function overlay(defaults: Variables, own: Variables): Variables {
  const merged = Object.entries(own).map(([key, value]) => {
    const under = Object.hasOwn(defaults, key) ? defaults[key] : undefined;
    return [key, isMap(under) && isMap(value) ? overlay(under, value) : value];
  });
  return { ...defaults, ...Object.fromEntries(merged) };
}

/** Of a list, the value that matched; of a MAC prefix, the machine's own address. */
function selectedValue(condition: Condition, machine: Machine): string {
  if (condition.key === 'mac') return machine.labels.get('mac') ?? '';
  return acceptedChoice(condition, machine)?.text ?? '';
}

/** What templates see. `onRead` is told if they read anything that two machines of the group may not share. */
export function variablesFor(subject: Subject, onRead?: (what: 'request' | 'machine') => void): Variables {
  const { group, profile, request, selected } = subject;
  const variables = overlay(profile.metadata, group.metadata);
  const perRequest = (name: string, compute: () => Variables[string], what: 'request' | 'machine' = 'request') => {
    let value: Variables[string] | undefined;
    const get = () => {
      onRead?.(what);
      value ??= compute();
      return value;
    };
    Object.defineProperty(variables, name, { get, enumerable: true, configurable: true });
  };
  for (const condition of group.selector.conditions) {
    const name = condition.key.toLowerCase();
    if (name.startsWith(INVENTORY_PREFIX)) continue;
    const [only, another] = condition.choices;
    if (only && !another && (only.exact || name === 'cidr')) variables[name] = only.text;
    // An operator's label can change which value of a list matches, with no change to the request.
    else perRequest(name, () => selectedValue(condition, selected), 'machine');
  }
  perRequest('request', () => ({
    query: Object.fromEntries(Array.from(request.labels, ([key, value]) => [key, new RequestText(value)])),
    raw_query: new RequestText(inertQuery(request.rawQuery)),
  }));
  // Metadata of that name came first. And it is not listed, so that /metadata and a loop over all stay as in matchbox.
  if (!Object.hasOwn(variables, 'machine')) {
    perRequest('machine', subject.machine, 'machine');
    Object.defineProperty(variables, 'machine', { enumerable: false });
  }
  return variables;
}
