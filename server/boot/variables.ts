import type { Group } from '../model/group.js';
import type { Profile } from '../model/profile.js';
import { acceptedChoice, type Condition } from '../model/selector.js';
import { isMap, RequestText, type Variables } from '../template/template.js';
import { type BootRequest, inertQuery } from './request.js';

/** Objects are merged key by key; anything else is replaced. */
function overlay(defaults: Variables, own: Variables): Variables {
  const merged = Object.entries(own).map(([key, value]) => {
    const under = Object.hasOwn(defaults, key) ? defaults[key] : undefined;
    return [key, isMap(under) && isMap(value) ? overlay(under, value) : value];
  });
  return { ...defaults, ...Object.fromEntries(merged) };
}

/** Of a list, the value that matched; of a MAC prefix, the machine's own address. */
function selectedValue(condition: Condition, request: BootRequest): string {
  if (condition.key === 'mac') return request.labels.get('mac') ?? '';
  return acceptedChoice(condition, request)?.text ?? '';
}

/** What templates see. `onRequestRead` is called if they read anything that two machines of the group may not share. */
export function variablesFor(
  group: Group,
  profile: Profile,
  request: BootRequest,
  onRequestRead?: () => void,
): Variables {
  const variables = overlay(profile.metadata, group.metadata);
  const perRequest = (name: string, compute: () => Variables[string]) => {
    let value: Variables[string] | undefined;
    const get = () => {
      onRequestRead?.();
      value ??= compute();
      return value;
    };
    Object.defineProperty(variables, name, { get, enumerable: true, configurable: true });
  };
  for (const condition of group.selector.conditions) {
    const name = condition.key.toLowerCase();
    const [only, another] = condition.choices;
    if (only && !another && (only.exact || name === 'cidr')) variables[name] = only.text;
    else perRequest(name, () => selectedValue(condition, request));
  }
  perRequest('request', () => ({
    query: Object.fromEntries(Array.from(request.labels, ([key, value]) => [key, new RequestText(value)])),
    raw_query: new RequestText(inertQuery(request.rawQuery)),
  }));
  return variables;
}
