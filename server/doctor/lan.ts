import { isServerPortTaken } from '../netboot/dhcp-ports.js';
import { localRivalFault, rivalFault } from '../netboot/dhcp-server.js';
import type { Nic } from '../netboot/nic.js';
import { type FoundServer, searchForServers } from '../netboot/server-search.js';
import type { Fault } from '../source/diagnostic.js';
import { doubt, type Finding, findingOf, ok } from './finding.js';

export interface LanOptions {
  nic: Nic;
  /** Whether the flags have firesteel hand out addresses on this LAN. */
  leasing: boolean;
  force: boolean;
  isRunning: boolean;
}

function bootFinding({ address, leases, bootFile, nextServer }: FoundServer, nic: Nic): Finding {
  const source = bootFile && URL.canParse(bootFile) ? new URL(bootFile).hostname : (nextServer ?? address);
  if (leases && source === nic.address) return ok('lan', `the DHCP server at ${address} sends firmware to this host`);
  const offer = bootFile ? `"${bootFile}" from ${source}` : 'a boot menu';
  return {
    topic: 'lan',
    status: 'fault',
    message: `the ${leases ? 'DHCP' : 'PXE'} server at ${address} offers ${offer}, which machines may take in place of firesteel's`,
    hint: leases
      ? 'Take the boot file out of its settings, or put the lines below in its place.'
      : "Stop it, or have it ignore these machines' MACs.",
  };
}

function withoutRange(leasers: FoundServer[], sharesPort: boolean, nic: Nic): Finding[] {
  const addresses = leasers.map(({ address }) => address).join(' and ');
  const findings: Finding[] = [];
  if (leasers.length > 1) {
    const hint = 'Unless they are meant to work as a pair, stop all but one.';
    findings.push(doubt('lan', `the DHCP servers at ${addresses} all hand out addresses`, hint));
  } else if (addresses) {
    findings.push(ok('lan', `the DHCP server at ${addresses} hands out addresses`));
  } else if (!sharesPort) {
    const hint =
      "Machines need one: add --dhcp-range FIRST-LAST, unless the LAN's answers only machines that it knows.";
    findings.push(doubt('lan', `no DHCP server answers on ${nic.name}`, hint));
  }
  if (sharesPort) {
    const message = 'a DHCP server on this host shares port 67, and alone gets the requests from relays';
    findings.push(doubt('lan', message, 'If machines boot from behind a relay, give that server the lines below.'));
  }
  return findings;
}

/** Who else answers DHCP and PXE. Throws a Fault. */
export async function checkLan({ nic, leasing, force, isRunning }: LanOptions): Promise<Finding[]> {
  const found = await searchForServers({ nic });
  const isOwn = (server: FoundServer) =>
    server.address === nic.address && (server.isFiresteel || (isRunning && !server.leases));
  const others = found.filter((server) => !isOwn(server));
  const leasers = others.filter(({ leases }) => leases);
  const ownLeases = found.some((server) => isOwn(server) && server.leases);
  const sharesPort = !isRunning && (await isServerPortTaken(nic));
  const booters = others.filter(({ boots }) => boots).map((server) => bootFinding(server, nic));
  if (booters.length === 0) booters.push(ok('lan', `no other server offers a boot file on ${nic.name}`));
  if (!leasing && !ownLeases) return [...withoutRange(leasers, sharesPort, nic), ...booters];

  const faults: Fault[] = leasers.map((server) => rivalFault(nic, server));
  if (sharesPort) faults.push(localRivalFault(nic));
  const rivals = faults.flatMap(({ diagnostics }) => diagnostics);
  return [
    ...(ownLeases ? [ok('lan', 'the running firesteel hands out addresses')] : []),
    ...rivals.map((diagnostic) => findingOf('lan', diagnostic, force ? 'warning' : 'fault')),
    ...(rivals.length === 0 ? [ok('lan', `no other DHCP server answers on ${nic.name}`)] : []),
    ...booters,
  ];
}
