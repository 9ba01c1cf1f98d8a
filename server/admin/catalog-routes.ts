import { labelsOf } from '../boot/request.js';
import type { EntryEditor } from '../catalog/editor.js';
import type { Folder } from '../catalog/folder.js';
import type { Group } from '../model/group.js';
import type { Profile } from '../model/profile.js';
import { attempt, Fault } from '../source/diagnostic.js';
import {
  catalogStatusSchema,
  explainRequestSchema,
  explanationSchema,
  groupListSchema,
  type ProfileList,
  profileListSchema,
} from './catalog-schemas.js';
import type { StatusReader } from './catalog-status.js';
import { checkGroupText, checkProfileText } from './draft-check.js';
import { entryRoutes } from './entry-routes.js';
import { explanationOf, madeUpRequest } from './explain.js';
import { type Route, route } from './route.js';
import type { AdminServices } from './services.js';

/** Files that do not parse are listed too, so that they can be mended. */
function listing<T, Fields>(folder: Folder<T>, entries: EntryEditor, fieldsOf: (value: T | undefined) => Fields) {
  return Array.from(folder.loaded, ([name, { value, fault }]) => ({
    id: entries.idOf(name),
    file: `${folder.name}/${name}`,
    broken: fault !== undefined,
    ...fieldsOf(value),
  })).sort((a, b) => (a.file < b.file ? -1 : 1));
}

function profileList({ catalog, editor }: AdminServices): ProfileList {
  const users = new Map<Profile | undefined, number>();
  const byName = new Map<string, Group[]>();
  for (const group of catalog.allGroups()) byName.get(group.profile)?.push(group) ?? byName.set(group.profile, [group]);
  for (const [first, ...others] of byName.values()) {
    const profile = first && attempt(() => catalog.profiles.of(first));
    if (!(profile instanceof Fault)) users.set(profile, (users.get(profile) ?? 0) + 1 + others.length);
  }
  const profiles = listing(catalog.profileFiles, editor.profiles, (profile) => ({
    os: profile?.os && [profile.os.name, profile.os.channel, profile.os.version].join(' '),
    installs: profile?.install !== undefined,
    groups: users.get(profile) ?? 0,
  }));
  return { profiles };
}

export function catalogRoutes(services: AdminServices, status: StatusReader): Route[] {
  const { catalog, editor, boot, bootOrigin, log } = services;
  return [
    route({
      name: 'listGroups',
      method: 'get',
      path: '/groups',
      summary: 'The files of groups/',
      result: groupListSchema,
      handle: () => ({
        groups: listing(catalog.groupFiles, editor.groups, (group) => ({
          profile: group?.profile,
          selector: group?.selector.text,
        })),
      }),
    }),
    ...entryRoutes({ kind: 'Group', entries: editor.groups, check: (text) => checkGroupText(text, services), log }),
    route({
      name: 'listProfiles',
      method: 'get',
      path: '/profiles',
      summary: 'The files of profiles/',
      result: profileListSchema,
      handle: () => profileList(services),
    }),
    ...entryRoutes({
      kind: 'Profile',
      entries: editor.profiles,
      check: (text) => checkProfileText(text, services),
      log,
    }),
    route({
      name: 'getCatalog',
      method: 'get',
      path: '/catalog',
      summary: 'What is wrong in the data directory',
      result: catalogStatusSchema,
      handle: () => status('person'),
    }),
    route({
      name: 'explain',
      method: 'post',
      path: '/explain',
      summary: 'What a machine that sent these labels would get, and why',
      body: explainRequestSchema,
      result: explanationSchema,
      handle({ body: { mac, address = '127.0.0.1', ...body } }) {
        const labels = labelsOf([['mac', mac], ...Object.entries(body.labels ?? {})]);
        return explanationOf(catalog, boot, madeUpRequest(labels, address, bootOrigin));
      },
    }),
  ];
}
