import { networkInterfaces } from 'node:os';
import { inNetwork, toNumber } from '../dhcp/addresses.js';
import { error, Fault, fault } from '../source/diagnostic.js';
import { didYouMean } from '../source/suggest.js';
import { attachedSubnets, indexIfUp, interfaceNames, localAddresses } from './linux-network.js';

export interface Nic {
  name: string;
  address: string;
  netmask: string;
}

/** The interface is there, and may yet become usable. */
export class NicNotReady extends Fault {}

function linkedNics(): Nic[] {
  return Object.entries(networkInterfaces()).flatMap(([name, addresses = []]) =>
    addresses.filter(({ family }) => family === 'IPv4').map(({ address, netmask }) => ({ name, address, netmask })),
  );
}

/**
 * Node leaves out an interface with no link, which is how a bridge or a direct cable stays until the first machine
 * is powered on. Each address that Node does not account for belongs to the narrowest such subnet that holds it.
 */
function unlinkedNics(linked: Nic[]): Nic[] {
  const subnets = attachedSubnets()
    .filter(({ name }) => !linked.some((nic) => nic.name === name))
    .sort((a, b) => toNumber(b.netmask) - toNumber(a.netmask));
  return localAddresses()
    .filter((address) => !linked.some((nic) => nic.address === address))
    .flatMap((address) => {
      const [subnet, ...wider] = subnets.filter((subnet) => inNetwork(address, subnet));
      const ambiguous = wider.some(({ name, netmask }) => netmask === subnet?.netmask && name !== subnet.name);
      return subnet && !ambiguous ? [{ ...subnet, address }] : [];
    });
}

/** Whether an address is on the subnet of another interface, and not on this one's. */
export function isOnAnotherNic(address: string, nic: Nic): boolean {
  const others = linkedNics().filter(({ name }) => name !== nic.name);
  return !inNetwork(address, nic) && others.some((other) => inNetwork(address, other));
}

/** The interface of this name, with its first IPv4 address. It must be up, but needs no link yet. */
export function findNic(name: string): Nic {
  const linked = linkedNics();
  const usable = [...linked, ...unlinkedNics(linked)];
  const nic = usable.find((nic) => nic.name === name);
  if (nic) return nic;

  const choices = `Usable interfaces: ${usable.map((nic) => `${nic.name} (${nic.address})`).join(', ') || 'none'}.`;
  const refuse = (message: string, remedy: string) =>
    new NicNotReady(error(undefined, message, `${remedy} ${choices}`));
  const running = Object.keys(networkInterfaces());
  const names = [...running, ...interfaceNames()];
  if (!names.includes(name)) {
    const owner = usable.find(({ address }) => address === name);
    const remedy = owner ? `That is the address of "${owner.name}".` : didYouMean(name, names);
    throw fault(undefined, `there is no network interface "${name}"`, remedy ? `${remedy} ${choices}` : choices);
  }
  if (!running.includes(name) && !indexIfUp(name)) {
    throw refuse(`the interface ${name} is down`, `Bring it up with "ip link set ${name} up".`);
  }
  if (!running.includes(name) && attachedSubnets().some((subnet) => subnet.name === name)) {
    throw refuse(
      `the interface ${name} has no link, and its address cannot be told from another's on the same subnet`,
      'Connect it, or give it a subnet of its own.',
    );
  }
  throw refuse(
    `the interface ${name} has no IPv4 address`,
    `Give it one with "ip address add ADDRESS/PREFIX dev ${name}"; if it is part of a bridge or bond, name that.`,
  );
}
