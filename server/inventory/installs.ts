// What an installer may change. It speaks on the public port, so none of this arms, names or labels a machine.
import { createHash } from 'node:crypto';
import { fault } from '../source/diagnostic.js';
import type { Change } from '../store/store.js';
import { refusal } from './errors.js';
import { type InstallRecord, type MachineRecord, putMachine } from './records.js';
import { MAX_MACS } from './schemas.js';
import { clipped, MAX_DETAIL_LENGTH } from './timeline.js';
import type { Sources } from './view.js';

/** Installers that may begin and never report, as when one crashes, before the install counts as failed. */
const MAX_TRIES = 3;
/** Of machines that no operator has touched and no group names. These are never pushed out, so they are refused. */
const MAX_UNTOUCHED = 25_000;

export interface InstallPlan {
  profile: string;
  disk: string;
}

export interface InstallOutcome {
  state: 'installed' | 'failed';
  /** Why it failed, or what is amiss though it did not. */
  reason: string | undefined;
  /** The machine's NICs. */
  macs?: readonly string[];
}

const hashOf = (token: string) => createHash('sha256').update(token).digest('hex');

export const holdsToken = (record: MachineRecord | undefined, token: string): boolean =>
  record?.install?.run?.tokenHash === hashOf(token);

/** Uses up the machine's arming, if it has one. An installer that missed the answer may ask again. */
export function begin({ records, groups }: Sources, mac: string, token: string, plan: InstallPlan): Change[] {
  const stored = records.byMac.get(mac)?.record;
  if (holdsToken(stored, token)) return [];
  if (!stored && records.untouched >= MAX_UNTOUCHED && !groups.names('mac', mac)) {
    const hint = 'Enroll this machine or name it in a group, or forget the machines that are not real.';
    throw fault(undefined, `${MAX_UNTOUCHED} machines that no operator has touched hold install state`, hint);
  }
  const record = stored ?? { macs: [mac], touched: false };
  const mayWipe = record.armedAt !== undefined;
  const tries = mayWipe ? 1 : (record.install?.run?.tries ?? 0) + 1;
  const base = { ...plan, at: new Date().toISOString() };
  const install: InstallRecord =
    tries > MAX_TRIES
      ? { ...base, state: 'failed', reason: `${MAX_TRIES} installers began, and none reported` }
      : { ...base, state: 'installing', run: { tokenHash: hashOf(token), tries, mayWipe } };
  return [putMachine({ ...record, armedAt: undefined, install })];
}

/**
 * The installed system must be left alone whichever of its NICs boots, so those join the machine. A MAC that has a
 * record or a group of its own stays apart, as does one that was seen with another UUID or serial number.
 */
function withNics({ records, groups, sightings }: Sources, macs: string[], asker: string, nics: readonly string[]) {
  const own = sightings.get(asker)?.facts;
  const isAnothers = (mac: string) =>
    (['uuid', 'serial'] as const).some((key) => {
      const theirs = sightings.get(mac)?.facts[key];
      return theirs && theirs !== own?.[key];
    });
  const isNamedApart = (mac: string) =>
    groups.naming('mac', mac).some((group) => !groups.naming('mac', asker).includes(group));
  const free = nics.filter((mac) => !records.byMac.has(mac) && !isNamedApart(mac) && !isAnothers(mac));
  return [...new Set([...macs, ...free])].slice(0, MAX_MACS);
}

/** Throws an InventoryError unless the token is that of the install under way. */
export function finish(sources: Sources, mac: string, token: string, outcome: InstallOutcome): Change[] {
  const record = sources.records.byMac.get(mac)?.record;
  if (!record?.install || !holdsToken(record, token)) {
    throw refusal('conflict', 'the token is not that of an install that is under way');
  }
  const { profile, disk } = record.install;
  const reason = outcome.reason && clipped(outcome.reason, MAX_DETAIL_LENGTH);
  const install = { profile, disk, state: outcome.state, at: new Date().toISOString(), reason };
  return [putMachine({ ...record, macs: withNics(sources, record.macs, mac, outcome.macs ?? []), install })];
}
