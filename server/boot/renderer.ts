import { LRUCache } from 'lru-cache';
import type { AssetLibrary } from '../assets/library.js';
import type { Catalog } from '../catalog/catalog.js';
import type { ConfigTemplate } from '../catalog/config-template.js';
import { canRead, serializeConfig } from '../ignition-config/index.js';
import type { Group } from '../model/group.js';
import { architectureOf } from '../model/machine.js';
import type { ConfigFolder, Profile } from '../model/profile.js';
import { fault } from '../source/diagnostic.js';
import type { Span } from '../source/spans.js';
import type { Variables } from '../template/template.js';
import { type BootPlan, bootPlan, MAX_COMMAND_LINE } from './boot-plan.js';
import { assembleIgnition, hasIgnition } from './ignition.js';
import { ipxeScript } from './ipxe.js';
import { BadRequest, type BootRequest, queryOf } from './request.js';
import { refuseActiveText } from './request-text.js';
import { variablesFor } from './variables.js';

/** The files that a machine can ask for. */
export type Resource = 'ipxe' | 'ignition' | 'generic';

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

/** Makes the files of a machine whose group is known. */
export class Renderer {
  readonly #options: RendererOptions;
  /** By group, or by group and request for a template that reads the request. */
  readonly #cache = new LRUCache<string, Rendered>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ body }, key) => body.length + key.length + BYTES_PER_ENTRY,
  });
  /** Scripts that are the same for all of a group's machines. */
  #scripts = new WeakMap<Group, string | undefined>();
  #generation = 0;

  constructor(options: RendererOptions) {
    this.#options = options;
  }

  /** Undefined if the profile names no such file. Throws a Fault. */
  render(resource: Resource, subject: Subject): string | Buffer | undefined {
    if (this.#generation !== this.#options.catalog.generation) {
      this.#generation = this.#options.catalog.generation;
      if (this.#cache.size > 0) this.#cache.clear();
      this.#scripts = new WeakMap();
    }
    if (resource === 'ipxe') return this.#script(subject);
    return resource === 'ignition' ? this.#ignition(subject) : this.#text(resource, subject);
  }

  /** Throws a Fault. */
  plan(subject: Subject): BootPlan | undefined {
    const { group, profile, request } = subject;
    if (!profile.os) return bootPlan(group, profile, undefined);
    const origin = request.origin();
    const query = queryOf(request.labels);
    if (query.length > MAX_COMMAND_LINE / 2) throw new BadRequest('the labels are too long for a kernel command line');
    return bootPlan(group, profile, {
      name: profile.os.name,
      image: this.#options.images.image(profile.os, architectureOf(request)),
      origin,
      ignitionUrl: this.#hasIgnition(subject) ? `${origin}/ignition${query && `?${query}`}` : undefined,
    });
  }

  #hasIgnition({ group, profile }: Subject): boolean {
    const { catalog, sshKeys } = this.#options;
    return hasIgnition({ catalog, group, profile, sshKeys });
  }

  #script(subject: Subject): string | undefined {
    const known = this.#scripts.get(subject.group);
    if (known) return known;
    const plan = this.plan(subject);
    const script = plan && ipxeScript(plan);
    if (!subject.profile.os) this.#scripts.set(subject.group, script);
    return script;
  }

  #ignition(subject: Subject): Buffer | undefined {
    if (!this.#hasIgnition(subject)) return undefined;
    const { group, profile, request } = subject;
    const { body, spec = '' } = this.#remembered('ignition', subject, (render) => {
      const { config } = assembleIgnition({ ...this.#options, group, profile }, render);
      return { body: Buffer.from(serializeConfig(config)), spec: config.version };
    });
    if (request.newestSpec === undefined || canRead(request.newestSpec, spec)) return body;
    throw fault(
      profile.locate(['ignition_id']),
      `the config is of spec ${spec}, and this machine's Ignition reads none newer than ${request.newestSpec}`,
      `Write the config and its snippets in spec ${request.newestSpec} or older, or boot a newer OS.`,
    );
  }

  #text(folder: ConfigFolder, subject: Subject): Buffer | undefined {
    const reference = subject.profile.configs[folder];
    if (!reference) return undefined;
    return this.#remembered(folder, subject, (render) => {
      const spans = render(this.#options.catalog.template(folder, reference));
      return { body: Buffer.from(spans.map(({ text }) => text).join('')) };
    }).body;
  }

  #remembered(
    kind: string,
    subject: Subject,
    make: (render: (template: ConfigTemplate) => Span[]) => Rendered,
  ): Rendered {
    const { group, profile, request } = subject;
    const groupKey = `${kind}\0${group.file}`;
    const requestKey = `${groupKey}\0${request.address}\0${request.rawQuery}`;
    const known = this.#cache.get(groupKey) ?? this.#cache.get(requestKey);
    if (known) return known;
    let key = groupKey;
    const variables = variablesFor(group, profile, request, () => {
      key = requestKey;
    });
    const rendered = make(templateRenderer(subject, variables));
    this.#cache.set(key, rendered);
    return rendered;
  }
}
