// Ignition 3.0 to 3.6 in one table: each field's type, the spec in which it arrived, its rules and how it merges.
import { checkDisk, checkFilesystem, checkPartition, checkRaid, identifyPartition } from './rules/disks.js';
import { checkCustomPin, checkLuks, checkTang } from './rules/luks.js';
import { checkDirectory, checkFile, checkLink, checkOwner, checkStorage } from './rules/nodes.js';
import {
  checkHeader,
  checkMergedConfig,
  checkProxies,
  checkReplacement,
  checkRequiredResource,
  checkResource,
  checkVerification,
} from './rules/resources.js';
import { checkDropin, checkInstances, checkUnit, checkUnitPaths } from './rules/units.js';
import { boolean, integer, keyedBy, list, record, since, text, textSet } from './shape.js';
import type * as spec from './types.js';

export const header = record<spec.HttpHeader>({ name: text, value: text }, checkHeader);
export const verification = record<spec.Verification>({ hash: text }, checkVerification);
export const timeouts = record<spec.Timeouts>({ httpResponseHeaders: integer, httpTotal: integer });

const fetched = {
  source: text,
  compression: since('3.1.0', text),
  httpHeaders: since('3.1.0', keyedBy('name', header)),
  verification,
};
export const contents = record<spec.Resource>({ ...fetched, compression: text }, checkResource);
export const mergedConfig = record<spec.Resource>(fetched, checkMergedConfig);
export const replacement = record<spec.Resource>(fetched, checkReplacement);
export const certificate = record<spec.Resource>(fetched, checkRequiredResource);

export const settings = record<spec.Settings>({
  version: text,
  config: record<spec.ConfigReferences>({ merge: keyedBy('source', mergedConfig), replace: replacement }),
  timeouts,
  security: record<spec.Security>({
    tls: record<spec.Tls>({ certificateAuthorities: keyedBy('source', certificate) }),
  }),
  proxy: since('3.1.0', record<spec.Proxies>({ httpProxy: text, httpsProxy: text, noProxy: textSet() }, checkProxies)),
});

const partition = record<spec.Partition>(
  {
    label: text,
    number: integer,
    sizeMiB: integer,
    startMiB: integer,
    typeGuid: text,
    guid: text,
    wipePartitionEntry: boolean,
    shouldExist: boolean,
    resize: since('3.2.0', boolean),
  },
  checkPartition,
);

const disk = record<spec.Disk>(
  { device: text, wipeTable: boolean, partitions: { ...list(partition), identify: identifyPartition } },
  checkDisk,
);

const raid = record<spec.Raid>(
  { name: text, level: text, devices: textSet(), spares: integer, options: list(text) },
  checkRaid,
);

export const filesystem = record<spec.Filesystem>(
  {
    device: text,
    format: text,
    path: text,
    wipeFilesystem: boolean,
    label: text,
    uuid: text,
    options: list(text),
    mountOptions: since('3.1.0', list(text)),
  },
  checkFilesystem,
);

export const owner = record<spec.Owner>({ id: integer, name: text }, checkOwner);
const node = { path: text, overwrite: boolean, user: owner, group: owner };
export const file = record<spec.File>({ ...node, contents, append: list(contents), mode: integer }, checkFile);
export const directory = record<spec.Directory>({ ...node, mode: integer }, checkDirectory);
const link = record<spec.Link>({ ...node, target: text, hard: boolean }, checkLink);

export const tang = record<spec.Tang>({ url: text, thumbprint: text, advertisement: since('3.4.0', text) }, checkTang);
export const cex = since('3.5.0', record<spec.Cex>({ enabled: boolean }));

const clevis = record<spec.Clevis>({
  tang: keyedBy('url', tang),
  tpm2: boolean,
  threshold: integer,
  custom: record<spec.CustomPin>({ pin: text, config: text, needsNetwork: boolean }, checkCustomPin),
});

const luks = record<spec.Luks>(
  {
    name: text,
    device: text,
    keyFile: contents,
    label: text,
    uuid: text,
    options: list(text),
    discard: since('3.4.0', boolean),
    openOptions: since('3.4.0', textSet()),
    wipeVolume: boolean,
    clevis,
    cex,
  },
  checkLuks,
);

export const storage = record<spec.Storage>(
  {
    disks: keyedBy('device', disk),
    raid: keyedBy('name', raid),
    filesystems: keyedBy('device', filesystem),
    files: keyedBy('path', file, 'paths'),
    directories: keyedBy('path', directory, 'paths'),
    links: keyedBy('path', link, 'paths'),
    luks: since('3.2.0', keyedBy('name', luks)),
  },
  checkStorage,
);

export const dropin = record<spec.Dropin>({ name: text, contents: text }, checkDropin);

export const unit = record<spec.Unit>(
  { name: text, enabled: boolean, mask: boolean, contents: text, dropins: keyedBy('name', dropin) },
  checkUnit,
);

export const account = {
  uid: integer,
  gecos: text,
  homeDir: text,
  noCreateHome: boolean,
  primaryGroup: text,
  groups: textSet(),
  noUserGroup: boolean,
  noLogInit: boolean,
  shell: text,
  system: boolean,
};

export const user = record<spec.User>({
  name: text,
  passwordHash: text,
  sshAuthorizedKeys: textSet(),
  ...account,
  shouldExist: since('3.2.0', boolean),
});

const group = record<spec.Group>({
  name: text,
  gid: integer,
  passwordHash: text,
  shouldExist: since('3.2.0', boolean),
  system: boolean,
});

const kernelArguments = record<spec.KernelArguments>({
  shouldExist: textSet('arguments'),
  shouldNotExist: textSet('arguments'),
});

export const config = record<spec.Config>(
  {
    ignition: settings,
    storage,
    systemd: record<spec.Systemd>({ units: keyedBy('name', unit) }, checkInstances),
    passwd: record<spec.Passwd>({ users: keyedBy('name', user), groups: keyedBy('name', group) }),
    kernelArguments: since('3.3.0', kernelArguments),
  },
  checkUnitPaths,
);
