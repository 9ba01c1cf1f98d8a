import type { IncomingMessage, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import type { Logger } from 'pino';
import { REPORTS, type Report, type ReportDesk } from '../boot/reports.js';
import { BadRequest } from '../boot/request.js';
import { InventoryError } from '../inventory/errors.js';
import { Fault, printable } from '../source/diagnostic.js';
import type { Endpoint } from './boot-files.js';
import { bootRequestOf, plainAddress } from './boot-request.js';
import { sendText } from './respond.js';

const MAX_BODY_BYTES = 128 * 1024;
const PATIENCE_MS = 30_000;

const NEWS: Record<Report, string> = {
  hardware: 'reported its hardware',
  begin: 'began its install',
  done: 'finished',
  failed: 'could not be installed',
};

/** Throws a BadRequest. */
async function fieldsOf(message: IncomingMessage): Promise<URLSearchParams> {
  // Any web page could have a browser on the LAN post a form here.
  if (message.headers.origin) throw new BadRequest('reports come from machines, and not from browsers');
  if (!(Number(message.headers['content-length']) <= MAX_BODY_BYTES)) {
    throw new BadRequest(`a report needs a Content-Length of at most ${MAX_BODY_BYTES}`);
  }
  const deadline = setTimeout(() => message.destroy(), PATIENCE_MS);
  try {
    return new URLSearchParams(await text(message));
  } catch {
    throw new BadRequest('the report was cut short');
  } finally {
    clearTimeout(deadline);
  }
}

/** The endpoints that a machine posts to, by path. Its script tries again after a 503, and after nothing else. */
export function reportEndpoints({ takeReport, log }: { takeReport: ReportDesk; log: Logger }): Map<string, Endpoint> {
  async function answer(report: Report, message: IncomingMessage, response: ServerResponse, rawQuery: string) {
    const address = plainAddress(message.socket.remoteAddress);
    let mac: string | undefined;
    try {
      const request = bootRequestOf(message, rawQuery);
      mac = request.labels.get('mac');
      const { answer, step } = await takeReport(report, request, await fieldsOf(message));
      sendText(response, 200, answer);
      const level = report === 'failed' ? 'error' : 'info';
      log[level]({ step: step.step, mac, address }, `${NEWS[report]}: ${printable(step.detail ?? '')}`);
    } catch (thrown) {
      const status = thrown instanceof BadRequest ? 400 : thrown instanceof InventoryError ? 409 : 503;
      const cause = thrown instanceof Fault ? { hint: thrown.diagnostics[0]?.hint } : { err: thrown };
      const why = (thrown as Error).message;
      log.warn({ step: 'report', mac, address, status, ...cause }, `refused the report "${report}": ${why}`);
      response.setHeader('Connection', 'close');
      sendText(response, status, status === 503 ? "It cannot be taken now. The server's log says why." : why);
    }
  }
  return new Map(REPORTS.map((report) => [`/report/${report}`, (...asked) => void answer(report, ...asked)]));
}
