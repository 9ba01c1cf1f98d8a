import { once } from 'node:events';
import type { AdminEvent } from '../admin/machine-schemas.js';
import { type AdminClient, AdminRefusal, connectAdmin } from '../app/admin-client.js';
import type { MachineSummary, Step } from '../inventory/schemas.js';
import { parseMac } from '../model/mac.js';
import { fault, printable } from '../source/diagnostic.js';
import type { ClientFlags } from './admin-flags.js';
import { clockOf, stepText, titleOf } from './machines-text.js';
import { inertJson } from './output.js';

/** Tells what is new in each event, as lines. */
function createNarrator({ machines: client }: AdminClient, only: string | undefined) {
  let known = new Map<string, MachineSummary>();
  const line = (at: string, machine: MachineSummary, news: string) =>
    printable(`${clockOf(at)}  ${titleOf(machine)}  ${news}`.trimEnd());

  /** One event may stand for several steps, which only the timeline has. */
  async function stepsSince({ id, lastStep }: MachineSummary, before: Step | undefined): Promise<Step[]> {
    const since = before?.lastAt ?? '';
    if (!lastStep || (lastStep.lastAt <= since && lastStep.step === before?.step)) return [];
    const details = await client.get(id).catch((thrown) => {
      if (!(thrown instanceof AdminRefusal)) throw thrown;
    });
    const steps = details?.boots.toReversed().flatMap(({ steps }) => steps) ?? [lastStep];
    const isTold = ({ step, lastAt }: Step) => step === before?.step && lastAt === since;
    return steps
      .slice(steps.findLastIndex(isTold) + 1)
      .filter(({ lastAt }) => lastAt >= since && lastAt <= lastStep.lastAt);
  }

  return async (event: AdminEvent): Promise<string[]> => {
    const now = new Date().toISOString();
    if (event.type === 'reset') {
      known = new Map((await client.list({ search: only })).machines.map((machine) => [machine.id, machine]));
    } else if (event.type === 'machine-removed') {
      const machine = known.get(event.id);
      known.delete(event.id);
      if (machine) return [line(now, machine, 'is forgotten')];
    } else if (event.type === 'machine') {
      const { machine } = event;
      const before = known.get(machine.id);
      known.set(machine.id, machine);
      const steps = await stepsSince(machine, before?.lastStep);
      return [
        ...steps.map((step) => line(step.lastAt, machine, `${step.step} ${step.outcome}  ${stepText(step)}`)),
        ...(machine.state === before?.state ? [] : [line(now, machine, `is ${machine.state}`)]),
      ];
    }
    return [];
  };
}

function concerns(event: AdminEvent, id: string | undefined): boolean {
  if (event.type === 'machine') return !id || event.machine.id === id;
  return event.type === 'reset' || (event.type === 'machine-removed' && (!id || event.id === id));
}

/** A machine that has not been seen yet will be known by its MAC. */
async function idOf({ machines }: AdminClient, name: string): Promise<string> {
  try {
    return (await machines.get(name)).id;
  } catch (thrown) {
    const mac = thrown instanceof AdminRefusal && parseMac(name);
    if (!mac) throw thrown;
    return mac;
  }
}

export async function watchMachines(name: string | undefined, flags: ClientFlags): Promise<void> {
  const client = connectAdmin(flags);
  const only = name === undefined ? undefined : await idOf(client, name);
  const narrate = flags.json ? async (event: AdminEvent) => [inertJson(event)] : createNarrator(client, only);
  // A reader such as `grep -m1` leaves when it has seen enough.
  process.stdout.on('error', () => process.exit());
  let resets = 0;
  for await (const event of client.events()) {
    if (!concerns(event, only)) continue;
    for (const line of await narrate(event))
      if (!process.stdout.write(`${line}\n`)) await once(process.stdout, 'drain');
    if (event.type !== 'reset' || flags.json) continue;
    console.error(resets++ === 0 ? 'Watching. Ctrl-C ends it.' : 'Too much changed at once, so some is not shown.');
  }
  throw fault(undefined, 'the server has stopped', 'Watch again when it is back.');
}
