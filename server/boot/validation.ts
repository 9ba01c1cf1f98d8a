import { exampleMachine, overlaps } from '../catalog/overlaps.js';
import { allowsLogin, embeddedSshKeys } from '../ignition-config/index.js';
import type { Entry } from '../model/entry.js';
import type { Group } from '../model/group.js';
import { SCRIPT_LABELS } from '../model/machine.js';
import type { Profile } from '../model/profile.js';
import { isPublicKey, keyDiagnostic } from '../model/ssh-key.js';
import { attempt, type Diagnostic, Fault, headline, warning } from '../source/diagnostic.js';
import { RequestText, type Value, type Variables } from '../template/template.js';
import { profileOf } from './boot-service.js';
import { assembleIgnition, hasIgnition } from './ignition.js';
import { checkImagesForGrub, checkSelector } from './loader-checks.js';
import { machineVariables } from './machine-variables.js';
import { type AssetIndex, checkReferences, diagnosticsFrom, tidy } from './references.js';
import { Renderer, type RendererOptions, templateRenderer, textConfig } from './renderer.js';
import { queryOf } from './request.js';
import { type Subject, variablesFor } from './variables.js';

/** What the first script might send. A group's own selector replaces these. */
const EXAMPLE_LABELS = {
  mac: '52:54:00:00:00:01',
  uuid: '00000000-0000-4000-8000-000000000001',
  hostname: 'example',
  domain: 'example.com',
  serial: 'EXAMPLE1',
  arch: 'x86_64',
};

const EXAMPLE_SERVER = '192.0.2.1';
const EXAMPLE_ADDRESS = '192.0.2.100';

/** A machine of which the inventory knows all that it can. */
const EXAMPLE_RECORD: Variables = {
  name: 'node1',
  zone: 'zone1',
  claim: 'claim1',
  vendor: 'Example',
  firmware: 'uefi',
  cpus: 1,
  memory_bytes: 2 ** 32,
  virtual: false,
  disks: [{ name: 'sda', bytes: 10 ** 11, rotational: false, model: 'Example', link: '/dev/disk/by-id/ata-Example' }],
  nics: [{ name: 'eth0', mac: EXAMPLE_LABELS.mac }],
};

function exampleSubject(group: Group, profile: Profile): Subject {
  const { labels: own, address, given } = exampleMachine(group);
  const labels = new Map([...Object.entries(EXAMPLE_LABELS), ...own]);
  const request = { labels, address, given, rawQuery: queryOf(labels), origin: () => `http://${EXAMPLE_SERVER}:8080` };
  const machine = () => ({
    ...machineVariables({ ...request, address: address || EXAMPLE_ADDRESS }),
    ...EXAMPLE_RECORD,
  });
  return { group, profile, request, selected: request, machine };
}

/** Runs `check` with variables whose query and machine have every label that a template asks for. */
function withAnyQuery(subject: Subject, check: (variables: Variables) => readonly Diagnostic[]): readonly Diagnostic[] {
  const madeUp = new Set<string>();
  const withAny = (labels: Variables, example: Value) =>
    new Proxy(labels, {
      getOwnPropertyDescriptor(_, label) {
        if (typeof label === 'string' && !Object.hasOwn(labels, label)) {
          madeUp.add(label);
          labels[label] = example;
        }
        return Reflect.getOwnPropertyDescriptor(labels, label);
      },
    });
  const machine = () => ({ ...subject.machine(), labels: withAny({}, 'example') });
  const variables = variablesFor({ ...subject, machine });
  const asked = variables.request as { query: Variables };
  asked.query = withAny(asked.query, new RequestText('example'));
  const found = attempt(() => check(variables));
  if (!(found instanceof Fault)) return found;
  // A fault that quotes the made-up value may not arise with a real one.
  return found.diagnostics.map((diagnostic) =>
    madeUp.size > 0 && diagnostic.message.includes('example')
      ? {
          ...diagnostic,
          severity: 'warning',
          message: `${diagnostic.message} (with "example" for ${[...madeUp].join(', ')})`,
        }
      : diagnostic,
  );
}

function checkIgnition(subject: Subject, options: RendererOptions): readonly Diagnostic[] {
  const { profile } = subject;
  const sources = { ...options, ...subject };
  const noLogin = () => [
    warning(
      profile.locate(['ignition_id']),
      'nobody could log in: there is no SSH key or password',
      'Add "ssh_authorized_keys" to the group or the profile, or pass --ssh-key.',
    ),
  ];
  if (!hasIgnition(subject.group, profile, options.sshKeys)) return profile.os ? noLogin() : [];
  return withAnyQuery(subject, (variables) => {
    const { config, parts, warnings } = assembleIgnition(sources, templateRenderer(subject, variables));
    const unusable = parts.flatMap(embeddedSshKeys).filter(({ key }) => !key.trim().split('\n').every(isPublicKey));
    return [
      ...warnings,
      ...unusable.map(({ key, location }): Diagnostic => ({ ...keyDiagnostic(key, location), severity: 'warning' })),
      ...(allowsLogin(config) ? [] : noLogin()),
    ];
  });
}

/** /ignition is matched afresh, so a URL that drops a label gives the machine some other group's config. */
function checkIgnitionUrl({ group, profile }: Subject): Diagnostic[] {
  const query = /\.config\.url=\S*\/ignition(?:\?(\S*))?(?:\s|$)/.exec(
    [...profile.args, ...group.kernelArgs].join(' '),
  );
  if (!query) return [];
  const sent = new URLSearchParams(query[1]);
  const lost = group.selector.conditions.find(
    ({ key, choices }) =>
      SCRIPT_LABELS.includes(key) &&
      !sent.has(key) &&
      !sent.has(`${key}_hex`) &&
      !choices.some(({ value }) => value === ''),
  );
  if (!lost) return [];
  const message = `the Ignition URL does not send "${lost.key}", so another group will answer it`;
  return [warning(profile.locate(['boot', 'args']), message, `Add ${lost.key}=… to the URL, or use "os".`)];
}

function checkInstallDisk({ group, profile }: Subject): Diagnostic[] {
  if (group.installDisk === undefined || profile.install) return [];
  const hint = `To install, add "install": {} to ${profile.file}.`;
  return [warning(group.locate(['profile']), 'the group names a disk, and its profile runs from RAM', hint)];
}

function checkGrub(subject: Subject, renderer: Renderer): Diagnostic[] {
  const request = { ...subject.request, tftpServer: EXAMPLE_SERVER };
  return [
    ...diagnosticsFrom(() => renderer.render('grub', { ...subject, request })),
    ...checkImagesForGrub(subject.profile),
  ];
}

function checkGroup(subject: Subject, renderer: Renderer, options: RendererOptions): Diagnostic[] {
  return [
    ...diagnosticsFrom(() => renderer.render('ipxe', subject)),
    ...(subject.group.loader === 'grub' ? checkGrub(subject, renderer) : []),
    ...checkIgnitionUrl(subject),
    ...checkInstallDisk(subject),
    ...checkIgnition(subject, options),
    ...(['generic', 'cloud'] as const).flatMap((folder) =>
      withAnyQuery(subject, (variables) => {
        textConfig(options.catalog, folder, subject, variables);
        return [];
      }),
    ),
  ];
}

function repeatedIds(entries: readonly Entry[]): Diagnostic[] {
  const first = new Map(entries.toReversed().map((entry) => [entry.id, entry]));
  return entries.flatMap((entry) => {
    const other = first.get(entry.id);
    if (other === entry) return [];
    return warning(
      entry.locate(['id']),
      `${other?.file} has the id "${entry.id}" too`,
      'Remove "id": it defaults to the file\'s name.',
    );
  });
}

function forGroups(diagnostic: Diagnostic, ids: readonly string[]): Diagnostic {
  const more = ids.length > 3 ? ` and ${ids.length - 3} more` : '';
  return { ...diagnostic, message: `${diagnostic.message} (for group ${ids.slice(0, 3).join(', ')}${more})` };
}

/** Renders every group for a made-up machine, and gives all that is wrong or doubtful. */
export function validateCatalog(options: RendererOptions & { images: AssetIndex }): Diagnostic[] {
  const { catalog, images } = options;
  const renderer = new Renderer(options);
  const groups = catalog.allGroups();
  const inFiles = checkReferences(catalog, images);
  const reported = new Set(inFiles.map(headline));
  const rendered = new Map<string, { diagnostic: Diagnostic; ids: string[] }>();
  for (const group of groups) {
    const profile = attempt(() => profileOf(catalog, group));
    if (profile instanceof Fault) continue;
    for (const diagnostic of tidy(checkGroup(exampleSubject(group, profile), renderer, options))) {
      const key = headline(diagnostic);
      if (reported.has(key)) continue;
      const entry = rendered.get(key) ?? { diagnostic, ids: [] };
      rendered.set(key, entry);
      entry.ids.push(group.id);
    }
  }
  return tidy([
    ...inFiles,
    ...Array.from(rendered.values(), ({ diagnostic, ids }) => forGroups(diagnostic, ids)),
    ...groups.flatMap(checkSelector),
    ...overlaps(groups, catalog.groups),
    ...repeatedIds(groups),
    ...repeatedIds(catalog.allProfiles()),
  ]);
}
