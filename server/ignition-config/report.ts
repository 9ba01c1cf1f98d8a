import { type Diagnostic, error, Fault, headline, isError, type Location, warning } from '../source/diagnostic.js';
import { MAX_DIAGNOSTICS } from './limits.js';
import { type Key, locate } from './origin.js';

/** How the user's format writes Ignition's names and versions. */
export interface Wording {
  field(name: string): string;
  /** The sentence that tells how to get what arrived in this spec. */
  upgrade(spec: string): string;
  /** The sentence that tells how to write this mode. */
  mode(mode: number): string;
}

export const IGNITION_WORDING: Wording = {
  field: (name) => name,
  upgrade: (spec) => `Write version ${spec} or later.`,
  mode: (mode) => `JSON has no octal: for 0${mode.toString(8)}, write ${mode}.`,
};

const MAX_QUOTED = 120;

export function quote(text: string): string {
  return `"${text.length > MAX_QUOTED ? `${text.slice(0, MAX_QUOTED)}…` : text}"`;
}

/** "a, b or c" */
export function either(words: readonly string[]): string {
  return words.length > 1 ? `${words.slice(0, -1).join(', ')} or ${words.at(-1)}` : words.join('');
}

/** Collects what is wrong with one config. */
export class Report {
  /** The Ignition spec whose rules apply. */
  readonly spec: string;
  readonly wording: Wording;
  readonly #found = new Map<string, Diagnostic>();
  #errors = 0;

  constructor(spec: string, wording: Wording) {
    this.spec = spec;
    this.wording = wording;
  }

  /** Whether more warnings would go unheard, and so need not be worked out. */
  get hasEnoughWarnings(): boolean {
    return this.#found.size - this.#errors >= MAX_DIAGNOSTICS;
  }

  /** A field's name, quoted, as the user would write it. */
  name(field: string): string {
    return `"${this.wording.field(field)}"`;
  }

  error(owner: object, key: Key | undefined, message: string, hint: string): void {
    this.add(error(locate(owner, key), message, hint));
  }

  warn(owner: object, key: Key | undefined, message: string, hint: string): void {
    if (!this.hasEnoughWarnings) this.add(warning(locate(owner, key), message, hint));
  }

  add(diagnostic: Diagnostic): void {
    const said = headline(diagnostic);
    if (this.#found.has(said) || (!isError(diagnostic) && this.hasEnoughWarnings)) return;
    this.#found.set(said, diagnostic);
    if (isError(diagnostic) && ++this.#errors >= MAX_DIAGNOSTICS) this.stopOnErrors();
  }

  /** Ends a stage whose errors would only echo through the next. */
  stopOnErrors(): void {
    if (this.#errors) throw new Fault(this.#sorted());
  }

  /** Gives the warnings, or throws a Fault. */
  finish(strict = false): readonly Diagnostic[] {
    const all = this.#sorted();
    if (strict && all.length) throw new Fault(all.map((diagnostic) => ({ ...diagnostic, severity: 'error' })));
    this.stopOnErrors();
    return Object.freeze(all);
  }

  #sorted(): Diagnostic[] {
    return [...this.#found.values()].sort(byPlace);
  }
}

function byPlace(one: Partial<Location>, other: Partial<Location>): number {
  if (one.file !== other.file) return (one.file ?? '') < (other.file ?? '') ? -1 : 1;
  return (one.line ?? 0) - (other.line ?? 0) || (one.column ?? 0) - (other.column ?? 0);
}
