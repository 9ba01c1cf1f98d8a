import { Counter, collectDefaultMetrics, Gauge, Registry } from 'prom-client';
import type { StatusReader } from './catalog-status.js';
import type { EventStream } from './event-stream.js';
import { listMachines } from './machine-list.js';
import type { AdminServices } from './services.js';

type Counts = Record<string, number>;

/** Every figure is read when it is scraped, and every label has a fixed set of values. */
export function createMetrics({ inventory }: AdminServices, status: StatusReader, stream: EventStream): Registry {
  const registry = new Registry();
  const registers = [registry];

  function gauge(name: string, help: string, label: string, read: () => Counts | Promise<Counts>): void {
    new Gauge({
      name: `firesteel_${name}`,
      help,
      labelNames: [label],
      registers,
      async collect() {
        for (const [value, count] of Object.entries(await read())) this.set({ [label]: value }, count);
      },
    });
  }

  gauge(
    'machines',
    'Machines in the inventory.',
    'state',
    async () => (await listMachines(inventory, { limit: 0 })).counts,
  );
  gauge('claims', 'Claims.', 'state', () => {
    const claims = inventory.claims.list();
    const bound = claims.filter(({ state }) => state === 'bound').length;
    return { pending: claims.length - bound, bound };
  });
  gauge('catalog_files', 'Groups and profiles.', 'kind', () => ({
    group: status('scrape').groups,
    profile: status('scrape').profiles,
  }));
  gauge('catalog_diagnostics', 'What is wrong in the data directory.', 'severity', () => ({
    error: status('scrape').errors,
    warning: status('scrape').warnings,
  }));
  new Gauge({
    name: 'firesteel_event_streams',
    help: 'Open event streams of the admin API.',
    registers,
    collect() {
      this.set(stream.readers);
    },
  });
  new Counter({
    name: 'firesteel_boot_steps_total',
    help: "Steps of machines' boots since the server started.",
    labelNames: ['step', 'outcome'],
    registers,
    collect() {
      this.reset();
      for (const { step, outcome, count } of inventory.stepCounts()) this.inc({ step, outcome }, count);
    },
  });
  collectDefaultMetrics({ register: registry });
  // These gauges are named like counters, which promtool refuses. Each has a twin without the suffix.
  for (const kind of ['handles', 'requests', 'resources']) registry.removeSingleMetric(`nodejs_active_${kind}_total`);
  return registry;
}
