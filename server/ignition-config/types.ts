// Ignition's specs 3.0 to 3.6, as https://coreos.github.io/ignition/specs/ describes them. schema.ts says in which
// version each field arrived. Every field is optional here, and the rules ask for those that Ignition needs.

export type HttpHeader = Readonly<{ name?: string; value?: string }>;
export type Verification = Readonly<{ hash?: string }>;

export type Resource = Readonly<{
  source?: string;
  compression?: string;
  httpHeaders?: readonly HttpHeader[];
  verification?: Verification;
}>;

export type ConfigReferences = Readonly<{ merge?: readonly Resource[]; replace?: Resource }>;
export type Timeouts = Readonly<{ httpResponseHeaders?: number; httpTotal?: number }>;
export type Tls = Readonly<{ certificateAuthorities?: readonly Resource[] }>;
export type Security = Readonly<{ tls?: Tls }>;
export type Proxies = Readonly<{ httpProxy?: string; httpsProxy?: string; noProxy?: readonly string[] }>;

export type Settings = Readonly<{
  version?: string;
  config?: ConfigReferences;
  timeouts?: Timeouts;
  security?: Security;
  proxy?: Proxies;
}>;

export type Partition = Readonly<{
  label?: string;
  number?: number;
  sizeMiB?: number;
  startMiB?: number;
  typeGuid?: string;
  guid?: string;
  wipePartitionEntry?: boolean;
  shouldExist?: boolean;
  resize?: boolean;
}>;

export type Disk = Readonly<{ device?: string; wipeTable?: boolean; partitions?: readonly Partition[] }>;

export type Raid = Readonly<{
  name?: string;
  level?: string;
  devices?: readonly string[];
  spares?: number;
  options?: readonly string[];
}>;

export type Filesystem = Readonly<{
  device?: string;
  format?: string;
  path?: string;
  wipeFilesystem?: boolean;
  label?: string;
  uuid?: string;
  options?: readonly string[];
  mountOptions?: readonly string[];
}>;

export type Owner = Readonly<{ id?: number; name?: string }>;
export type StorageNode = Readonly<{ path?: string; overwrite?: boolean; user?: Owner; group?: Owner }>;
export type File = StorageNode & Readonly<{ contents?: Resource; append?: readonly Resource[]; mode?: number }>;
export type Directory = StorageNode & Readonly<{ mode?: number }>;
export type Link = StorageNode & Readonly<{ target?: string; hard?: boolean }>;

export type Tang = Readonly<{ url?: string; thumbprint?: string; advertisement?: string }>;
export type CustomPin = Readonly<{ pin?: string; config?: string; needsNetwork?: boolean }>;
export type Clevis = Readonly<{ tang?: readonly Tang[]; tpm2?: boolean; threshold?: number; custom?: CustomPin }>;
export type Cex = Readonly<{ enabled?: boolean }>;

export type Luks = Readonly<{
  name?: string;
  device?: string;
  keyFile?: Resource;
  label?: string;
  uuid?: string;
  options?: readonly string[];
  discard?: boolean;
  openOptions?: readonly string[];
  wipeVolume?: boolean;
  clevis?: Clevis;
  cex?: Cex;
}>;

export type Storage = Readonly<{
  disks?: readonly Disk[];
  raid?: readonly Raid[];
  filesystems?: readonly Filesystem[];
  files?: readonly File[];
  directories?: readonly Directory[];
  links?: readonly Link[];
  luks?: readonly Luks[];
}>;

export type Dropin = Readonly<{ name?: string; contents?: string }>;
export type Unit = Dropin & Readonly<{ enabled?: boolean; mask?: boolean; dropins?: readonly Dropin[] }>;
export type Systemd = Readonly<{ units?: readonly Unit[] }>;

/** What `useradd` is told. */
export type Account = Readonly<{
  uid?: number;
  gecos?: string;
  homeDir?: string;
  noCreateHome?: boolean;
  primaryGroup?: string;
  groups?: readonly string[];
  noUserGroup?: boolean;
  noLogInit?: boolean;
  shell?: string;
  system?: boolean;
}>;

export type User = Account &
  Readonly<{ name?: string; passwordHash?: string; sshAuthorizedKeys?: readonly string[]; shouldExist?: boolean }>;

export type Group = Readonly<{
  name?: string;
  gid?: number;
  passwordHash?: string;
  shouldExist?: boolean;
  system?: boolean;
}>;

export type Passwd = Readonly<{ users?: readonly User[]; groups?: readonly Group[] }>;
export type KernelArguments = Readonly<{ shouldExist?: readonly string[]; shouldNotExist?: readonly string[] }>;

export type Config = Readonly<{
  ignition?: Settings;
  storage?: Storage;
  systemd?: Systemd;
  passwd?: Passwd;
  kernelArguments?: KernelArguments;
}>;
