import type { SourceFile } from '../../source/source-file.js';
import { MAX_DEPTH } from '../template.js';
import { PipelineParser, stringOf, unexpected } from './parse-pipeline.js';
import { Scanner } from './scanner.js';
import { type Branch, MAIN, type Node } from './syntax.js';
import { decode } from './text.js';

/** Where in a template the parser is. */
interface Context {
  pipelines: PipelineParser;
  depth: number;
  inLoop: boolean;
}

/** Some nodes, and what came after them. After `else` the rest of that action is still to be read. */
interface Body {
  nodes: Node[];
  ending: 'end' | 'else' | 'end of file';
}

function isBlank(nodes: readonly Node[]): boolean {
  return nodes.every((node) => node.type === 'text' && !/\P{White_Space}/u.test(node.text));
}

class Parser {
  readonly #scanner: Scanner;
  readonly #templates = new Map<string, Node[]>();

  constructor(file: SourceFile) {
    this.#scanner = new Scanner(file);
  }

  parse(): Map<string, Node[]> {
    const { nodes, ending } = this.#body(this.#newTemplate(0));
    if (ending !== 'end of file') throw this.#stray(ending);
    this.#define(MAIN, nodes, 0);
    return this.#templates;
  }

  #newTemplate(depth: number): Context {
    return { pipelines: new PipelineParser(this.#scanner), depth, inLoop: false };
  }

  #stray(word: 'end' | 'else') {
    const hint = 'Remove it, or look for an {{end}} or {{else}} too many above it.';
    return this.#scanner.fault(this.#scanner.opening, `this {{${word}}} belongs to no if, with or range`, hint);
  }

  #expectClose(hint = 'End the action with }}.'): void {
    const token = this.#scanner.next();
    if (token.type !== 'close') throw unexpected(this.#scanner, token, hint);
  }

  #expectEnd({ ending }: Body, word: string, offset: number): void {
    if (ending === 'else') throw this.#stray(ending);
    if (ending !== 'end') throw this.#scanner.fault(offset, `this {{${word}}} is never closed`, 'End it with {{end}}.');
  }

  #body(context: Context): Body {
    const scanner = this.#scanner;
    if (context.depth > MAX_DEPTH) {
      const hint = 'Move the inner ones into a {{define}}.';
      throw scanner.fault(scanner.opening, `blocks are nested more than ${MAX_DEPTH} deep`, hint);
    }
    const nodes: Node[] = [];
    for (;;) {
      const { text, offset } = scanner.text();
      if (text !== '') nodes.push({ type: 'text', text, offset });
      const opened = scanner.open();
      if (opened === 'end of file') return { nodes, ending: opened };
      if (opened === 'comment') continue;
      if (scanner.accept('else')) return { nodes, ending: 'else' };
      if (scanner.accept('end')) {
        this.#expectClose();
        return { nodes, ending: 'end' };
      }
      if (scanner.accept('define')) this.#definition(context);
      else nodes.push(this.#action(context));
    }
  }

  #action(context: Context): Node {
    const scanner = this.#scanner;
    const offset = scanner.opening;
    const { text: type } = scanner.peek();
    switch (type) {
      case 'if':
      case 'with':
      case 'range':
        scanner.next();
        return context.pipelines.scoped(() => this.#control(type, offset, context));
      case 'break':
      case 'continue':
        scanner.next();
        this.#expectClose();
        if (context.inLoop) return { type, offset };
        throw scanner.fault(offset, `this {{${type}}} is outside any range`, 'Put it between {{range}} and {{end}}.');
      case 'template':
      case 'block': {
        scanner.next();
        const name = this.#templateName();
        const pipeline = type === 'template' && scanner.accept('}}') ? undefined : context.pipelines.pipeline();
        if (type === 'block') this.#templateBody(type, name, offset, context);
        return { type: 'template', offset, name, pipeline };
      }
      default:
        return { type: 'action', offset, pipeline: context.pipelines.pipeline() };
    }
  }

  #control(type: 'if' | 'with' | 'range', offset: number, outer: Context): Node {
    const context = { ...outer, depth: outer.depth + 1 };
    const isLoop = type === 'range';
    let body: Body = { nodes: [], ending: 'end' };
    const branch = (): Branch => {
      const pipeline = context.pipelines.pipeline(isLoop ? 2 : 1);
      body = this.#body({ ...context, inLoop: context.inLoop || isLoop });
      return { pipeline, body: body.nodes };
    };
    const branches: [Branch, ...Branch[]] = [branch()];
    while (body.ending === 'else' && !isLoop && this.#scanner.accept(type)) branches.push(branch());
    let otherwise: Node[] = [];
    if (body.ending === 'else') {
      this.#expectClose(
        '{{else if}} goes with if, and {{else with}} with with. Open a new block inside a plain {{else}}.',
      );
      body = this.#body(context);
      otherwise = body.nodes;
    }
    this.#expectEnd(body, type, offset);
    return { type, offset, branches, otherwise };
  }

  #templateName(): string {
    const token = this.#scanner.next();
    if (token.type !== 'string') throw unexpected(this.#scanner, token, 'Name the template in double quotes.');
    const bytes = stringOf(this.#scanner, token);
    return decode(bytes) ?? bytes;
  }

  #definition(context: Context): void {
    const offset = this.#scanner.opening;
    if (context.depth > 0) {
      throw this.#scanner.fault(offset, 'this {{define}} is inside another block', 'Move it to the top level.');
    }
    const name = this.#templateName();
    this.#expectClose();
    this.#templateBody('define', name, offset, context);
  }

  #templateBody(word: string, name: string, offset: number, { depth }: Context): void {
    const body = this.#body(this.#newTemplate(depth + 1));
    this.#expectEnd(body, word, offset);
    this.#define(name, body.nodes, offset);
  }

  /** A blank definition gives way to any other. */
  #define(name: string, nodes: Node[], offset: number): void {
    const earlier = this.#templates.get(name);
    if (!earlier || isBlank(earlier)) this.#templates.set(name, nodes);
    else if (!isBlank(nodes)) {
      throw this.#scanner.fault(offset, `the template "${name}" is defined twice`, 'Rename or remove one of them.');
    }
  }
}

/** The file's templates by name. Throws a Fault. */
export function parseTemplates(file: SourceFile): Map<string, Node[]> {
  return new Parser(file).parse();
}
