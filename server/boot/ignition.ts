import type { Catalog } from '../catalog/catalog.js';
import type { ConfigTemplate } from '../catalog/config-template.js';
import {
  type BuiltConfig,
  buildConfig,
  embeddedSshKeys,
  emptyConfig,
  mergeConfigs,
  withSshKeys,
} from '../ignition-config/index.js';
import type { Entry, Reference } from '../model/entry.js';
import type { Group } from '../model/group.js';
import type { OsName } from '../model/os.js';
import type { Profile } from '../model/profile.js';
import { isPrivateKey, keyDiagnostic } from '../model/ssh-key.js';
import { type Diagnostic, Fault, fault, warning } from '../source/diagnostic.js';
import type { Span } from '../source/spans.js';

export interface IgnitionSources {
  catalog: Catalog;
  group: Group;
  profile: Profile;
  /** Keys for every machine, which come last. */
  sshKeys: readonly string[];
}

/** The major versions of the spec that each OS reads, and the newest spec that every current release of it does. */
const SPECS: Record<OsName, { majors: string[]; usual: string; variant?: string }> = {
  flatcar: { majors: ['2', '3'], usual: '3.3.0', variant: 'flatcar' },
  'fedora-coreos': { majors: ['3'], usual: '3.3.0', variant: 'fcos' },
  'container-linux': { majors: ['2'], usual: '2.2.0' },
};

/** A key that was refused counts too: its machine must wait for a config, and not boot with none. */
function addsToConfig({ sshKeys, snippets, ignitionErrors }: Entry): boolean {
  return sshKeys.length + snippets.length + ignitionErrors.length > 0;
}

export function hasIgnition(group: Group, profile: Profile, sshKeys: readonly string[]): boolean {
  return profile.configs.ignition !== undefined || sshKeys.length > 0 || addsToConfig(profile) || addsToConfig(group);
}

function checkPart(part: BuiltConfig, reference: Reference, os: OsName | undefined): Diagnostic[] {
  const secret = embeddedSshKeys(part).find(({ key }) => isPrivateKey(key));
  if (secret) throw new Fault(keyDiagnostic(secret.key, secret.location));
  if (!os) return [];
  const { majors, usual, variant } = SPECS[os];
  if (!majors.includes(part.version.charAt(0))) {
    throw fault(
      reference.at(),
      `${os} cannot read ${reference.name}, which is of spec ${part.version}`,
      `Write it in spec ${usual}.`,
    );
  }
  if (!part.variant || part.variant === variant) return [];
  return [
    warning(
      reference.at(),
      `${reference.name} is Butane for ${part.variant}, and the OS is ${os}`,
      `Write "variant: ${variant}".`,
    ),
  ];
}

/** The profile's config, then its snippets, the group's snippets and the SSH keys. Throws a Fault. */
export function assembleIgnition(
  { catalog, group, profile, sshKeys }: IgnitionSources,
  render: (template: ConfigTemplate) => Span[],
): { config: BuiltConfig; parts: BuiltConfig[]; warnings: Diagnostic[] } {
  const errors = [...profile.ignitionErrors, ...group.ignitionErrors];
  if (errors.length > 0) throw new Fault(errors);
  const warnings: Diagnostic[] = [];
  const parts = [profile.configs.ignition ?? [], profile.snippets, group.snippets].flat().map((reference) => {
    const template = catalog.template('ignition', reference);
    const format = template.format === 'ignition' ? 'ignition' : 'butane';
    const part = buildConfig(render(template), { format, files: catalog.localFiles });
    warnings.push(...checkPart(part, reference, profile.os?.name));
    return part;
  });
  const merged =
    parts.length > 0
      ? parts.reduce((base, part) => mergeConfigs(base, part))
      : emptyConfig(SPECS[profile.os?.name ?? 'flatcar'].usual);
  const config = withSshKeys(merged, [...profile.sshKeys, ...group.sshKeys, ...sshKeys]);
  return {
    config,
    parts,
    warnings: [...new Set([...parts.flatMap((part) => part.warnings), ...config.warnings, ...warnings])],
  };
}
