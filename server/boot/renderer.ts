import { LRUCache } from 'lru-cache';
import type { AssetLibrary } from '../assets/library.js';
import type { Catalog } from '../catalog/catalog.js';
import type { ConfigTemplate } from '../catalog/config-template.js';
import { canRead, serializeConfig } from '../ignition-config/index.js';
import type { Group } from '../model/group.js';
import { architectureOf } from '../model/machine.js';
import type { Profile } from '../model/profile.js';
import { fault } from '../source/diagnostic.js';
import { joinSpans, type Span } from '../source/spans.js';
import type { Variables } from '../template/template.js';
import { type BootPlan, bootPlan, type LiveSystem } from './boot-plan.js';
import { envFile } from './env-file.js';
import { grubConfig } from './grub.js';
import { withReport } from './hardware-report.js';
import { assembleIgnition, hasIgnition } from './ignition.js';
import { diskFor, installerConfig } from './installer.js';
import { ipxeScript } from './ipxe.js';
import { queryOf } from './request.js';
import { refuseActiveText } from './request-text.js';
import { checkUserData } from './user-data.js';
import { type Subject, variablesFor } from './variables.js';

/** The files that a machine can ask for. */
export const RESOURCES = ['ipxe', 'grub', 'ignition', 'generic', 'cloud', 'metadata'] as const;
export type Resource = (typeof RESOURCES)[number];

export interface RendererOptions {
  catalog: Catalog;
  images: Pick<AssetLibrary, 'image'>;
  /** Keys for every machine. */
  sshKeys: readonly string[];
  /** OpenPGP keys that installers trust in place of Flatcar's. */
  flatcarKey?: Buffer | undefined;
}

interface Rendered {
  body: Buffer;
  /** Of an Ignition config. */
  spec?: string;
}

const CACHE_BYTES = 64 * 1024 * 1024;
const BYTES_PER_ENTRY = 300;

/** Renders a template for one subject. Throws a Fault. */
export function templateRenderer({ request }: Subject, variables: Variables): (template: ConfigTemplate) => Span[] {
  return (template) => {
    const spans = template.render(variables);
    refuseActiveText(spans, request, template.format !== 'text');
    return spans;
  };
}

/** Undefined if the profile names none. Throws a Fault. */
export function textConfig(
  catalog: Catalog,
  folder: 'generic' | 'cloud',
  subject: Subject,
  variables: Variables,
): string | undefined {
  const reference = subject.profile.configs[folder];
  if (!reference) return undefined;
  const spans = templateRenderer(subject, variables)(catalog.template(folder, reference));
  const joined = joinSpans(spans, ({ text }) => text);
  if (folder === 'cloud') checkUserData(joined);
  return joined.text;
}

/** Makes the files of a machine whose group is known. */
export class Renderer {
  readonly #options: RendererOptions;
  /** By group, or by group and request for a template that reads the request. */
  readonly #configs = new LRUCache<string, Rendered>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ body }, key) => body.length + key.length + BYTES_PER_ENTRY,
  });
  /** By profile, or by group for one that adds arguments. */
  readonly #plans = new Map<Profile | Group, { system: LiveSystem | undefined; plan: BootPlan | undefined }>();
  /** The groups for which a template has read what the inventory knows. That is then part of the key. */
  readonly #readMachine = new Set<string>();
  /** By the config that the report is added to. */
  readonly #reporting = new WeakMap<Buffer, (url: string) => string>();
  readonly #keys = new WeakMap<Group, { resource: Resource; profile: Profile; key: string }>();
  #generation = 0;

  constructor(options: RendererOptions) {
    this.#options = options;
  }

  /** Undefined if the profile names no such file. Throws a Fault. */
  render(resource: Resource, subject: Subject): string | Buffer | undefined {
    if (this.#generation !== this.#options.catalog.generation) {
      this.#generation = this.#options.catalog.generation;
      this.#configs.clear();
      this.#plans.clear();
      this.#readMachine.clear();
    }
    const { profile, request } = subject;
    if (resource === 'ignition') return request.stage ? this.#liveConfig(subject) : this.#ignition(subject);
    if (resource === 'metadata') return envFile(variablesFor(subject), request);
    if (resource === 'generic' || resource === 'cloud') return this.#text(resource, subject);
    const plan = this.#plan(subject);
    if (profile.install) diskFor(subject.group, profile, request);
    return plan && (resource === 'ipxe' ? ipxeScript(plan, request) : grubConfig(plan, request, profile));
  }

  #plan({ group, profile, request }: Subject): BootPlan | undefined {
    const system: LiveSystem | undefined = profile.os && {
      name: profile.os.name,
      image: this.#options.images.image(profile.os, architectureOf(request)),
      stage: profile.install ? 'install' : 'live',
    };
    const owner = group.changesScript ? group : profile;
    const known = this.#plans.get(owner);
    if (known && known.system?.image === system?.image) return known.plan;
    const plan = bootPlan(group, profile, system);
    this.#plans.set(owner, { system, plan });
    return plan;
  }

  /** The machine's own config is rendered for an installer too, so that none starts which could not finish. */
  #liveConfig(subject: Subject): string | Buffer {
    const { group, profile, request } = subject;
    const { images, sshKeys, flatcarKey } = this.#options;
    const own = this.#assembled(subject);
    if (profile.os && profile.install) {
      this.#plan(subject);
      const image = images.image(profile.os, architectureOf(request));
      return installerConfig({
        ...subject,
        image,
        sshKeys,
        flatcarKey,
        hasConfig: hasIgnition(group, profile, sshKeys),
      });
    }
    if (!request.labels.has('mac')) return own;
    const reporting = this.#reporting.get(own) ?? withReport(String(own));
    this.#reporting.set(own, reporting);
    return reporting(`${request.origin()}/report/hardware?${queryOf(request.labels)}`);
  }

  #ignition(subject: Subject): Buffer | undefined {
    return hasIgnition(subject.group, subject.profile, this.#options.sshKeys) ? this.#assembled(subject) : undefined;
  }

  #assembled(subject: Subject): Buffer {
    const { group, profile, request } = subject;
    const { body, spec = '' } = this.#remembered('ignition', subject, (variables) => {
      const { config } = assembleIgnition({ ...this.#options, group, profile }, templateRenderer(subject, variables));
      return { body: Buffer.from(serializeConfig(config)), spec: config.version };
    });
    if (request.newestSpec === undefined || canRead(request.newestSpec, spec)) return body;
    throw fault(
      profile.locate(['ignition_id']),
      `the config is of spec ${spec}, and this machine's Ignition reads none newer than ${request.newestSpec}`,
      `Write the config and its snippets in spec ${request.newestSpec} or older, or boot a newer OS.`,
    );
  }

  #text(folder: 'generic' | 'cloud', subject: Subject): Buffer | undefined {
    if (!subject.profile.configs[folder]) return undefined;
    const make = (variables: Variables) => ({
      body: Buffer.from(textConfig(this.#options.catalog, folder, subject, variables) ?? ''),
    });
    return this.#remembered(folder, subject, make).body;
  }

  /** The same string each time, whose hash is then known. A claim's group is not the catalog's, so the profile counts. */
  #keyOf(resource: Resource, group: Group, profile: Profile): string {
    const known = this.#keys.get(group);
    if (known?.resource === resource && known.profile === profile) return known.key;
    const key = [resource, group.file, profile.file].join('\0');
    this.#keys.set(group, { resource, profile, key });
    return key;
  }

  #remembered(resource: Resource, subject: Subject, make: (variables: Variables) => Rendered): Rendered {
    const { group, profile, request } = subject;
    const groupKey = this.#keyOf(resource, group, profile);
    const forGroup = this.#configs.get(groupKey);
    if (forGroup) return forGroup;
    const requestKey = `${groupKey}\0${request.address}\0${request.rawQuery}`;
    const forRequest = this.#configs.get(requestKey);
    if (forRequest) return forRequest;
    const machineKey = () => `${requestKey}\0${JSON.stringify(subject.machine())}`;
    const forMachine = this.#readMachine.has(groupKey) && this.#configs.get(machineKey());
    if (forMachine) return forMachine;
    const read = new Set<string>();
    const rendered = make(variablesFor(subject, (what) => read.add(what)));
    if (read.has('machine')) this.#readMachine.add(groupKey);
    this.#configs.set(read.has('machine') ? machineKey() : read.size > 0 ? requestKey : groupKey, rendered);
    return rendered;
  }
}
