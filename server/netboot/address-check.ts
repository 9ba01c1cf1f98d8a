import { setTimeout as sleep } from 'node:timers/promises';
import { neighbours } from './linux-network.js';
import type { Nic } from './nic.js';
import { openNicSocket } from './nic-socket.js';

const DISCARD_PORT = 9;
/** A machine on the LAN answers ARP within a millisecond or so. */
const WAIT_MS = 50;
/** Each check takes a place in the kernel's small table of neighbours for some seconds, so a crowd goes unchecked. */
const BUDGET = { checks: 64, ms: 5000 };

export interface AddressCheck {
  /** The MAC of the machine that answers at an address of this LAN, if one does and there is time to ask. */
  userOf(address: string): Promise<string | undefined> | undefined;
  close(): Promise<void>;
}

/**
 * Looks for a machine at an address before it is offered (RFC 2131, section 2.2). Node cannot send ICMP, but an empty
 * datagram makes the kernel ask by ARP, which a firewall does not hide from.
 */
export async function openAddressCheck(nic: Nic): Promise<AddressCheck> {
  const ignore = () => {};
  const socket = await openNicSocket({
    nic,
    address: nic.address,
    port: 0,
    shared: false,
    onDatagram: ignore,
    onError: ignore,
  });
  let budget = { left: 0, until: 0 };

  async function ask(address: string): Promise<string | undefined> {
    socket.send(Buffer.alloc(0), { address, port: DISCARD_PORT });
    await sleep(WAIT_MS);
    return neighbours(nic.name).get(address);
  }

  return {
    userOf(address) {
      const now = performance.now();
      if (now >= budget.until) budget = { left: BUDGET.checks, until: now + BUDGET.ms };
      return budget.left-- > 0 ? ask(address) : undefined;
    },
    close: socket.close,
  };
}
