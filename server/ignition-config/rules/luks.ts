import type { Report } from '../report.js';
import type { CustomPin, Luks, Tang } from '../types.js';
import { checkUrl, WEB_SCHEMES } from './resources.js';
import { checkChoice, checkLabel, checkPath, choices, forbid, isStrictJson, required } from './values.js';

const MAX_LUKS_LABEL = 47;
const BUILT_IN_PINS = ['tpm2', 'tang', 'sss'];

export function checkLuks(luks: Luks, report: Report): void {
  if (luks.name?.includes('/')) {
    report.error(luks, 'name', 'the name of a LUKS volume holds a slash', 'Give the name that follows /dev/mapper/.');
  }
  checkLabel(luks, 'LUKS', MAX_LUKS_LABEL, report);
  checkPath(luks, 'device', luks.device, report);
  const { clevis = {} } = luks;
  const bound = Boolean(clevis.tang?.length || clevis.tpm2 || clevis.threshold);
  const custom = report.spec === '3.2.0' ? clevis.custom : clevis.custom?.pin;
  if (bound && custom) forbid(clevis, ['custom'], 'together with "tang", "tpm2" or "threshold"', report);
  if (luks.cex?.enabled && (bound || custom)) forbid(luks, ['cex'], 'together with "clevis"', report);
  if (luks.cex?.enabled && luks.keyFile?.source)
    forbid(luks, ['cex'], `together with ${report.name('keyFile')}`, report);
}

export function checkCustomPin(custom: CustomPin, report: Report): void {
  const { pin = '' } = custom;
  if (!pin && !custom.config && (!custom.needsNetwork || report.spec === '3.2.0')) return;
  if (required(custom, 'pin', 'a Clevis pin such as sss', report)) {
    // Spec 3.6 takes any pin.
    const known = choices(BUILT_IN_PINS, BUILT_IN_PINS.includes(pin) ? {} : { [pin]: '3.6.0' });
    checkChoice(custom, 'pin', 'Clevis pin', pin, known, report);
  }
  required(custom, 'config', "the pin's JSON configuration", report);
}

export function checkTang(tang: Tang, report: Report): void {
  if (required(tang, 'url', "the Tang server's URL", report))
    checkUrl(tang, 'url', tang.url ?? '', WEB_SCHEMES, report);
  required(tang, 'thumbprint', 'what tang-show-keys prints on the server', report);
  if (tang.advertisement && !isStrictJson(tang.advertisement)) {
    report.error(tang, 'advertisement', 'the advertisement is not JSON', "Copy what the server's /adv returns.");
  }
}
