import { isIPv4 } from 'node:net';
import { networkInterfaces } from 'node:os';
import { formatAddress, isLoopback, isWildcard } from '../app/address.js';
import { type Listeners, listenersFor, type ServeFlags } from '../app/serve-settings.js';
import { prefixLengthOf } from '../dhcp/addresses.js';
import type { Nic } from '../netboot/nic.js';
import { attempt, error, errorCode, Fault } from '../source/diagnostic.js';
import { type DhcpConfigs, dhcpConfigs } from './dhcp-configs.js';
import { checkFiles, checkState } from './files.js';
import { doubt, type Finding, findingOf, ok, type Topic } from './finding.js';
import { checkLan } from './lan.js';
import { checkPorts } from './ports.js';
import { findListeners } from './processes.js';
import { findRunning } from './running.js';

export interface Report {
  findings: Finding[];
  /** Whether a firesteel is serving there already. */
  running: boolean;
  /** Undefined if firesteel is the DHCP server, or has no address that machines could be sent to. */
  dhcpConfigs: DhcpConfigs | undefined;
}

/** One check that cannot be made stops no other. */
function guarded(topic: Topic, check: Promise<Finding[]>): Promise<Finding[]> {
  return check.catch((thrown) => {
    if (thrown instanceof Fault) return thrown.diagnostics.map((diagnostic) => findingOf(topic, diagnostic));
    if (!errorCode(thrown)) throw thrown;
    return [findingOf(topic, error(undefined, thrown.message, 'Run this as the user that serves.'))];
  });
}

function checkNic(nic: Nic | undefined): Finding {
  if (!nic) return doubt('interface', 'none is named, so no LAN is examined', 'Add --interface NAME.');
  const has = `${nic.name} has the address ${nic.address}/${prefixLengthOf(nic.netmask)}`;
  if (networkInterfaces()[nic.name]) return ok('interface', has);
  return doubt('interface', `${has}, but no link`, 'Check the cable. An empty bridge has none until a machine joins.');
}

async function examineNetwork(flags: ServeFlags, listeners: Listeners): Promise<Report> {
  const { nic, dhcp, http } = listeners;
  const host = nic?.address ?? (isWildcard(http.host) ? '127.0.0.1' : http.host);
  const others = findListeners();
  const running = await findRunning(host, http.port, others);
  const httpPort = running?.httpPort ?? http.port;
  const findings = [checkNic(nic)];
  if (running) findings.push(ok('ports', `firesteel is running, on ${formatAddress({ host, port: httpPort })}`));
  const ports = await checkPorts(listeners, running, others);
  findings.push(...ports.findings);
  if (!running && !flags.store) findings.push(...(await guarded('state', checkState(flags, dhcp !== undefined))));
  if (nic && !ports.privileged) {
    findings.push(doubt('lan', 'other servers cannot be looked for without privileges', 'Run this with sudo.'));
  } else if (nic) {
    const leasing = dhcp?.subnets.some(({ local }) => local) === true;
    const options = { nic, leasing, force: flags.dhcpForce === true, isRunning: running !== undefined };
    findings.push(...(await guarded('lan', checkLan(options))));
  }
  const isReachable = isIPv4(host) && (nic !== undefined || !isLoopback(host));
  const wantsConfigs = isReachable && !dhcp && !flags.webSsl;
  return {
    findings,
    running: running !== undefined,
    dhcpConfigs: wantsConfigs ? dhcpConfigs(host, httpPort) : undefined,
  };
}

/** Whether `serve`, with these flags, could boot machines. It changes nothing, and takes no lease. */
export async function examine(flags: ServeFlags): Promise<Report> {
  const listeners = attempt(() => listenersFor(flags));
  if (listeners instanceof Fault) {
    const findings = listeners.diagnostics.map((diagnostic) => findingOf('interface', diagnostic));
    findings.push(...(await guarded('data', checkFiles(flags, undefined))));
    return { findings, running: false, dhcpConfigs: undefined };
  }
  const files = await guarded('data', checkFiles(flags, listeners.dhcp));
  const report = await examineNetwork(flags, listeners);
  return { ...report, findings: [...report.findings, ...files] };
}
