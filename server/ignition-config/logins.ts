import type { Location } from '../source/diagnostic.js';
import type { BuiltConfig } from './built.js';
import { mergeRecords } from './merge.js';
import { lostToReplacement } from './merge-configs.js';
import { changed, generated, listOf, locate, type Picked, picks } from './origin.js';
import { config as schema } from './schema.js';
import type { Config, User } from './types.js';
import { isSpec2 } from './versions.js';

const LOGIN_USER = 'core';
const KEY_FILE = /\/authorized_keys2?$|\/authorized_keys\.d\/./;

/**
 * Spec 2 has no merging by name, and where a user is listed twice the later entry's keys overwrite the earlier's.
 * So the last entry is given them all.
 */
function addToSpec2(config: Config, keys: readonly string[]): Config {
  const { passwd = {} } = config;
  const users = picks(passwd.users);
  const entries = users.filter(([user]) => user.name === LOGIN_USER);
  const all = new Map<string, Picked<string>>();
  for (const pick of [...entries.flatMap(([user]) => picks(user.sshAuthorizedKeys)), ...picks(keys)]) {
    if (!all.has(pick[0])) all.set(pick[0], pick);
  }
  const [last = { name: LOGIN_USER }, list = {}, index = users.length] = entries.at(-1) ?? [];
  users[Number(index)] = [changed<User>(last, { sshAuthorizedKeys: listOf([...all.values()]) }), list, index];
  return changed(config, { passwd: changed(passwd, { users: listOf(users) }) });
}

/** Adds keys for the user core: the config's own come first, and each key is there once. */
export function withSshKeys(built: BuiltConfig, keys: readonly string[]): BuiltConfig {
  if (!keys.length) return built;
  const addition = { passwd: { users: [{ name: LOGIN_USER, sshAuthorizedKeys: [...new Set(keys)] }] } };
  // No rule is about keys but that they differ, so the result needs no new check.
  const config = isSpec2(built.version)
    ? addToSpec2(built.config as Config, keys)
    : mergeRecords(built.config, generated(addition, {}), schema);
  const warnings = Object.freeze([...built.warnings, ...lostToReplacement(built.config, 'the SSH keys')]);
  return Object.freeze({ ...built, config, warnings });
}

/** Whether the config may let somebody in. One that fetches another config gets the benefit of the doubt. */
export function allowsLogin({ config }: BuiltConfig): boolean {
  const users: readonly User[] = config.passwd?.users ?? [];
  const { files = [], links = [] } = config.storage ?? {};
  const references = Object.values(config.ignition?.config ?? {}).flat();
  // A hash that begins with ! or * locks the account (shadow(5)).
  const hasCredential = ({ sshAuthorizedKeys = [], passwordHash = '' }: User) =>
    sshAuthorizedKeys.some((key) => key.trim()) || /^[^!*]/.test(passwordHash);
  return (
    users.some((user) => user.shouldExist !== false && hasCredential(user)) ||
    [...files, ...links].some(({ path = '' }) => KEY_FILE.test(path)) ||
    references.some((reference) => reference.source)
  );
}

export interface EmbeddedSshKey {
  readonly key: string;
  /** Worked out when it is read. Keys that `withSshKeys` added have none. */
  readonly location: Location | undefined;
}

/** Every entry of every user's sshAuthorizedKeys. */
export function embeddedSshKeys({ config }: BuiltConfig): EmbeddedSshKey[] {
  return (config.passwd?.users ?? []).flatMap(({ sshAuthorizedKeys: keys = [] }) =>
    keys.map((key, index) => ({
      key,
      get location() {
        return locate(keys, index);
      },
    })),
  );
}
