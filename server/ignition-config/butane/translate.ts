import { warning } from '../../source/diagnostic.js';
import type { Span } from '../../source/spans.js';
import { type BuiltConfig, checked } from '../built.js';
import { mergeRecords } from '../merge.js';
import { derived, generated, listOf, locate, placed } from '../origin.js';
import { config as schema } from '../schema.js';
import type { Config, Storage } from '../types.js';
import { bootStorage, checkBootDevice } from './boot-device.js';
import { decode } from './decode.js';
import { grubStorage } from './grub.js';
import { dialectOf } from './header.js';
import type { LocalFiles } from './local-files.js';
import { mountUnits, withoutMountSugar } from './mount-units.js';
import { readYaml } from './skeleton.js';
import { Translation } from './translation.js';
import { addTrees } from './trees.js';
import type { Butane, Storage as ButaneStorage } from './types.js';
import { checkVariant } from './variant-rules.js';

function plainStorage(storage: ButaneStorage, translation: Translation): Storage {
  if (!storage.trees && !storage.filesystems) return storage;
  const { trees, ...rest } = storage;
  if (rest.filesystems) rest.filesystems = derived(rest.filesystems, rest.filesystems.map(withoutMountSugar));
  derived(storage, rest);
  return trees ? addTrees(rest, trees, translation) : rest;
}

/** The parts that the sugar stands for. The user's own fields are merged over them, and so can adjust them. */
function impliedParts(butane: Butane, translation: Translation): Config[] {
  const { storage = {}, bootDevice, grub } = butane;
  const { report } = translation;
  const parts: Config[] = [];
  const units = storage.filesystems ? mountUnits(storage, translation) : [];
  if (units.length) parts.push({ systemd: { units: listOf(units.map((unit) => [unit, unit, 'name'])) } });
  if (bootDevice) checkBootDevice(bootDevice, report);
  for (const implied of [bootDevice && bootStorage(bootDevice), grub && grubStorage(grub, report)]) {
    if (implied) parts.push({ storage: implied });
  }
  return parts.map((part) => generated(part, butane));
}

function translate(butane: Butane, translation: Translation): Config {
  const { variant: _variant, version: _version, bootDevice: _boot, grub: _grub, ignition = {}, ...sections } = butane;
  const settings = placed({ version: translation.dialect.spec, ...ignition }, (key) => {
    return key === 'version' ? locate(butane, key) : locate(ignition, key);
  });
  if (sections.storage) sections.storage = plainStorage(sections.storage, translation);
  let config: Config = derived(butane, { ignition: settings, ...sections });
  for (const part of impliedParts(butane, translation)) {
    config = mergeRecords(derived(part, { ignition: {}, ...part }), config, schema);
  }
  translation.report.stopOnErrors();
  if (config.storage) checkVariant(config.storage, translation);
  return config;
}

export function buildButane(spans: readonly Span[], files: LocalFiles | undefined, strict = false): BuiltConfig {
  const document = readYaml(spans);
  const dialect = dialectOf(document);
  const translation = new Translation({ dialect, files, file: spans[0]?.file.name ?? '' });
  const { ignoredFrom } = document.tree;
  if (ignoredFrom !== undefined) {
    const hint = 'Remove the "---", or move the rest to a file of its own.';
    translation.report.add(warning(document.source.locate(ignoredFrom), 'only the first YAML document is read', hint));
  }
  return checked(translate(decode(document, translation), translation), translation.report, dialect.variant, strict);
}
