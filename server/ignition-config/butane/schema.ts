// Butane's schema is Ignition's in snake case, with the sugar of this table.
import * as ignition from '../schema.js';
import type { Fields } from '../shape.js';
import { boolean, existsIn, integer, list, record, type ScalarShape, type Shape, since, text } from '../shape.js';
import { type Dialect, snakeCase } from './dialects.js';
import { embedConfig, embedKeys, embedResource, embedUnit } from './embed.js';
import type { Translation } from './translation.js';
import type * as butane from './types.js';

export interface Field {
  /** Ignition's spelling. */
  name: string;
  form: Form;
  existsIn(dialect: Dialect): boolean;
}

export interface RecordForm {
  kind: 'record';
  /** By Butane's spelling. */
  fields: ReadonlyMap<string, Field>;
  /** Turns the decoded record into Ignition's. */
  expand: ((value: Fields, translation: Translation) => object) | undefined;
}

export type Form = ScalarShape | RecordForm | { kind: 'list'; of: Form };

interface Sugar {
  fields: Record<string, Shape>;
  expand?: RecordForm['expand'];
}

function sugar<T>(fields: Record<keyof T, Shape>, expand?: (value: T, translation: Translation) => object): Sugar {
  return { fields, expand: expand as RecordForm['expand'] };
}

const bytes: ScalarShape = { kind: 'bytes' };
const filename: ScalarShape = { kind: 'filename' };
const embedded = { inline: since('3.1.0', bytes), local: since('3.1.0', filename) };
const unitSugar = sugar<butane.UnitSugar>({ contentsLocal: since('3.4.0', filename) }, embedUnit);

const tree = record<butane.Tree>({
  local: filename,
  path: text,
  user: since('3.6.0', ignition.owner),
  group: since('3.6.0', ignition.owner),
  fileMode: since('3.6.0', integer),
  dirMode: since('3.6.0', integer),
});

const bootDevice = record<butane.BootDevice>({
  layout: text,
  luks: record<butane.BootLuks>({
    tang: list(ignition.tang),
    tpm2: boolean,
    threshold: integer,
    discard: since('3.4.0', boolean),
    device: since('3.5.0', text),
    cex: ignition.cex,
  }),
  mirror: record<butane.Mirror>({ devices: list(text) }),
});

const grub = record<butane.Grub>({ users: list(record<butane.GrubUser>({ name: text, passwordHash: text })) });

const SUGAR = new Map<Shape, Sugar>([
  [ignition.contents, sugar<butane.ResourceSugar>({ ...embedded, inline: bytes }, embedResource)],
  [ignition.certificate, sugar<butane.ResourceSugar>(embedded, embedResource)],
  [ignition.mergedConfig, sugar<butane.ResourceSugar>(embedded, embedConfig)],
  [ignition.replacement, sugar<butane.ResourceSugar>(embedded, embedConfig)],
  [ignition.unit, unitSugar],
  [ignition.dropin, unitSugar],
  [ignition.user, sugar<butane.UserSugar>({ sshAuthorizedKeysLocal: since('3.4.0', list(filename)) }, embedKeys)],
  [ignition.filesystem, sugar<butane.FilesystemSugar>({ withMountUnit: since('3.1.0', boolean) })],
  [ignition.storage, sugar<butane.StorageSugar>({ trees: since('3.1.0', list(tree)) })],
  [ignition.config, sugar<butane.ConfigSugar>({ variant: text, version: text, bootDevice, grub })],
]);

/** What only the fcos variant has, and from which of its versions. */
const FCOS_SINCE = new Map<Shape, string>([
  [bootDevice, '1.3.0'],
  [grub, '1.5.0'],
]);

function fieldOf(name: string, shape: Shape): Field {
  const fcos = FCOS_SINCE.get(shape);
  return {
    name,
    form: formOf(shape),
    existsIn: ({ variant, version, spec }) => (fcos ? variant === 'fcos' && version >= fcos : existsIn(spec, shape)),
  };
}

function formOf(shape: Shape): Form {
  if (shape.kind === 'list') return { kind: 'list', of: formOf(shape.of) };
  if (shape.kind !== 'record') return shape;
  const added = SUGAR.get(shape);
  const all = [...shape.fields, ...Object.entries(added?.fields ?? {})];
  const fields = new Map(all.map(([name, field]) => [snakeCase(name), fieldOf(name, field)]));
  // The Butane version decides ignition.version.
  if (shape === ignition.settings) fields.delete('version');
  return { kind: 'record', fields, expand: added?.expand };
}

export const BUTANE = formOf(ignition.config);
