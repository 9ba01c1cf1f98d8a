// What the logs of proxyDHCP and of the DHCP server have in common.
import type { Logger } from 'pino';
import type { Message } from '../dhcp/message.js';
import { createLogLimit } from '../source/log-limit.js';

/** Long enough to cover one boot's retries and its second request, to port 4011. */
const STEP_QUIET_MS = 10_000;
const COMPLAINT_QUIET_MS = 300_000;
const XID_DIGITS = 8;

export const xidOf = ({ xid }: Message): string => xid.toString(16).padStart(XID_DIGITS, '0');

/** Each kind of line has a limit of its own, so that a flood of one hides no other. */
export function createDhcpLogLimits(log: Logger) {
  const limit = (lines: string, quietMs: number) =>
    createLogLimit({ quietMs, onFlood: () => log.warn(`Too many DHCP ${lines} to log them all`) });
  return {
    lease: limit('leases', STEP_QUIET_MS),
    offer: limit('offers', STEP_QUIET_MS),
    routine: limit('datagrams', STEP_QUIET_MS),
    refusal: limit('refusals', COMPLAINT_QUIET_MS),
    error: limit('errors', COMPLAINT_QUIET_MS),
  };
}
