// Ignition 2.0 to 2.4. No list has identities, so merging appends, as spec 2's "append" does.
import { checkRaid } from '../rules/disks.js';
import { checkOwner } from '../rules/nodes.js';
import { checkFetch } from '../rules/resources.js';
import { checkUnit } from '../rules/units.js';
import { dropin, header, account as spec3Account, timeouts, verification } from '../schema.js';
import { boolean, integer, list, record, since, text } from '../shape.js';
import type * as spec3 from '../types.js';
import * as rules from './rules.js';
import type * as spec from './types.js';

const fetched = { source: text, httpHeaders: since('2.4.0', list(header)), verification };
const reference = record<spec.Reference>(fetched, checkFetch);

const settings = record<spec.Settings>({
  version: text,
  config: record<spec.ConfigReferences>({ append: list(reference), replace: reference }),
  timeouts: since('2.1.0', timeouts),
  security: since(
    '2.2.0',
    record<spec3.Security>({ tls: record<spec3.Tls>({ certificateAuthorities: list(reference) }) }),
  ),
  proxy: since('2.4.0', record<spec3.Proxies>({ httpProxy: text, httpsProxy: text, noProxy: list(text) })),
});

const partition = record<spec.Partition>(
  {
    label: text,
    number: integer,
    size: integer,
    start: integer,
    sizeMiB: since('2.3.0', integer),
    startMiB: since('2.3.0', integer),
    typeGuid: text,
    guid: since('2.1.0', text),
    wipePartitionEntry: since('2.3.0', boolean),
    shouldExist: since('2.3.0', boolean),
  },
  rules.checkPartition,
);

const raid = record<spec3.Raid>(
  { name: text, level: text, devices: list(text), spares: integer, options: since('2.2.0', list(text)) },
  checkRaid,
);

const mount = record<spec.Mount>(
  {
    device: text,
    format: text,
    wipeFilesystem: since('2.1.0', boolean),
    label: since('2.1.0', text),
    uuid: since('2.1.0', text),
    options: since('2.1.0', list(text)),
    create: record<spec.Mkfs>({ force: boolean, options: list(text) }),
  },
  rules.checkMount,
);

const owner = record<spec3.Owner>({ id: integer, name: since('2.1.0', text) }, checkOwner);
const node = { filesystem: text, path: text, overwrite: since('2.2.0', boolean), user: owner, group: owner };
const contents = record<spec3.Resource>({ ...fetched, compression: text }, checkFetch);

const storage = record<spec.Storage>(
  {
    disks: list(record<spec.Disk>({ device: text, wipeTable: boolean, partitions: list(partition) }, rules.checkDisk)),
    raid: list(raid),
    filesystems: list(record<spec.Filesystem>({ name: text, mount, path: text }, rules.checkFilesystem)),
    files: list(
      record<spec.File>({ ...node, contents, append: since('2.2.0', boolean), mode: integer }, rules.checkFile),
    ),
    directories: since('2.1.0', list(record<spec.Directory>({ ...node, mode: integer }, rules.checkDirectory))),
    links: since('2.1.0', list(record<spec.Link>({ ...node, target: text, hard: boolean }, rules.checkNode))),
  },
  rules.checkStorage,
);

const unit = record<spec.Unit>(
  {
    name: text,
    enable: boolean,
    enabled: since('2.1.0', boolean),
    mask: boolean,
    contents: text,
    dropins: list(dropin),
  },
  checkUnit,
);

const networkUnit = record<spec.NetworkUnit>(
  { name: text, contents: text, dropins: since('2.2.0', list(dropin)) },
  rules.checkNetworkUnit,
);

const account = { ...spec3Account, groups: list(text) };
const accountOutsideCreate = Object.entries(account).map(([name, shape]) => [name, since('2.1.0', shape)]);

const user = record<spec.User>(
  {
    name: text,
    passwordHash: text,
    sshAuthorizedKeys: list(text),
    create: record<spec3.Account>(account),
    ...Object.fromEntries(accountOutsideCreate),
  },
  rules.checkUser,
);

const group = record<spec.Group>({ name: text, gid: integer, passwordHash: text, system: boolean });

export const config = record<spec.Config>({
  ignition: settings,
  storage,
  systemd: record<spec.Systemd>({ units: list(unit) }),
  networkd: record<spec.Networkd>({ units: list(networkUnit) }),
  passwd: record<spec.Passwd>({ users: list(user), groups: list(group) }),
});
