import { accessSync, constants, existsSync } from 'node:fs';
import { dirname } from 'node:path';
import type { DataFlags } from '../app/data-directory.js';
import { unusableAddresses } from '../app/dhcp-settings.js';
import { type CatalogFlags, checkHasGroups, inspect } from '../app/inspection.js';
import { statePathOf } from '../app/state-path.js';
import { describeOs } from '../assets/layout.js';
import type { AssetLibrary } from '../assets/library.js';
import { LOADERS, remedyFor } from '../assets/loaders.js';
import { demandOf } from '../boot/demand.js';
import { missingLoaders } from '../boot/loader-checks.js';
import { checkReferences } from '../boot/references.js';
import type { RendererOptions } from '../boot/renderer.js';
import { validateCatalog } from '../boot/validation.js';
import type { Catalog } from '../catalog/catalog.js';
import type { DhcpSettings } from '../dhcp/subnet.js';
import { fault, headline } from '../source/diagnostic.js';
import { readState } from '../store/state-files.js';
import { doubt, type Finding, findingOf, ok, type Topic } from './finding.js';

/** Those that plain firmware is offered. The others serve only the odd NIC. */
const ESSENTIAL_LOADERS = ['ipxe.efi', 'undionly.kpxe'];
const MOST_OF_A_TOPIC = 10;
const FETCH_HINT = 'The first machine would wait for it: run `firesteel assets fetch` now.';

/** `validate` only warns of a file that is missing, since it may run where the files are not. Here that is a fault. */
function checkCatalog(options: RendererOptions & { images: AssetLibrary }): Finding[] {
  const { catalog, images } = options;
  const allToCome: AssetLibrary = {
    ...images,
    presence: (path) => (images.presence(path) === 'present' ? 'present' : 'downloadable'),
    locateLoader: (name) => ({ ...images.locateLoader(name), presence: 'downloadable' }),
  };
  const inData = validateCatalog({ ...options, images: allToCome });
  const loaders = missingLoaders(catalog.allGroups(), demandOf(catalog, images), images);
  const told = new Set([...inData, ...loaders].map(headline));
  const assets = checkReferences(catalog, images).filter((diagnostic) => !told.has(headline(diagnostic)));
  return [
    ...inData.map((diagnostic) => findingOf('data', diagnostic)),
    ...loaders.map((diagnostic) => findingOf('loaders', diagnostic, 'fault')),
    ...assets.map((diagnostic) => findingOf('assets', diagnostic, 'fault')),
  ];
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
export function checkFiles(flags: CatalogFlags, dhcp: DhcpSettings | undefined): Promise<Finding[]> {
  return inspect(flags, (options) => {
    const { catalog, images } = options;
    const more = [...(dhcp ? unusableAddresses(catalog, dhcp) : []), ...checkHasGroups(flags, catalog)];
    const all = [
      ...checkCatalog(options),
      ...more.map((diagnostic) => findingOf('data', diagnostic)),
      ...checkIpxe(images),
      ...checkImages(catalog, images),
    ];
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
