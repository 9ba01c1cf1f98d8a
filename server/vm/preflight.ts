import { unescape as percentDecode } from 'node:querystring';
import type { Answer, BootService } from '../boot/boot-service.js';
import { rivalsOf } from '../boot/explanation.js';
import { type BootRequest, HEX_LABELS, queryOf, readQuery } from '../boot/request.js';
import type { Catalog } from '../catalog/catalog.js';
import { fromDataUrl } from '../ignition-config/url.js';
import { parseBootImage } from '../model/boot-words.js';
import { type Group, parseGroup } from '../model/group.js';
import type { Machine } from '../model/machine.js';
import type { Profile } from '../model/profile.js';
import { type Diagnostic, error, Fault, fault, warning } from '../source/diagnostic.js';
import { SourceFile } from '../source/source-file.js';
import { LOOPBACK } from './stage.js';

const CONFIGS = ['ignition', 'generic', 'cloud'] as const;

/** What the guest will ask the private server for, as far as its script tells. */
export interface Rehearsal {
  group: Group;
  profile: Profile;
  /** Paths under the assets folder. */
  assets: string[];
  /** Undefined if no kernel argument leads to it. */
  ignition: string | undefined;
  warnings: Diagnostic[];
}

function noMatch(catalog: Catalog, machine: Machine): Fault {
  const nearest = rivalsOf(catalog, machine, undefined).map(({ group, reason }) => ` Group ${group.id} ${reason}.`);
  const hint = `Add a group for it under groups/, or pass --profile NAME.${nearest.slice(0, 2).join('')}`;
  return fault(undefined, `no group matches ${machine.labels.get('mac')}`, hint);
}

/** Throws a Fault unless the user's own files give the machine a profile. */
export function checkChoice(catalog: Catalog, machine: Machine, profile: string | undefined): Diagnostic[] {
  const unreadable = catalog.unreadableGroups();
  if (profile === undefined) {
    if (unreadable.length > 0) throw new Fault(unreadable);
    const group = catalog.groups.best(machine);
    if (!group) throw noMatch(catalog, machine);
    if (group.fault) throw group.fault;
    catalog.profiles.of(group);
    return [];
  }
  const asked = parseGroup(new SourceFile('--profile', JSON.stringify({ profile })));
  catalog.profiles.of({ ...asked, locate: () => ({ file: '--profile' }) });
  return unreadable.map((diagnostic) => ({ ...diagnostic, severity: 'warning' }));
}

function served(answer: Answer): Extract<Answer, { outcome: 'served'; group: Group }> {
  if (answer.outcome === 'served' && !answer.localBoot) return answer;
  if (answer.outcome === 'served') throw fault(undefined, answer.localBoot.reason);
  throw new Fault(answer.diagnostics.map((diagnostic) => ({ ...diagnostic, severity: 'error' })));
}

/** A URL's query once iPXE has filled in its variables. */
function querySent(query: string, machine: Machine): string {
  const pairs = Array.from(new URLSearchParams(query), ([key, value]): [string, string] => {
    const label = HEX_LABELS.get(key) ?? key;
    return value.includes('${') ? [label, machine.labels.get(label) ?? 'unknown'] : [key, value];
  });
  return String(new URLSearchParams(pairs));
}

/** Asks for the machine's script, and for each config that the script names. Throws a Fault. */
export function rehearse(boot: BootService, machine: Machine, origin: string): Rehearsal {
  const requestWith = (labels: Machine['labels']): BootRequest => ({
    labels,
    address: LOOPBACK,
    rawQuery: queryOf(labels),
    origin: () => origin,
  });
  const { group, profile, body } = served(boot.answer('ipxe', requestWith(machine.labels)));
  const script = String(body);
  const images = Array.from(script.matchAll(/^(?:kernel|initrd) (.*)/gm), ([, line = '']) => parseBootImage(line).url);
  const named = script.split(`${origin}/`).slice(1);
  const urls = [...images.map((url) => url.replace(/^\//, '')), ...named.map((rest) => rest.replace(/[\s"].*/s, ''))];

  const assets = urls
    .flatMap((url) => /^assets\/([^?$]+)(?:\?|$)/.exec(url)?.[1] ?? [])
    .map((path) => percentDecode(path));
  const rehearsal: Rehearsal = { group, profile, assets: [...new Set(assets)], ignition: undefined, warnings: [] };
  for (const resource of CONFIGS) {
    const url = urls.find((url) => url === resource || url.startsWith(`${resource}?`));
    const { labels, stage } = readQuery(
      url === undefined ? queryOf(machine.labels) : querySent(url.slice(resource.length + 1), machine),
    );
    const answer = boot.answer(resource, { ...requestWith(labels), stage });
    if (url === undefined) {
      // The OS may ask for it later, with labels that cannot be known here.
      const doubts = answer.outcome === 'held' ? answer.diagnostics : [];
      rehearsal.warnings.push(...doubts.map((doubt): Diagnostic => ({ ...doubt, severity: 'warning' })));
    } else if (!answer.group && answer.outcome === 'absent') {
      const hint = `Have the URL send each label that ${group.file} selects on, or use "os".`;
      throw fault(profile.locate(['boot', 'args']), `no group matches the labels in the URL of /${resource}`, hint);
    } else {
      const config = served(answer);
      if (resource === 'ignition') rehearsal.ignition = String(config.body);
    }
  }
  return rehearsal;
}

/** Throws a Fault that lists the assets which are not there and cannot be downloaded. */
export function checkAssets({ assets, profile }: Rehearsal, isMissing: (path: string) => boolean): void {
  const missing = assets.filter(isMissing);
  if (missing.length === 0) return;
  const at = profile.locate(['boot']);
  throw new Fault(
    missing.map((path) => error(at, `assets/${path} is missing`, 'Put the file there, or correct the path.')),
  );
}

/** Templates are served as they are, so a URL that is written in one still leads where it did. */
export function leftoverOrigins({ ignition = '', profile }: Rehearsal, real: ReadonlySet<string>): Diagnostic[] {
  const text = ignition.replace(/(?<=")data:[^"]*/g, (url) => String(fromDataUrl(url)));
  return Array.from(real)
    .filter((origin) => text.includes(`${origin}/`))
    .map((origin) =>
      warning(
        profile.locate(['ignition_id']),
        `the Ignition config names ${origin}, so the machine may reach the real server`,
        "Move the URL to the group's or the profile's metadata, where it is redirected.",
      ),
    );
}
