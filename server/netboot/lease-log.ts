import type { Logger } from 'pino';
import type { LeaseRequest } from '../dhcp/lease-request.js';
import { type Decision, HOLD_BACK_MS } from '../dhcp/leasing.js';
import { Fault } from '../source/diagnostic.js';
import { createDhcpLogLimits, xidOf } from './dhcp-log.js';

const IN_USE_HINT = `It stays out of use for ${HOLD_BACK_MS / 60_000} minutes. Keep --dhcp-range clear of addresses that are set by hand.`;

const fieldsOf = ({ client, message }: LeaseRequest) => ({
  mac: client,
  xid: xidOf(message),
});

/** The DHCP server's lines. */
export function createLeaseLog(log: Logger) {
  const mayLog = createDhcpLogLimits(log);

  function routine(fields: { mac?: string; address?: string }, message: string): void {
    if (log.isLevelEnabled('debug') && mayLog.routine(`${fields.mac ?? fields.address} ${message}`)) {
      log.debug(fields, message);
    }
  }

  function complain(level: 'info' | 'warn', fields: { mac?: string; [name: string]: unknown }, message: string): void {
    if (mayLog.refusal(`${fields.mac} ${message}`)) log[level](fields, message);
  }

  function decided(request: LeaseRequest, decision: Decision): void {
    if (decision.verb === 'ignore') {
      const { reason, hint } = decision;
      if (hint) complain('warn', { step: 'no-lease', ...fieldsOf(request), hint }, `Offered no address: ${reason}`);
      else routine(fieldsOf(request), `Ignored a DHCP datagram: ${reason}`);
      return;
    }
    const { verb, address } = decision;
    const fields = { ...fieldsOf(request), address };
    const step = (message: string) =>
      mayLog.lease(`${request.client} ${message}`) && log.info({ step: verb, ...fields }, message);
    if (verb === 'nak') step(`Refused ${address}: ${decision.reason}`);
    else if (verb === 'lease') step(`Leased ${address}`);
    else if (verb === 'release') step(`Got ${address} back`);
    else if (verb === 'decline') {
      const message = `The machine declined ${address}, since another is using it`;
      complain('warn', { step: verb, ...fields, hint: IN_USE_HINT }, message);
    } else routine(fields, `${{ offer: 'Offered', renew: 'Renewed', inform: 'Sent the options to' }[verb]} ${address}`);
  }

  return {
    decided,
    ignored: (address: string, reason: string) => routine({ address }, `Ignored a DHCP datagram: ${reason}`),
    inUse: (address: string, mac: string) =>
      complain('warn', { mac, address, hint: IN_USE_HINT }, `A machine is using ${address} without a lease`),
    otherServer: (address: string) =>
      complain(
        'warn',
        { hint: 'Two servers may hand out one address twice. Stop it, or leave --dhcp-range out.' },
        `A machine took an offer from another DHCP server, at ${address}`,
      ),
    bootOffer(request: LeaseRequest, address: string, file: string, message: string): void {
      if (!mayLog.offer(`${request.client} ${file}`)) return;
      log.info({ step: 'offer', ...fieldsOf(request), address, file }, message);
    },
    noBootOffer: (request: LeaseRequest, uuid: string | undefined, reason: string, hint: string | undefined) =>
      complain('info', { step: 'no-offer', ...fieldsOf(request), uuid, hint }, `Made no boot offer: ${reason}`),
    failed(thrown: Error): void {
      if (!mayLog.error(thrown.message)) return;
      const details = thrown instanceof Fault ? { hint: thrown.diagnostics[0]?.hint } : { err: thrown };
      log.error(details, `DHCP failed: ${thrown.message}`);
    },
  };
}
