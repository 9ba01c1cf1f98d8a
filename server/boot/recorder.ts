// Turns what the transports did into steps of a machine's timeline.
import type { Facts, Sightings } from '../inventory/sightings.js';
import { clipped, type Happening, MAX_DETAIL_LENGTH } from '../inventory/timeline.js';
import { architectureOf } from '../model/machine.js';
import type { Profile } from '../model/profile.js';
import { headline } from '../source/diagnostic.js';
import type { Answer } from './boot-service.js';
import { causeOf } from './denial-log.js';
import type { Resource } from './renderer.js';
import type { BootRequest } from './request.js';

export interface Offer extends Pick<Facts, 'uuid' | 'firmware' | 'architecture'> {
  mac: string;
  address: string | undefined;
  /** What was offered, or why nothing was. */
  detail: string;
  isMade: boolean;
}

export interface Recorder {
  offered(offer: Offer): void;
  /** A loader or an asset went to this address, or with `failure` did not. */
  sent(kind: 'loader' | 'asset', address: string, path: string, failure?: string): void;
  answered(resource: Resource, request: BootRequest, answer: Answer): void;
}

const STEPS: Partial<Record<Resource, Happening['step']>> = { ipxe: 'script', grub: 'script', ignition: 'ignition' };
const FIRMWARE: Record<string, Facts['firmware']> = { efi: 'uefi', pcbios: 'bios' };

/** One string for all of a profile's machines, which a repeat then compares at no cost. */
const systems = new WeakMap<Profile, string>();

function bootedBy(profile: Profile): string | undefined {
  const { os, install, kernel } = profile;
  if (!os) return kernel?.url;
  if (!systems.has(profile))
    systems.set(profile, `${os.name} ${os.channel} ${os.version}${install ? ', to install it' : ''}`);
  return systems.get(profile);
}

function detailOf(step: Happening['step'], { stage }: BootRequest, answer: Answer): string | undefined {
  if (answer.outcome !== 'served') {
    const cause = causeOf(answer);
    return cause && clipped(headline({ ...cause, severity: 'error' }), MAX_DETAIL_LENGTH);
  }
  if (answer.localBoot) return answer.localBoot.reason;
  if (step === 'script') return bootedBy(answer.profile);
  return stage === 'install' ? "the installer's config" : answer.profile.configs.ignition?.name;
}

function factsIn(request: BootRequest): Facts {
  const { labels, vendorHex = '', platform = '' } = request;
  return {
    uuid: labels.get('uuid')?.toLowerCase(),
    serial: labels.get('serial'),
    architecture: labels.has('arch') ? architectureOf(request) : undefined,
    vendor: Buffer.from(vendorHex, 'hex').toString(),
    firmware: Object.hasOwn(FIRMWARE, platform) ? FIRMWARE[platform] : undefined,
  };
}

export function createRecorder(sightings: Sightings, macOf: (address: string) => string | undefined): Recorder {
  return {
    offered({ mac, address, detail, isMade, uuid, ...facts }) {
      sightings.step(mac, address, { step: 'offer', outcome: isMade ? 'ok' : 'absent', detail });
      // DHCP leaves the UUID's byte order in doubt, and a loader does not.
      sightings.learn(mac, { ...facts, uuid: sightings.get(mac)?.facts.uuid ?? uuid });
    },

    sent(kind, address, path, failure) {
      const mac = macOf(address);
      const last = mac && sightings.get(mac)?.steps.at(-1)?.step;
      // What a running system downloads is no part of its boot.
      if (kind === 'asset' && last !== 'script' && last !== 'kernel') return;
      const detail = clipped(failure ? `${path}: ${failure}` : path, MAX_DETAIL_LENGTH);
      const outcome = failure ? 'failed' : 'ok';
      sightings.step(mac, address, { step: kind === 'asset' ? 'kernel' : kind, outcome, detail });
    },

    answered(resource, request, answer) {
      const step = STEPS[resource];
      if (!step) return;
      const { labels, address, rawQuery } = request;
      const mac = labels.get('mac');
      const { group, profile } = answer;
      sightings.step(mac, address, {
        step,
        outcome: answer.outcome !== 'served' ? answer.outcome : answer.localBoot ? 'local' : 'ok',
        detail: detailOf(step, request, answer),
        group: group?.id,
        profile: profile?.id,
        selector: group?.selector,
      });
      if (!mac || step !== 'script' || sightings.hasHeard(mac, rawQuery)) return;
      sightings.heard(mac, rawQuery, labels);
      sightings.learn(mac, factsIn(request));
    },
  };
}
