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
import { ConfigCache, type Rendered } from './config-cache.js';
import { envFile } from './env-file.js';
import { grubConfig } from './grub.js';
import { reportingTo, withReport } from './hardware-report.js';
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
  readonly #configs = new ConfigCache();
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
    if (profile.os && profile.install) {
      this.#assembled('ignition', subject);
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
    if (!request.labels.has('mac')) return this.#assembled('ignition', subject).body;
    const config = this.#assembled('reporting', subject);
    return reportingTo(`${request.origin()}/report/hardware?${queryOf(request.labels)}`, config);
  }

  #ignition(subject: Subject): Buffer | undefined {
    if (!hasIgnition(subject.group, subject.profile, this.#options.sshKeys)) return undefined;
    return this.#assembled('ignition', subject).body;
  }

  #assembled(kind: 'ignition' | 'reporting', subject: Subject): Rendered {
    const { group, profile, request } = subject;
    const rendered = this.#configs.get(kind, subject, (variables) => {
      const { config } = assembleIgnition({ ...this.#options, group, profile }, templateRenderer(subject, variables));
      const json = serializeConfig(config);
      const { body, gap } = kind === 'reporting' ? withReport(json) : { body: Buffer.from(json), gap: undefined };
      return { body, gap, spec: config.version };
    });
    const { spec = '' } = rendered;
    if (request.newestSpec === undefined || canRead(request.newestSpec, spec)) return rendered;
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
    return this.#configs.get(folder, subject, make).body;
  }
}
