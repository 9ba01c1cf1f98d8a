import { didYouMean } from '../../source/suggest.js';
import { RequestText } from '../template.js';
import type { EscapeSpan } from './as-sent.js';
import { compilePipeline } from './compile-pipeline.js';
import { print } from './formatter.js';
import { nothingToPrint } from './functions.js';
import type { Rendering } from './rendering.js';
import { Scope } from './scope.js';
import { MAIN, type Node } from './syntax.js';
import { describe, Int, isGoMap, isTrue, sortedEntries, type Term, wholeOf } from './terms.js';
import { decode } from './text.js';

/** Calls of templates, and the blocks around each call. Well inside what the stack holds. */
const MAX_CALL_DEPTH = 1000;

/** Gives what interrupted it, if anything did. */
export type Execute = (dot: Term, scope: Scope) => 'break' | 'continue' | undefined;

interface Context {
  templates: ReadonlyMap<string, Execute>;
  /** How many blocks of its own template are open around a node. */
  depth: number;
}

type Control = Node & { type: 'if' | 'with' | 'range' };

function write(term: Term, rendering: Rendering, offset: number): void {
  const { output, file } = rendering;
  rendering.offset = offset;
  if (term === null) throw nothingToPrint(rendering);
  if (typeof term === 'string') output.write(term, 'pasted', file, offset);
  else if (term instanceof RequestText) output.write(term.text, 'request', file, offset);
  else {
    for (const { bytes, origin } of print([term], rendering).pieces) {
      const text = decode(bytes);
      if (text === undefined) {
        const hint = 'slice counts bytes and can cut a character in two; printf "%.8s" counts characters.';
        throw rendering.fault('this prints bytes that are not UTF-8 text', hint);
      }
      output.write(text, origin === 'client' ? 'request' : 'pasted', file, offset);
      const written: EscapeSpan | undefined = output.spans.at(-1);
      if (written && origin === 'escape') written.escapesRequest = true;
    }
  }
}

function compileAction({ pipeline, offset }: Node & { type: 'action' }): Execute {
  const evaluate = compilePipeline(pipeline);
  const prints = pipeline.variables.length === 0;
  return (dot, scope) => {
    const term = evaluate(dot, scope);
    if (prints) write(term, scope.rendering, offset);
    return undefined;
  };
}

function compileChoice(node: Control, context: Context): Execute {
  const branches = node.branches.map(({ pipeline, body }) => ({
    evaluate: compilePipeline(pipeline),
    execute: compileBody(body, context),
  }));
  const otherwise = compileBody(node.otherwise, context);
  return (dot, scope) => {
    const { size, rendering } = scope;
    let [chosen, inner] = [otherwise, dot];
    for (const { evaluate, execute } of branches) {
      rendering.step(node.offset);
      const term = evaluate(dot, scope);
      if (!isTrue(term, rendering)) continue;
      chosen = execute;
      if (node.type === 'with') inner = term;
      break;
    }
    const interruption = chosen(inner, scope);
    scope.shrinkTo(size);
    return interruption;
  };
}

function* countTo({ value, origin, type }: Int): Generator<[number, Term]> {
  for (let count = 0; count < value; count++) yield [count, new Int(count, origin, type)];
}

/** Keys that are numbers are positions. */
function itemsOf(term: Term, { branches, offset }: Control, rendering: Rendering): Iterable<[Term, Term]> {
  if (term === null) return [];
  if (Array.isArray(term)) return term.entries();
  if (isGoMap(term)) return sortedEntries(term, rendering);
  const count = wholeOf(term);
  if (!count) {
    throw rendering.fault(`range cannot go through ${describe(term)}`, 'Give it a list, an object or a count.', offset);
  }
  if (branches[0].pipeline.variables.length < 2) return countTo(count);
  throw rendering.fault('a range over a number sets one variable, not two', 'Write range $i := 3.', offset);
}

function compileRange(node: Control, context: Context): Execute {
  const [{ pipeline, body }] = node.branches;
  const evaluate = compilePipeline(pipeline);
  const execute = compileBody(body, context);
  const otherwise = compileBody(node.otherwise, context);
  const [itemVariable, keyVariable] = pipeline.variables.toReversed();
  return (dot, scope) => {
    const { size: outerSize, rendering } = scope;
    const items = itemsOf(evaluate(dot, scope), node, rendering);
    const { size } = scope;
    let isEmpty = true;
    for (const [key, item] of items) {
      isEmpty = false;
      rendering.step(node.offset);
      if (keyVariable) scope.set(keyVariable, typeof key === 'number' ? new Int(key) : key);
      if (itemVariable) scope.set(itemVariable, item);
      if (execute(item, scope) === 'break') break;
      scope.shrinkTo(size);
    }
    const interruption = isEmpty ? otherwise(dot, scope) : undefined;
    scope.shrinkTo(outerSize);
    // In Go a break in the else part ends only that part, while a continue there reaches the loop outside.
    return interruption === 'continue' ? interruption : undefined;
  };
}

function compileCall({ name, pipeline, offset }: Node & { type: 'template' }, context: Context): Execute {
  const evaluate = pipeline ? compilePipeline(pipeline) : () => null;
  return (dot, scope) => {
    const { rendering, root } = scope;
    const execute = context.templates.get(name);
    if (!execute) {
      const named = [...context.templates.keys()].filter((other) => other !== MAIN);
      const hint = didYouMean(name, named) ?? `Define it in this file: {{define "${name}"}}…{{end}}.`;
      throw rendering.fault(`there is no template "${name}"`, hint, offset);
    }
    const depth = scope.depth + context.depth + 1;
    if (depth > MAX_CALL_DEPTH) {
      const hint = `Does "${name}" call itself without end?`;
      throw rendering.fault(`templates and their blocks are nested more than ${MAX_CALL_DEPTH} deep`, hint, offset);
    }
    const inner = evaluate(dot, scope);
    return execute(inner, new Scope(rendering, root, inner, depth));
  };
}

function compileNode(node: Node, context: Context): Execute {
  switch (node.type) {
    case 'text':
      return (_, { rendering }) => void rendering.output.write(node.text, 'source', rendering.file, node.offset);
    case 'action':
      return compileAction(node);
    case 'if':
    case 'with':
      return compileChoice(node, { ...context, depth: context.depth + 1 });
    case 'range':
      return compileRange(node, { ...context, depth: context.depth + 1 });
    case 'template':
      return compileCall(node, context);
    case 'break':
    case 'continue':
      return () => node.type;
  }
}

function compileBody(nodes: readonly Node[], context: Context): Execute {
  const steps = nodes.map((node) => ({ offset: node.offset, execute: compileNode(node, context) }));
  return (dot, scope) => {
    for (const { offset, execute } of steps) {
      scope.rendering.step(offset);
      const interruption = execute(dot, scope);
      if (interruption) return interruption;
    }
    return undefined;
  };
}

/** Turns a file's templates into functions, which can call each other by name. */
export function compileTemplates(parsed: ReadonlyMap<string, Node[]>): ReadonlyMap<string, Execute> {
  const templates = new Map<string, Execute>();
  for (const [name, nodes] of parsed) templates.set(name, compileBody(nodes, { templates, depth: 0 }));
  return templates;
}
