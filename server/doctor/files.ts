import { accessSync, constants, existsSync } from 'node:fs';
import { dirname } from 'node:path';
import type { DataFlags } from '../app/data-directory.js';
import { unusableAddresses } from '../app/dhcp-settings.js';
import { inspect } from '../app/inspection.js';
import { statePathOf } from '../app/state-path.js';
import { describeOs } from '../assets/layout.js';
import type { AssetLibrary } from '../assets/library.js';
import { LOADERS, remedyFor } from '../assets/loaders.js';
import { demandOf } from '../boot/demand.js';
import { validateCatalog } from '../boot/validation.js';
import type { Catalog } from '../catalog/catalog.js';
import type { DhcpSettings } from '../dhcp/subnet.js';
import { type Diagnostic, fault, warning } from '../source/diagnostic.js';
import { readState } from '../store/state-files.js';
import { doubt, type Finding, findingOf, ok, type Topic } from './finding.js';

/** Those that plain firmware is offered. The others serve only the odd NIC. */
const ESSENTIAL_LOADERS = ['ipxe.efi', 'undionly.kpxe'];
const MOST_OF_A_TOPIC = 10;
const FETCH_HINT = 'The first machine would wait for it: run `firesteel assets fetch` now.';

/** `validate` only warns of a file that is missing, since it may run where the files are not. */
function fromValidation(diagnostic: Diagnostic): Finding {
  if (/^assets\/.* is missing$/.test(diagnostic.message)) return findingOf('assets', diagnostic, 'fault');
  if (/^the loader .* is missing$/.test(diagnostic.message)) return findingOf('loaders', diagnostic, 'fault');
  return findingOf('data', diagnostic);
}

function checkIpxe(assets: AssetLibrary): Finding[] {
  return LOADERS.ipxe.x86_64.flatMap((name): Finding | [] => {
    const { presence } = assets.locateLoader(name);
    if (presence === 'present') return [];
    if (presence === 'downloadable') return doubt('loaders', `the loader ${name} is not downloaded yet`, FETCH_HINT);
    const status = ESSENTIAL_LOADERS.includes(name) ? 'fault' : 'warning';
    return { topic: 'loaders', status, message: `the loader ${name} is missing`, hint: remedyFor(name) };
  });
}

function checkImages(catalog: Catalog, assets: AssetLibrary): Finding[] {
  const demand = demandOf(catalog, assets);
  return catalog.systems().flatMap((os) =>
    demand
      .ofSystem(os)
      .filter((arch) => Object.values(assets.image(os, arch)).some((path) => assets.presence(path) === 'downloadable'))
      .map((arch) => doubt('assets', `${describeOs(os, arch)} is not downloaded yet`, FETCH_HINT)),
  );
}

/** The findings of one topic, the faults first, or the word that all is well. */
function summary(all: Finding[], topic: Topic, well: string): Finding[] {
  const isFault = ({ status }: Finding) => Number(status === 'fault');
  const findings = all.filter((finding) => finding.topic === topic).sort((a, b) => isFault(b) - isFault(a));
  if (findings.length === 0) return [ok(topic, well)];
  const more = findings.splice(MOST_OF_A_TOPIC).length;
  return more ? [...findings, doubt(topic, `and ${more} more`, '`firesteel validate` lists them all.')] : findings;
}

/** The data directory, loaders and assets. Throws a Fault. */
export function checkFiles(flags: DataFlags, dhcp: DhcpSettings | undefined): Promise<Finding[]> {
  return inspect(flags, (options) => {
    const { catalog, images } = options;
    const diagnostics = [...validateCatalog(options), ...(dhcp ? unusableAddresses(catalog, dhcp) : [])];
    if (catalog.groupFiles.loaded.size === 0) {
      diagnostics.push(warning({ file: flags.dataPath }, 'there are no groups', 'Is --data-path right?'));
    }
    const all = [...diagnostics.map(fromValidation), ...checkIpxe(images), ...checkImages(catalog, images)];
    return [
      ...summary(all, 'data', 'every group renders'),
      ...summary(all, 'loaders', 'every loader that the groups need is there'),
      ...summary(all, 'assets', 'every asset that the profiles name is there'),
    ];
  });
}

/** Throws a Fault. */
export async function checkState(flags: DataFlags, holdsLeases: boolean): Promise<Finding[]> {
  const folder = statePathOf(flags);
  let nearest = folder;
  while (!existsSync(nearest)) nearest = dirname(nearest);
  try {
    accessSync(nearest, constants.W_OK);
  } catch {
    const hint = 'Choose another folder with --state-path.';
    if (holdsLeases) throw fault({ file: nearest }, 'this user cannot keep leases here', hint);
    return [doubt('state', `this user cannot write ${nearest}, so no install starts and there is no admin API`, hint)];
  }
  await readState(folder);
  return [ok('state', `state can be kept in ${folder}`)];
}
