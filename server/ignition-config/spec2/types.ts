// Ignition's specs 2.0 to 2.4, which Container Linux reads and Flatcar translates.
import type * as spec3 from '../types.js';

export type Reference = Omit<spec3.Resource, 'compression'>;
export type ConfigReferences = Readonly<{ append?: readonly Reference[]; replace?: Reference }>;
export type Settings = Omit<spec3.Settings, 'config'> & Readonly<{ config?: ConfigReferences }>;

/** `start` and `size` count sectors. */
export type Partition = Omit<spec3.Partition, 'resize'> & Readonly<{ start?: number; size?: number }>;
export type Disk = Omit<spec3.Disk, 'partitions'> & Readonly<{ partitions?: readonly Partition[] }>;

export type Mkfs = Readonly<{ force?: boolean; options?: readonly string[] }>;
export type Mount = Omit<spec3.Filesystem, 'path' | 'mountOptions'> & Readonly<{ create?: Mkfs }>;
export type Filesystem = Readonly<{ name?: string; mount?: Mount; path?: string }>;

export type StorageNode = spec3.StorageNode & Readonly<{ filesystem?: string }>;
export type Directory = StorageNode & spec3.Directory;
export type File = Directory & Readonly<{ contents?: spec3.Resource; append?: boolean }>;
export type Link = StorageNode & spec3.Link;

export type Storage = Readonly<{
  disks?: readonly Disk[];
  raid?: readonly spec3.Raid[];
  filesystems?: readonly Filesystem[];
  files?: readonly File[];
  directories?: readonly Directory[];
  links?: readonly Link[];
}>;

export type Unit = spec3.Unit & Readonly<{ enable?: boolean }>;
export type Systemd = Readonly<{ units?: readonly Unit[] }>;
export type NetworkUnit = Omit<spec3.Unit, 'enabled' | 'mask'>;
export type Networkd = Readonly<{ units?: readonly NetworkUnit[] }>;

export type User = Omit<spec3.User, 'shouldExist'> & Readonly<{ create?: spec3.Account }>;
export type Group = Omit<spec3.Group, 'shouldExist'>;
export type Passwd = Readonly<{ users?: readonly User[]; groups?: readonly Group[] }>;

export type Config = Readonly<{
  ignition?: Settings;
  storage?: Storage;
  systemd?: Systemd;
  networkd?: Networkd;
  passwd?: Passwd;
}>;
