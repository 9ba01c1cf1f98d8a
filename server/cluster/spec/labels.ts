// Labels and taints, by Kubernetes' rules and the kubelet's.
import { isDomainName } from '../../dhcp/addresses.js';
import { didYouMean } from '../../source/suggest.js';
import { TAINT_EFFECTS, type Taint } from '../cluster.js';
import type { Place } from './place.js';
import type { NodeFields } from './schema.js';

const WORD = /^[a-z0-9](?:[\w.-]{0,61}[a-z0-9])?$/i;
const WORD_RULE = 'up to 63 letters, digits and _ . - with a letter or digit at each end';
const TAINT_FIELDS = ['key', 'value', 'effect'];

/** What a kubelet may say of itself under kubernetes.io and k8s.io, which NodeRestriction guards. */
const RESERVED = /(?:^|\.)(?:kubernetes|k8s)\.io\//;
const KUBELETS_OWN = [
  /(?:^|\.)(?:kubelet|node)\.kubernetes\.io\//,
  /^kubernetes\.io\/(?:hostname|arch|os)$/,
  /^beta\.kubernetes\.io\/(?:arch|os|instance-type)$/,
  /^(?:topology|failure-domain\.beta)\.kubernetes\.io\/(?:zone|region)$/,
];

function checkKey(key: string, what: string, place: Place): void {
  const [name = '', prefix, more] = key.split('/').reverse();
  const prefixFits = prefix === undefined || (isDomainName(prefix) && prefix === prefix.toLowerCase());
  if (WORD.test(name) && prefixFits && more === undefined) return;
  place.refuse(`"${key}" cannot be a ${what}'s key`, `Write ${WORD_RULE}, after a lower-case "domain/" if you wish.`);
}

export function checkValue(value: string, what: string, place: Place): void {
  if (value !== '' && !WORD.test(value)) place.refuse(`"${value}" cannot be ${what}`, `Write ${WORD_RULE}.`);
}

export function labelsOf(written: NodeFields['labels'], place: Place): Record<string, string> {
  const labels = Object.entries(written ?? {}).map(([key, value]): [string, string] => {
    const here = place.at(key);
    checkKey(key, 'label', here);
    // 1.10 would become 1.1.
    if (typeof value === 'number' && !Number.isInteger(value))
      here.refuse("a label's value is text", 'Put it in quotes.');
    checkValue(String(value), "a label's value", here);
    if (RESERVED.test(key) && !KUBELETS_OWN.some((allowed) => allowed.test(key))) {
      here.refuse(
        `a kubelet refuses to start with the label "${key}"`,
        `Write "node.kubernetes.io/${key.replace(/.*\//, '')}" or use a domain of your own; or set it later with kubectl label.`,
      );
    }
    return [key, String(value)];
  });
  return Object.fromEntries(labels);
}

type WrittenTaint = NonNullable<NodeFields['taints']>[number];

function partsOf(written: WrittenTaint, place: Place): (string | undefined)[] {
  if (typeof written === 'string') return /^([^=:]*)(?:=([^:]*))?:([^:]*)$/.exec(written.trim())?.slice(1) ?? [];
  for (const name of Object.keys(written).filter((each) => !TAINT_FIELDS.includes(each))) {
    const hint = didYouMean(name, TAINT_FIELDS) ?? 'A taint has a key, a value and an effect.';
    place.at(name).refuse(`unknown field "${name}"`, hint);
  }
  return [written.key, String(written.value ?? ''), written.effect];
}

function taintOf(written: WrittenTaint, place: Place): Taint | undefined {
  const [key, value, typed] = partsOf(written, place);
  if (!key || !typed) {
    const hint = 'Write "key[=value]:effect", such as "gpu=yes:NoSchedule", or { "key": …, "effect": … }.';
    return place.refuse('a taint needs a key and an effect', hint);
  }
  checkKey(key, 'taint', place);
  checkValue(value ?? '', "a taint's value", place);
  const effect = TAINT_EFFECTS.find((known) => known === typed);
  if (effect) return value ? { key, value, effect } : { key, effect };
  const hint = didYouMean(typed, TAINT_EFFECTS) ?? `The effects are ${TAINT_EFFECTS.join(', ')}.`;
  return place.refuse(`"${typed}" is not a taint's effect`, hint);
}

/** `usual` holds the taints that the node has in any case. */
export function taintsOf(written: NodeFields['taints'], usual: readonly Taint[], place: Place): Taint[] {
  const taints = new Map<string, Taint>();
  const idOf = ({ key, effect }: Taint) => `${key}:${effect}`;
  for (const [index, each] of (written ?? []).entries()) {
    const taint = taintOf(each, place.at(index));
    if (!taint) continue;
    if (taints.has(idOf(taint)))
      place.at(index).refuse(`the taint "${idOf(taint)}" is given twice`, 'Keep one of them.');
    taints.set(idOf(taint), taint);
  }
  return [...usual.filter((taint) => !taints.has(idOf(taint))), ...taints.values()];
}
