// What a machine may tell the boot port. docs/install.md says what a stranger could do with the same.
import { InventoryError } from '../inventory/errors.js';
import { begin, finish, holdsToken, type InstallOutcome } from '../inventory/installs.js';
import type { Inventory } from '../inventory/inventory.js';
import type { Happening } from '../inventory/timeline.js';
import { fault } from '../source/diagnostic.js';
import type { BootService } from './boot-service.js';
import { causeOf } from './denial-log.js';
import { type HardwareReport, parseReport } from './hardware-report.js';
import { diskFor } from './installer.js';
import { BadRequest, type BootRequest } from './request.js';

export const REPORTS = ['hardware', 'begin', 'done', 'failed'] as const;
export type Report = (typeof REPORTS)[number];

export interface Receipt {
  /** For the machine. */
  answer: string;
  /** For the log. */
  step: Happening;
}

/** Throws a BadRequest, an InventoryError if the report is out of turn, or a Fault if it should be sent again. */
export type ReportDesk = (report: Report, request: BootRequest, fields: URLSearchParams) => Promise<Receipt>;

const TOKEN = /^[0-9a-f]{32,128}$/;

const outOfTurn = (message: string) => new InventoryError('conflict', [{ message }]);

function tokenIn(fields: URLSearchParams): string {
  const token = fields.get('token') ?? '';
  if (TOKEN.test(token)) return token;
  throw new BadRequest('the report has no token');
}

export function createReportDesk(boot: BootService, inventory: Inventory): ReportDesk {
  const { records, sightings } = inventory;

  /** An installer that was booted for another profile or disk than the machine has now must not go on. */
  function planFor(request: BootRequest, fields: URLSearchParams) {
    const decision = boot.decide(request);
    if (decision.localBoot) throw outOfTurn(`no install is due: ${decision.localBoot.reason}`);
    if (decision.outcome === 'held') throw fault(undefined, causeOf(decision)?.message ?? '');
    if (decision.outcome !== 'matched' || !decision.profile.install) throw outOfTurn('no install is due');
    const plan = { profile: decision.group.profile, disk: diskFor(decision.group, decision.profile, request) };
    if (plan.profile === fields.get('profile') && plan.disk === fields.get('disk')) return plan;
    throw outOfTurn('its profile or disk was changed after it booted, so it must be booted again');
  }

  async function started(mac: string, request: BootRequest, fields: URLSearchParams): Promise<Receipt> {
    const token = tokenIn(fields);
    await records.change(() => begin(inventory, mac, token, planFor(request, fields)));
    const { record } = records.byMac.get(mac) ?? {};
    const { run, disk, profile, reason } = record?.install ?? {};
    if (!run || !holdsToken(record, token)) {
      sightings.step(mac, request.address, { step: 'failed', outcome: 'failed', detail: reason, profile });
      throw outOfTurn(reason ?? 'another installer has begun');
    }
    const detail = `to ${disk}, ${run.mayWipe ? 'which it may wipe' : 'if that is blank'}`;
    return {
      answer: run.mayWipe ? 'may-wipe' : 'blank-only',
      step: { step: 'install', outcome: 'ok', detail, profile },
    };
  }

  async function ended(mac: string, fields: URLSearchParams, outcome: InstallOutcome): Promise<Receipt> {
    const token = tokenIn(fields);
    await records.change(() => finish(inventory, mac, token, outcome));
    const { disk, profile, reason } = records.byMac.get(mac)?.record.install ?? {};
    const step: Happening =
      outcome.state === 'failed'
        ? { step: 'failed', outcome: 'failed', detail: reason, profile }
        : { step: 'done', outcome: 'ok', detail: `installed to ${disk}${reason ? `, but ${reason}` : ''}`, profile };
    return { answer: 'noted', step };
  }

  /** One report for each config that was fetched. */
  function running(mac: string, found: HardwareReport | undefined): Receipt {
    if (!found) throw new BadRequest('the report tells of no hardware');
    const last = sightings.get(mac)?.steps.findLast(({ step }) => step === 'ignition' || step === 'done');
    if (last?.step !== 'ignition' || last.outcome !== 'ok') throw outOfTurn('no boot of this machine is under way');
    const { group, profile } = last;
    return { answer: 'noted', step: { step: 'done', outcome: 'ok', detail: 'it is running', group, profile } };
  }

  return async (report, request, fields) => {
    const mac = request.labels.get('mac');
    if (!mac) throw new BadRequest('the report names no MAC');
    const found = parseReport(fields.get('hardware') ?? '');
    const reason = fields.get('reason')?.replace(/\s+/g, ' ').trim() || undefined;
    const takers: Record<Report, () => Receipt | Promise<Receipt>> = {
      hardware: () => running(mac, found),
      begin: () => started(mac, request, fields),
      done: () => ended(mac, fields, { state: 'installed', reason, macs: found?.macs ?? [] }),
      failed: () => ended(mac, fields, { state: 'failed', reason: reason ?? 'the installer gave no reason' }),
    };
    const receipt = await takers[report]();
    sightings.step(mac, request.address, receipt.step);
    if (found) sightings.learn(mac, found.facts, found.hardware);
    inventory.bindSoon();
    return receipt;
  };
}
