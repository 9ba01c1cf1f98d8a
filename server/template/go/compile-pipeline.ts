import { count } from '../../source/count.js';
import type { Fault } from '../../source/diagnostic.js';
import { didYouMean } from '../../source/suggest.js';
import { LITERAL_BRACES_HINT } from './hints.js';
import type { Scope } from './scope.js';
import type { Command, Name, Operand, Pipeline } from './syntax.js';
import { describe, entry, isGoMap, isTrue, keysOf, Labels, type Term } from './terms.js';
import { Text } from './text.js';

const FIELD_EFFORT = 16;

/** `piped` is what the command before it in the pipeline gave. */
export type Evaluate = (dot: Term, scope: Scope, piped?: Term) => Term;

/** Go finds these faults only when it gets there, so a template that has one in a branch that is not taken works. */
function failing(offset: number, message: string, hint: string): Evaluate {
  return (_, scope) => {
    throw scope.rendering.fault(message, hint, offset);
  };
}

function missingKeyHint(parent: Term, name: string, { rendering, root }: Scope): string {
  const meant = isGoMap(parent) ? didYouMean(name, keysOf(parent, rendering)) : undefined;
  if (meant) return meant;
  if (parent instanceof Labels)
    return `The request did not send it. If it is optional: index .request.query "${name}".`;
  if (parent === null) return 'Set what stands before it, and pass data to a template: {{template "name" .}}.';
  if (parent !== root && Object.hasOwn(root, name)) return `For the one at the top level, write $.${name}.`;
  if (!isGoMap(parent)) return 'Only an object has keys. Inside range and with, the dot is the current item.';
  const remedy = `Set it in the metadata of the group or the profile, or test for it with: if index . "${name}".`;
  return /^[A-Z][a-zA-Z]*$/.test(name) ? `${remedy} ${LITERAL_BRACES_HINT}` : remedy;
}

function missingKey(parent: Term, field: Name, operand: Operand, scope: Scope): Fault {
  const names = operand.fields.slice(0, operand.fields.indexOf(field) + 1).map(({ name }) => name);
  const path = `${operand.type === 'variable' ? operand.name : ''}.${names.join('.')}`;
  const message = isGoMap(parent) ? `"${path}" is not set` : `"${path}" asks for a key of ${describe(parent)}`;
  return scope.rendering.fault(message, missingKeyHint(parent, field.name, scope), field.offset);
}

function compileHead(operand: Operand): Evaluate {
  switch (operand.type) {
    case 'constant':
      return () => operand.value;
    case 'bytes':
      return (_, scope) => new Text(scope.rendering).add(operand.bytes);
    case 'dot':
      return (dot) => dot;
    case 'variable':
      return (_, scope) => scope.get(operand);
    case 'function':
      return compileCall(operand, [], false);
    case 'group':
      return compilePipeline(operand.pipeline);
  }
}

function compileOperand(operand: Operand): Evaluate {
  const head = compileHead(operand);
  if (operand.fields.length === 0) return head;
  return (dot, scope) => {
    let term = head(dot, scope);
    for (const field of operand.fields) {
      const value = isGoMap(term) ? entry(term, field.name) : undefined;
      if (value === undefined) throw missingKey(term, field, operand, scope);
      term = value;
    }
    scope.rendering.spend(operand.fields.length * FIELD_EFFORT);
    return term;
  };
}

function compileCall(call: Operand & { type: 'function' }, operands: Operand[], isPiped: boolean): Evaluate {
  const { name, offset } = call;
  const { arity, variadic, stopsAt, apply } = call.builtin;
  const given = operands.length + Number(isPiped);
  if (variadic ? given < arity : given !== arity) {
    const wanted = `${variadic ? 'at least ' : ''}${count(arity, 'argument')}`;
    const hint = 'Put a call that is an argument in parentheses: not (eq .a .b).';
    return failing(offset, `${name} takes ${wanted}, and is given ${given}`, hint);
  }
  const evaluators = operands.map(compileOperand);
  return (dot, scope, piped) => {
    const { rendering } = scope;
    const terms: Term[] = [];
    for (const evaluate of evaluators) {
      rendering.step(offset);
      const term = evaluate(dot, scope);
      if (stopsAt !== undefined && isTrue(term, rendering) === stopsAt) return term;
      terms.push(term);
    }
    if (piped !== undefined) terms.push(piped);
    rendering.step(offset);
    return apply(terms, rendering);
  };
}

function compileCommand([head, ...operands]: Command, position: number): Evaluate {
  const isPiped = position > 0;
  if (head.type === 'function' && head.fields.length === 0) return compileCall(head, operands, isPiped);
  if (isPiped || operands.length > 0) {
    const hint = 'A function comes before its arguments: eq .a .b, or print .a .b to join them.';
    return failing(head.offset, 'this is not a function, so it takes no arguments', hint);
  }
  if (head.type === 'constant' && head.value === null) {
    return failing(head.offset, 'nil cannot stand alone', 'Use it as an argument only, or write "".');
  }
  return compileOperand(head);
}

export function compilePipeline({ commands, variables, assigns }: Pipeline): Evaluate {
  const stages = commands.map(compileCommand);
  const [first] = stages;
  if (first && stages.length === 1 && variables.length === 0) return first;
  return (dot, scope) => {
    let term: Term | undefined;
    for (const stage of stages) term = stage(dot, scope, term);
    term ??= null;
    for (const variable of variables) {
      if (assigns) scope.set(variable, term);
      else scope.declare(variable, term);
    }
    return term;
  };
}
