import { listenOnDhcpPorts } from './dhcp-ports.js';
import type { Nic } from './nic.js';
import { createProxyResponder, type ProxyResponderOptions } from './proxy-responder.js';

export interface ProxyDhcpOptions extends Omit<ProxyResponderOptions, 'address'> {
  nic: Nic;
}

/**
 * Tells the machines on one interface where to boot from, and leaves their addresses to the LAN's DHCP server.
 * Rejects with Node's own error if port 67 or 4011 cannot be bound.
 */
export function startProxyDhcp({ nic, ...options }: ProxyDhcpOptions): Promise<{ close(): Promise<void> }> {
  const responder = createProxyResponder({ ...options, address: nic.address });
  return listenOnDhcpPorts({ nic, log: options.log, ...responder });
}
