// What Butane adds to Ignition's records, named as Ignition would name it.
import type * as spec from '../types.js';

export type ResourceSugar = Readonly<{ inline?: string | Buffer; local?: string }>;
export type UnitSugar = Readonly<{ contentsLocal?: string }>;
export type UserSugar = Readonly<{ sshAuthorizedKeysLocal?: readonly string[] }>;
export type FilesystemSugar = Readonly<{ withMountUnit?: boolean }>;

export type Tree = Readonly<{
  local?: string;
  path?: string;
  user?: spec.Owner;
  group?: spec.Owner;
  fileMode?: number;
  dirMode?: number;
}>;

export type StorageSugar = Readonly<{ trees?: readonly Tree[] }>;

export type BootLuks = Pick<spec.Luks, 'device' | 'discard' | 'cex'> & Omit<spec.Clevis, 'custom'>;
export type Mirror = Readonly<{ devices?: readonly string[] }>;
export type BootDevice = Readonly<{ layout?: string; luks?: BootLuks; mirror?: Mirror }>;
export type GrubUser = Readonly<{ name?: string; passwordHash?: string }>;
export type Grub = Readonly<{ users?: readonly GrubUser[] }>;
export type ConfigSugar = Readonly<{ variant?: string; version?: string; bootDevice?: BootDevice; grub?: Grub }>;

export type Filesystem = spec.Filesystem & FilesystemSugar;
export type Storage = Omit<spec.Storage, 'filesystems'> &
  StorageSugar &
  Readonly<{ filesystems?: readonly Filesystem[] }>;

/** A decoded document. The sugar that concerns a single record is already gone. */
export type Butane = Omit<spec.Config, 'storage'> & ConfigSugar & Readonly<{ storage?: Storage }>;
