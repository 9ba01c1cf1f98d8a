import { type Dirent, lstatSync, readdirSync, realpathSync, type Stats, statSync } from 'node:fs';
import { join, sep } from 'node:path';
import { attempt, errorCode, Fault, fault } from '../source/diagnostic.js';
import { readSourceFile, type SourceFile } from '../source/source-file.js';

/** What is known of one file. With both a value and a fault, the value is the last good version. */
export interface Loaded<T> {
  value: T | undefined;
  fault: Fault | undefined;
  /** The text that gave the value. */
  text: string | undefined;
  /** The text that would not parse. */
  brokenText: string | undefined;
}

/** Told of each place that a scan is about to read, so that it can watch there first and miss no change. */
interface ScanObserver {
  directory(path: string, prefix: string): void;
  link(path: string): void;
}

export interface FolderOptions<T> {
  root: string;
  name: string;
  /** Whether subfolders count. */
  deep: boolean;
  /** Whether a file is one of the folder's own, and not an editor's leftover. */
  accepts(name: string): boolean;
  /** Whether every file is parsed, or only those that have been asked for. */
  eager: boolean;
  parse(file: SourceFile): T;
  /** Called for each file that was added, changed or removed. */
  changed(name: string, now: Loaded<T> | undefined, before: Loaded<T> | undefined): void;
}

export const MAX_FOLDER_DEPTH = 32;
const UNREADABLE = 'unreadable';

export const isAbsent = (thrown: unknown) => errorCode(thrown) === 'ENOENT' || errorCode(thrown) === 'ENOTDIR';

function statOf(path: string, stat: (path: string) => Stats = statSync): Stats | undefined {
  try {
    return stat(path);
  } catch {
    return undefined;
  }
}

const stampOf = (stats: Stats | undefined) => (stats ? `${stats.ino}/${stats.size}/${stats.ctimeMs}` : UNREADABLE);

/** One folder of the data directory, parsed, with the last good version of each file that has stopped parsing. */
export class Folder<T> {
  readonly name: string;
  readonly path: string;
  readonly loaded = new Map<string, Loaded<T>>();
  /** Set while the folder or a subfolder cannot be listed. What was loaded from there stays. */
  fault: Fault | undefined;
  readonly #options: FolderOptions<T>;
  readonly #stamps = new Map<string, string>();
  readonly #wanted = new Set<string>();
  /** Editors and `git checkout` remove a file before they write it, so one that is gone stays until `forgetGone`. */
  readonly #gone = new Set<string>();
  /** Subfolders and links, whose changes a look at one file cannot follow. */
  #indirect = new Set<string>();
  /** The stamp of each link itself. In a tree that Butane embeds, a link counts whatever it leads to. */
  #links = new Map<string, string>();
  /** The stamps of files that this process wrote and has loaded already. */
  readonly #adopted = new Map<string, string>();
  readonly #listeners: Pick<FolderOptions<T>, 'changed'>[];

  constructor(options: FolderOptions<T>) {
    this.name = options.name;
    this.path = join(options.root, options.name);
    this.#options = options;
    this.#listeners = [options];
  }

  get hasGone(): boolean {
    return this.#gone.size > 0;
  }

  names(): Iterable<string> {
    return this.#stamps.keys();
  }

  links(): string[] {
    return Array.from(this.#links.keys());
  }

  /** Whether a file that was asked for is this one, or lies beneath it. */
  leadsToWanted(name: string): boolean {
    return Array.from(this.#wanted).some((wanted) => `${wanted}/`.startsWith(`${name}/`));
  }

  accepts(name: string): boolean {
    return this.#options.accepts(name);
  }

  /** Tells `listener` of each change from now on. */
  listen(listener: Pick<FolderOptions<T>, 'changed'>): void {
    this.#listeners.push(listener);
  }

  /** The file, which from now on is parsed whenever it changes. */
  want(name: string): Loaded<T> | undefined {
    if (!this.#wanted.has(name)) {
      this.#wanted.add(name);
      if (!this.#stamps.has(name) && this.links().some((link) => name.startsWith(`${link}/`))) this.scan();
      if (this.#stamps.has(name) && !this.loaded.has(name)) this.loaded.set(name, this.#read(name));
    }
    return this.loaded.get(name);
  }

  /** Compares the whole folder with what was loaded. */
  scan(observer?: ScanObserver): void {
    const unseen = new Set(this.#stamps.keys());
    const indirect = new Set<string>();
    const links = new Map<string, string>();
    let unlisted: Fault | undefined;
    const visit = (prefix: string, ancestors: number[]) => {
      const directory = join(this.path, prefix);
      observer?.directory(directory, prefix);
      const entries = listing(directory, join(this.name, prefix));
      if (entries instanceof Fault) {
        unlisted ??= entries;
        for (const name of unseen) if (name.startsWith(prefix)) unseen.delete(name);
        return;
      }
      for (const entry of entries) {
        const name = prefix + entry.name;
        // Kubernetes keeps the real files of a mounted ConfigMap in folders named ..data and ..DATE.
        if (entry.name.startsWith('..') || entry.name === '.git') continue;
        const path = join(directory, entry.name);
        if (!entry.isFile()) indirect.add(name);
        if (entry.isSymbolicLink()) {
          observer?.link(path);
          links.set(name, stampOf(statOf(path, lstatSync)));
        }
        const stats = statOf(path);
        if (stats?.isDirectory()) {
          const descends = this.#options.deep && ancestors.length < MAX_FOLDER_DEPTH && !ancestors.includes(stats.ino);
          if (descends && (!links.has(name) || this.#follows(name))) visit(`${name}/`, [...ancestors, stats.ino]);
        } else if (this.#options.accepts(name) && (stats ? stats.isFile() : entry.isSymbolicLink())) {
          unseen.delete(name);
          this.#gone.delete(name);
          if (this.#stamps.get(name) !== stampOf(stats) || !stats) this.#load(name, stampOf(stats));
        }
      }
    };
    observer?.link(this.path);
    visit('', [statOf(this.path)?.ino ?? 0]);
    const relinked = [...links.keys(), ...this.links()].find((name) => links.get(name) !== this.#links.get(name));
    [this.fault, this.#indirect, this.#links] = [unlisted, indirect, links];
    for (const name of unseen) this.#gone.add(name);
    if (relinked && !this.#options.eager) this.#changed(relinked, undefined, undefined);
  }

  /** Reads one file again. False if that is not enough, and the folder needs a scan. */
  refresh(name: string): boolean {
    if (this.#indirect.has(name)) return false;
    try {
      const stats = lstatSync(join(this.path, name));
      if (!stats.isFile()) return false;
      this.#gone.delete(name);
      if (this.#options.accepts(name) && this.#adopted.get(name) !== stampOf(stats)) this.#load(name, stampOf(stats));
    } catch (thrown) {
      if (!isAbsent(thrown)) return false;
      if (this.#stamps.has(name)) this.#gone.add(name);
    }
    return true;
  }

  forgetGone(): void {
    for (const name of this.#gone) this.forget(name);
  }

  /** Drops a file at once. */
  forget(name: string): void {
    const before = this.loaded.get(name);
    for (const record of [this.#gone, this.#adopted, this.#stamps, this.loaded]) record.delete(name);
    this.#changed(name, undefined, before);
  }

  /** Loads a file that this process has just written. It is whole and meant, so no last good version stands in for it. */
  adopt(name: string): void {
    const stamp = stampOf(statOf(join(this.path, name)));
    const before = this.loaded.get(name);
    for (const record of [this.#gone, this.#indirect, this.#stamps, this.loaded]) record.delete(name);
    this.#load(name, stamp, before);
    this.#adopted.set(name, stamp);
  }

  /** A link in a tree is meant for the machine. Here it may lead to all of /usr or /run, which no scan should walk. */
  #follows(link: string): boolean {
    if (this.#options.eager || this.leadsToWanted(link)) return true;
    try {
      return realpathSync(join(this.path, link)).startsWith(realpathSync(this.path) + sep);
    } catch {
      return false;
    }
  }

  #changed(name: string, now: Loaded<T> | undefined, before: Loaded<T> | undefined): void {
    for (const listener of this.#listeners) listener.changed(name, now, before);
  }

  #load(name: string, stamp: string, before = this.loaded.get(name)): void {
    const wasUnreadable = this.#stamps.get(name) === UNREADABLE;
    this.#stamps.set(name, stamp);
    const now = this.#options.eager || this.#wanted.has(name) ? this.#read(name) : undefined;
    if (now) this.loaded.set(name, now);
    const stillUnreadable = wasUnreadable && this.#stamps.get(name) === UNREADABLE;
    if (!stillUnreadable) this.#changed(name, now, before);
  }

  #read(name: string): Loaded<T> {
    const file = attempt(() => readSourceFile(join(this.path, name), `${this.name}/${name}`));
    // The cause may pass with no change to the file, as a want of descriptors does, so each scan tries again.
    if (file instanceof Fault) this.#stamps.set(name, UNREADABLE);
    const parsed = file instanceof Fault ? file : attempt(() => this.#options.parse(file));
    const text = file instanceof Fault ? '' : file.text;
    if (!(parsed instanceof Fault)) return { value: parsed, fault: undefined, text, brokenText: undefined };
    const lastGood = this.loaded.get(name);
    return { value: lastGood?.value, fault: parsed, text: lastGood?.text, brokenText: text };
  }
}

function listing(directory: string, name: string): Dirent[] | Fault {
  try {
    return readdirSync(directory, { withFileTypes: true });
  } catch (thrown) {
    if (isAbsent(thrown)) return [];
    return fault({ file: name }, (thrown as Error).message, 'Let the user that runs firesteel read it.');
  }
}
