import { locate } from './origin.js';
import { quote, type Report } from './report.js';
import type { Fields, ListShape, RecordShape } from './shape.js';

/** Runs the rules of a record and of everything in it. */
export function validate(value: Fields, shape: RecordShape, report: Report): void {
  shape.check?.(value, report);
  let pooled: Seen | undefined;
  for (const name in value) {
    const field = shape.fields.get(name);
    if (field?.kind === 'record') validate(value[name] as Fields, field, report);
    if (field?.kind !== 'list') continue;
    const items = value[name] as readonly unknown[];
    if (field.pool) pooled ??= new Map();
    if (field.pool || items.length > 1) findRepeats(name, items, field, (field.pool && pooled) || new Map(), report);
    if (field.of.kind === 'record') for (const item of items) validate(item as Fields, field.of, report);
  }
}

type Seen = Map<string, readonly [name: string, list: object, index: number]>;

/** Keys and URLs can hold secrets, and so are not repeated in a message. */
const FIT_TO_SHOW = /^[\w./@=\\-]{1,100}$/;

function findRepeats(name: string, items: readonly unknown[], shape: ListShape, seen: Seen, report: Report): void {
  if (!shape.identify) return;
  for (let index = 0; index < items.length; index++) {
    const identity = shape.identify(items[index]);
    const first = seen.get(identity);
    if (!first) {
      seen.set(identity, [name, items, index]);
      continue;
    }
    const subject = FIT_TO_SHOW.test(identity) ? quote(identity) : 'this entry';
    const other = locate(first[1], first[2]);
    const where = other?.line ? ` The other is at ${other.file}:${other.line}.` : '';
    report.error(items, index, `${subject} is already in ${report.name(first[0])}`, `Keep one of the two.${where}`);
  }
}
