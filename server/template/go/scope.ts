import type { Variables } from '../template.js';
import { declareHint } from './parse-pipeline.js';
import type { Rendering } from './rendering.js';
import type { Name } from './syntax.js';
import type { Term } from './terms.js';

const NAME_EFFORT = 8;

/** One call of a template, with its variables. Which exist is known only as it runs: `and` may skip a declaration. */
export class Scope {
  readonly rendering: Rendering;
  /** What the whole file was given. */
  readonly root: Variables;
  /** How many blocks and calls are open around this call. */
  readonly depth: number;
  readonly #names = ['$'];
  readonly #values: Term[];

  constructor(rendering: Rendering, root: Variables, dot: Term, depth: number) {
    this.rendering = rendering;
    this.root = root;
    this.depth = depth;
    this.#values = [dot];
  }

  get size(): number {
    return this.#names.length;
  }

  /** Forgets the variables that were declared since it had this size. */
  shrinkTo(size: number): void {
    while (this.#names.length > size) {
      this.#names.pop();
      this.#values.pop();
    }
  }

  declare({ name }: Name, value: Term): void {
    this.#names.push(name);
    this.#values.push(value);
  }

  get(variable: Name): Term {
    return this.#values[this.#find(variable)] ?? null;
  }

  set(variable: Name, value: Term): void {
    this.#values[this.#find(variable)] = value;
  }

  #find({ name, offset }: Name): number {
    const index = this.#names.lastIndexOf(name);
    this.rendering.spend((this.#names.length - index) * NAME_EFFORT);
    if (index >= 0) return index;
    throw this.rendering.fault(`the variable ${name} is not declared`, declareHint(name, this.#names), offset);
  }
}
