import { existsSync, readdirSync } from 'node:fs';
import type { AssetLibrary } from '../assets/library.js';
import type { Catalog } from '../catalog/catalog.js';
import type { Folder } from '../catalog/folder.js';
import { CONFIG_FOLDERS, type Profile } from '../model/profile.js';
import { attempt, type Diagnostic, Fault, headline, isError, warning } from '../source/diagnostic.js';
import { assetNamedBy } from './boot-plan.js';
import { profileOf } from './boot-service.js';
import { type Demand, demandOf } from './demand.js';
import { missingLoaders } from './loader-checks.js';

export type AssetIndex = Pick<AssetLibrary, 'image' | 'presence' | 'pinned' | 'locateLoader'>;

export function diagnosticsFrom(work: () => unknown): readonly Diagnostic[] {
  const result = attempt(work);
  return result instanceof Fault ? result.diagnostics : [];
}

/** Errors first, each thing once. */
export function tidy(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  const distinct = new Map(diagnostics.map((diagnostic) => [headline(diagnostic), diagnostic]));
  return [...distinct.values()].sort((a, b) => Number(isError(b)) - Number(isError(a)));
}

function missingAssets(
  { os, kernel, initrds, locate }: Profile,
  assets: AssetIndex,
  demand: Demand,
  isMissing: (path: string) => boolean,
): Diagnostic[] {
  const ofSystem = os ? demand.ofSystem(os).flatMap((arch) => Object.values(assets.image(os, arch))) : [];
  const images = [
    ...(kernel ? [{ url: kernel.url, field: ['boot', 'kernel'] }] : []),
    ...initrds.map(({ url }, index) => ({ url, field: ['boot', 'initrd', index] })),
    ...ofSystem.map((path) => ({ url: `/assets/${path}`, field: ['os'] })),
  ];
  return images.flatMap(({ url, field }) => {
    const path = assetNamedBy(url);
    if (path === undefined || !isMissing(path)) return [];
    const fetchable = field[0] === 'os' && os?.name !== 'container-linux';
    const hint = fetchable
      ? 'Run `firesteel assets fetch` where it can be downloaded.'
      : 'Put the file there, or correct the path.';
    return warning(locate(field), `assets/${path} is missing`, hint);
  });
}

/** Someone who sorts groups into folders by rack would otherwise find those machines in the catch-all. */
function unreadSubfolders({ name, path }: Folder<unknown>): Diagnostic[] {
  const entries = existsSync(path) ? readdirSync(path, { withFileTypes: true }) : [];
  return entries
    .filter((entry) => entry.isDirectory() && !entry.name.startsWith('.'))
    .map((entry) =>
      warning({ file: `${name}/${entry.name}` }, 'files in a subfolder are not read', `Move them up to ${name}/.`),
    );
}

/** What is wrong in each file, and each profile, template, asset or loader that is named and not there. Nothing is rendered. */
export function checkReferences(catalog: Catalog, assets: AssetIndex): Diagnostic[] {
  const [groups, profiles] = [catalog.allGroups(), catalog.allProfiles()];
  const demand = demandOf(catalog, assets);
  const known = new Map<string, boolean>();
  const isMissing = (path: string) =>
    known.get(path) ?? known.set(path, assets.presence(path) === 'missing').get(path) === true;
  return tidy([
    ...catalog.diagnostics(),
    ...[catalog.groupFiles, catalog.profileFiles].filter(({ fault }) => !fault).flatMap(unreadSubfolders),
    ...groups.flatMap((group) => diagnosticsFrom(() => profileOf(catalog, group))),
    ...[...profiles, ...groups].flatMap(({ snippets }) =>
      snippets.flatMap((snippet) => diagnosticsFrom(() => catalog.template('ignition', snippet))),
    ),
    ...profiles.flatMap((profile) => [
      ...CONFIG_FOLDERS.flatMap((folder) => {
        const reference = profile.configs[folder];
        return reference ? diagnosticsFrom(() => catalog.template(folder, reference)) : [];
      }),
      ...missingAssets(profile, assets, demand, isMissing),
    ]),
    ...missingLoaders(groups, demand, assets),
  ]);
}
