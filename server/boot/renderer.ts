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
import { assembleIgnition, hasIgnition } from './ignition.js';
import { ipxeScript } from './ipxe.js';
import type { BootRequest } from './request.js';
import { refuseActiveText } from './request-text.js';
import { checkUserData } from './user-data.js';
import { variablesFor } from './variables.js';

/** The files that a machine can ask for. */
export const RESOURCES = ['ipxe', 'grub', 'ignition', 'generic', 'cloud', 'metadata'] as const;
export type Resource = (typeof RESOURCES)[number];

/** One machine's request, and the group and profile that it won. */
export interface Subject {
  group: Group;
  profile: Profile;
  request: BootRequest;
}

export interface RendererOptions {
  catalog: Catalog;
  images: Pick<AssetLibrary, 'image'>;
  /** Keys for every machine. */
  sshKeys: readonly string[];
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
    }
    const { group, profile, request } = subject;
    if (resource === 'ignition') return this.#ignition(subject);
    if (resource === 'metadata') return envFile(variablesFor(group, profile, request), request);
    if (resource === 'generic' || resource === 'cloud') return this.#text(resource, subject);
    const plan = this.#plan(subject);
    return plan && (resource === 'ipxe' ? ipxeScript(plan, request) : grubConfig(plan, request, profile));
  }

  #plan({ group, profile, request }: Subject): BootPlan | undefined {
    const system = profile.os && {
      name: profile.os.name,
      image: this.#options.images.image(profile.os, architectureOf(request)),
      runsIgnition: hasIgnition(group, profile, this.#options.sshKeys),
    };
    const owner = group.kernelArgs.length > 0 ? group : profile;
    const known = this.#plans.get(owner);
    if (known && known.system?.image === system?.image && known.system?.runsIgnition === system?.runsIgnition)
      return known.plan;
    const plan = bootPlan(group, profile, system);
    this.#plans.set(owner, { system, plan });
    return plan;
  }

  #ignition(subject: Subject): Buffer | undefined {
    const { group, profile, request } = subject;
    if (!hasIgnition(group, profile, this.#options.sshKeys)) return undefined;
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

  #remembered(
    resource: Resource,
    { group, profile, request }: Subject,
    make: (variables: Variables) => Rendered,
  ): Rendered {
    const groupKey = `${resource}\0${group.file}`;
    const requestKey = `${groupKey}\0${request.address}\0${request.rawQuery}`;
    const known = this.#configs.get(groupKey) ?? this.#configs.get(requestKey);
    if (known) return known;
    let key = groupKey;
    const rendered = make(
      variablesFor(group, profile, request, () => {
        key = requestKey;
      }),
    );
    this.#configs.set(key, rendered);
    return rendered;
  }
}
