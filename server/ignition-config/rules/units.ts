import { error } from '../../source/diagnostic.js';
import { didYouMean } from '../../source/suggest.js';
import { locate } from '../origin.js';
import { either, quote, type Report } from '../report.js';
import type { Config, Dropin, Systemd, Unit } from '../types.js';
import { readUnitFile, type UnitFile } from '../unit-file.js';

const UNIT_FOLDER = '/etc/systemd/system/';
const UNIT_ENDINGS = [
  ...['.service', '.socket', '.device', '.mount', '.automount', '.swap'],
  ...['.target', '.path', '.timer', '.snapshot', '.slice', '.scope'],
];
const INSTALL_HINT = 'Add an [Install] section with a line such as WantedBy=multi-user.target.';

/** Checks the name and the contents of anything in the format of a unit. */
export function checkUnitFile(unit: Dropin, endings: readonly string[], report: Report): UnitFile {
  const { name = '', contents = '' } = unit;
  if (!endings.some((ending) => name.endsWith(ending))) {
    const guess = name.includes('.') && didYouMean(name.slice(name.lastIndexOf('.')), endings);
    const message = name ? `the name ${quote(name)} lacks a known ending` : '"name" is missing or empty';
    report.error(unit, 'name', message, guess || `Give a name that ends in ${either(endings)}.`);
  }
  const file = readUnitFile(contents);
  if (file.problem) {
    const { line, message, hint } = file.problem;
    report.add(error(locate(unit, 'contents', line), `line ${line} of ${quote(name)} ${message}`, hint));
  }
  return file;
}

export function checkDropin(dropin: Dropin, report: Report): void {
  checkUnitFile(dropin, ['.conf'], report);
}

export function checkUnit(unit: Unit & { enable?: boolean }, report: Report): void {
  const { installable, problem } = checkUnitFile(unit, UNIT_ENDINGS, report);
  if ((unit.enabled || unit.enable) && unit.contents && !installable && !problem) {
    const message = `enabling ${quote(unit.name ?? '')} does nothing, as it has no [Install] section`;
    report.warn(unit, 'contents', message, INSTALL_HINT);
  }
}

/** An enabled instance, such as getty@tty1.service, takes its [Install] section from getty@.service. */
export function checkInstances({ units = [] }: Systemd, report: Report): void {
  const inert = new Set<string>();
  for (const { name, contents } of units) {
    const file = contents && name?.endsWith('@.service') ? readUnitFile(contents) : undefined;
    if (name && file && !file.installable && !file.problem) inert.add(name);
  }
  if (!inert.size) return;
  for (const unit of units) {
    const { name = '' } = unit;
    const template = `${name.slice(0, name.indexOf('@', 1))}@.service`;
    if (!unit.enabled || name === template || !name.includes('@', 1) || !name.endsWith('.service')) continue;
    if (!inert.has(template)) continue;
    const message = `enabling ${quote(name)} does nothing, as ${quote(template)} has no [Install] section`;
    report.warn(unit, 'enabled', message, INSTALL_HINT);
  }
}

export function checkUnitPaths({ storage = {}, systemd = {} }: Config, report: Report): void {
  const { files = [], directories = [], links = [] } = storage;
  const nodes = [...files, ...directories, ...links].filter((node) => node.path?.startsWith(UNIT_FOLDER));
  if (!nodes.length) return;
  const written = new Set<string | undefined>();
  for (const { name = '', contents, dropins = [] } of systemd.units ?? []) {
    if (contents) written.add(UNIT_FOLDER + name);
    for (const dropin of dropins) if (dropin.contents) written.add(`${UNIT_FOLDER}${name}.d/${dropin.name ?? ''}`);
  }
  for (const node of nodes) {
    if (!written.has(node.path)) continue;
    const message = `${quote(node.path ?? '')} is also written as a systemd unit or drop-in`;
    report.error(node, 'path', message, 'Keep one of the two.');
  }
}
