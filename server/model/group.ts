import { attempt, type Diagnostic, error, Fault, fault } from '../source/diagnostic.js';
import { isJsonObject, type Json, type JsonObject, jsonLocator, type Locator, parseJson } from '../source/json.js';
import type { SourceFile } from '../source/source-file.js';
import { nearest } from '../source/suggest.js';
import { bootWords } from './boot-words.js';
import { conform, respell, type UnknownField } from './document.js';
import { type Entry, entryOf, unknownFieldWarning } from './entry.js';
import { installDisk } from './install.js';
import { SCRIPT_LABELS } from './machine.js';
import { RESERVATION_FIELDS, type Reservation, reservationOf } from './reservation.js';
import { groupSchema } from './schemas.js';
import { compareSelectors, parseSelector, type Selector } from './selector.js';

export interface Group extends Entry {
  profile: string;
  selector: Selector;
  kernelArgs: readonly string[];
  /** Whether its machines' script is other than its profile's own. */
  changesScript: boolean;
  installDisk: string | undefined;
  loader: 'ipxe' | 'grub';
  reservation: Reservation | undefined;
  /** Set if only the selector could be read. Such a group still wins its machines, so that they wait. */
  fault: Fault | undefined;
}

const selectorSchema = groupSchema.pick({ selector: true }).loose();
const LABELS = [...SCRIPT_LABELS, 'cidr'];

/** A group without its selector would match machines that were never meant. */
function refuseLostSelector(unknown: readonly UnknownField[], hasSelector: boolean, locate: Locator): void {
  for (const { name, value, path } of unknown) {
    const isLabel = LABELS.includes(name.toLowerCase());
    const holdsLabels = isJsonObject(value) && !nearest(name, ['metadata']);
    if (nearest(name, ['selector']) || (!hasSelector && (isLabel || holdsLabels))) {
      const hint = isLabel ? `Write it as "selector": { "${name}": … }.` : 'Did you mean "selector"?';
      throw fault(
        locate(path, 'key'),
        `unknown field "${name}": the group would match machines that it should not`,
        hint,
      );
    }
  }
}

/** Such a field shows that the group was meant for one machine. */
function refuseReservationForAll(document: JsonObject, locate: Locator): void {
  const name = RESERVATION_FIELDS.find((field) => document[field]);
  if (!name) return;
  const otherwise = LABELS.includes(name) ? `, or to select by it, write "selector": { "${name}": … }` : '';
  throw fault(
    locate([name], 'key'),
    `"${name}" with no selector: the group would match machines that it should not`,
    `Add "selector": { "mac": … }${otherwise}.`,
  );
}

/** After a slip here, the install would go to the profile's disk. */
function diskOf(
  fields: { install_disk?: string | undefined; install?: { disk?: string | undefined } | undefined },
  unknown: readonly UnknownField[],
  locate: Locator,
  errors: Diagnostic[],
): string | undefined {
  for (const { name, path } of unknown) {
    if (path.length === 1 && !nearest(name, ['install_disk', 'install', 'disk'])) continue;
    const message = `unknown field "${name}": an install could go to the wrong disk`;
    errors.push(error(locate(path, 'key'), message, 'Did you mean "install_disk"?'));
  }
  const [flat, nested] = [fields.install_disk, fields.install?.disk];
  if (flat !== undefined && nested !== undefined)
    errors.push(error(locate(['install'], 'key'), 'the disk is given twice', 'Keep "install_disk".'));
  return installDisk(flat ?? nested, () => locate(flat === undefined ? ['install', 'disk'] : ['install_disk']), errors);
}

/** `"rack": 7` can only mean the label 7. */
function asText(value: Json): Json {
  if (Array.isArray(value)) return value.map(asText);
  return Number.isInteger(value) || typeof value === 'boolean' || typeof value === 'bigint' ? String(value) : value;
}

/** Throws a Fault if it cannot be told which machines the file is about. */
export function parseGroup(source: SourceFile): Group {
  const locate = jsonLocator(source);
  const unknown: UnknownField[] = [];
  const document = respell(groupSchema, parseJson(source), locate, unknown);
  if (isJsonObject(document) && isJsonObject(document.selector)) {
    // zod would drop it, and the group would then match more machines.
    if (Object.hasOwn(document.selector, '__proto__'))
      throw fault(locate(['selector']), '"__proto__" cannot be a label');
    for (const [key, value] of Object.entries(document.selector)) document.selector[key] = asText(value);
  }
  const conformed = attempt(() => conform(groupSchema, document, locate));
  const fields = conformed instanceof Fault ? undefined : conformed;
  const written = (fields ?? conform(selectorSchema, document, locate)).selector ?? {};
  const selector = parseSelector(written as Record<string, string | string[]>, locate);
  refuseLostSelector(unknown, selector.conditions.length > 0, locate);
  const asWritten = isJsonObject(document) ? document : {};
  if (selector.conditions.length === 0) refuseReservationForAll(asWritten, locate);
  const reservation = reservationOf(asWritten, selector, locate);
  const variables = RESERVATION_FIELDS.filter((name) => fields?.[name] && reservation?.[name]);

  const warnings = unknown.map((field) => unknownFieldWarning(field, locate));
  const entry = entryOf(source.name, fields ?? {}, locate, warnings);
  const kernelArgs = bootWords(fields?.kernel_args, ['kernel_args'], locate, entry.scriptErrors);
  const disk = fields && diskOf(fields, unknown, locate, entry.scriptErrors);
  // What each request reads comes first, and so shares a line of the CPU's cache.
  return {
    fault: conformed instanceof Fault ? conformed : undefined,
    profile: fields?.profile ?? '',
    changesScript: kernelArgs.length + entry.scriptErrors.length > 0,
    selector,
    ...entry,
    metadata: { ...Object.fromEntries(variables.map((name) => [name, reservation?.[name] ?? ''])), ...entry.metadata },
    reservation,
    kernelArgs,
    installDisk: disk,
    // Read as written, so that a Secure Boot machine of a faulty group gets a loader in which it can wait.
    loader: asWritten.loader === 'grub' ? 'grub' : 'ipxe',
  };
}

/** Negative if `a` wins. Between equal selectors the first file does, as in matchbox. */
export function compareGroups(a: Group, b: Group): number {
  return compareSelectors(a.selector, b.selector) || Number(a.file > b.file) - Number(a.file < b.file);
}
