// Files, directories and links.
import { posix } from 'node:path';
import { quote, type Report } from '../report.js';
import type { Directory, File, Link, Owner, Storage, StorageNode } from '../types.js';
import { checkWholeDiskFilesystems } from './disks.js';
import { checkMode } from './modes.js';
import { checkPath, cleanPath, forbid, required } from './values.js';

export function checkOwner(owner: Owner, report: Report): void {
  if (owner.id !== undefined && owner.name) forbid(owner, ['name'], 'together with "id"', report);
}

export function checkDirectory(directory: Directory, report: Report): void {
  checkPath(directory, 'path', directory.path, report);
  checkMode(directory, 'directory', report);
}

export function checkFile(file: File, report: Report): void {
  checkPath(file, 'path', file.path, report);
  checkMode(file, 'file', report);
  if (file.overwrite && file.contents?.source === undefined) {
    const hint = 'Give contents, even empty ones, or remove "overwrite".';
    report.error(file, 'overwrite', 'the file is to be overwritten, but has no contents', hint);
  }
}

export function checkLink(link: Link, report: Report): void {
  checkPath(link, 'path', link.path, report);
  if (report.spec >= '3.3.0') required(link, 'target', 'the path that the link leads to', report);
  if (!link.hard) return;
  for (const key of ['user', 'group'] as const) {
    if (link[key]?.id === undefined && link[key]?.name === undefined) continue;
    report.warn(link, key, `the ${key} of a hard link is ignored`, 'Set it on the file that the link leads to.');
  }
}

function checkBeneathLinks(nodes: readonly StorageNode[], links: ReadonlySet<string>, report: Report): void {
  const lengths = new Set([...links].map((link) => link.length));
  for (const node of nodes) {
    const { path = '' } = node;
    for (let slash = path.indexOf('/', 1); slash > 0; slash = path.indexOf('/', slash + 1)) {
      if (!lengths.has(slash) || !links.has(path.slice(0, slash))) continue;
      const message = `${quote(path)} lies beneath the link ${quote(path.slice(0, slash))}`;
      report.error(node, 'path', message, "Use the path beneath the link's target.");
    }
  }
}

export function checkStorage(storage: Storage, report: Report): void {
  checkWholeDiskFilesystems(storage, report);
  const { files = [], directories = [], links } = storage;
  if (!links) return;
  checkBeneathLinks([...files, ...directories, ...links], new Set(links.map((link) => link.path ?? '')), report);
  const folders = new Set(directories.map((directory) => directory.path));
  for (const link of links) {
    const { path = '', target = '' } = link;
    // Ignition joins a relative target to the link's own path, not to its folder.
    if (link.hard && folders.has(cleanPath(target.startsWith('/') ? target : posix.join(path, target)))) {
      report.error(link, 'target', 'a hard link cannot lead to a directory', 'Remove "hard", for a symbolic link.');
    }
  }
}
