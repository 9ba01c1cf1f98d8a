import { type Address, bound, formatAddress } from '../app/address.js';
import { tryTcpPort, tryUdpPort } from '../app/port-check.js';
import type { Listeners } from '../app/serve-settings.js';
import { PORT } from '../dhcp/message.js';
import { BROADCASTS } from '../netboot/dhcp-ports.js';
import type { Nic } from '../netboot/nic.js';
import { openNicSocket } from '../netboot/nic-socket.js';
import { errorCode, Fault } from '../source/diagnostic.js';
import { doubt, type Finding, findingOf, ok } from './finding.js';
import type { Listener } from './processes.js';
import type { Running } from './running.js';

interface Port extends Address {
  service: string;
  protocol: Listener['protocol'];
  flag?: string;
  /** Binds the port as the server would, and lets go of it. */
  bind(): Promise<unknown>;
}

const FIRMWARE_TFTP_PORT = 69;

function tcpPort(service: string, flag: string, address: Address): Port {
  return { ...address, service, flag, protocol: 'tcp', bind: () => tryTcpPort(address) };
}

function tftpPort(address: Address): Port {
  return { ...address, service: 'TFTP', flag: '--tftp-address', protocol: 'udp', bind: () => tryUdpPort(address) };
}

function dhcpPort(service: string, nic: Nic, port: number): Port {
  // Only a socket for broadcasts takes no datagram from a server that shares the port.
  const where = port === PORT.server ? { address: BROADCASTS, shared: true } : { address: nic.address, shared: false };
  const bind = async () => (await openNicSocket({ ...where, nic, port, onDatagram() {}, onError() {} })).close();
  return { service, host: nic.address, port, protocol: 'udp', bind };
}

function portsOf({ nic, dhcp, http, tftp, grpc, admin }: Listeners): Port[] {
  return [
    tcpPort('HTTP', '--address', http),
    ...(tftp ? [tftpPort(tftp)] : []),
    ...(nic ? [dhcpPort(dhcp ? 'DHCP' : 'proxyDHCP', nic, PORT.server), dhcpPort('PXE', nic, PORT.pxe)] : []),
    ...(grpc ? [tcpPort('gRPC', '--rpc-address', grpc)] : []),
    ...(admin && !admin.optional ? [tcpPort('the admin API', '--admin-address', admin)] : []),
  ];
}

async function checkPort(port: Port, running: Running | undefined, others: Listener[]): Promise<Finding> {
  const { service, flag, bind } = port;
  const holders = others.filter((other) => other.protocol === port.protocol && other.port === port.port);
  const isFiresteels = running && (!running.pid || !holders[0] || holders.some(({ pid }) => pid === running.pid));
  const byFiresteel = ok('ports', `the running firesteel has ${formatAddress(port)}, for ${service}`);
  let code: string | undefined;
  try {
    await bound(service, port, flag, () =>
      bind().catch((thrown) => {
        code = errorCode(thrown);
        throw thrown;
      }),
    );
    if (running && holders.some(({ pid }) => pid === running.pid)) return byFiresteel;
    return ok('ports', `${service} can listen on ${formatAddress(port)}`);
  } catch (thrown) {
    const [diagnostic] = thrown instanceof Fault ? thrown.diagnostics : [];
    if (!diagnostic) throw thrown;
    if (code === 'EACCES') return findingOf('privileges', diagnostic, running ? 'warning' : 'fault');
    if (code !== 'EADDRINUSE') return findingOf('ports', diagnostic);
    if (isFiresteels) return byFiresteel;
    const names = [...new Set(holders.map(({ name, pid }) => ` by ${name} (process ${pid})`))].join(' or');
    return findingOf('ports', { ...diagnostic, message: diagnostic.message + names });
  }
}

/** Whether this user may bind the server's ports, and who has them. */
export async function checkPorts(listeners: Listeners, running: Running | undefined, others: Listener[]) {
  const ports = portsOf({ ...listeners, http: { ...listeners.http, port: running?.httpPort ?? listeners.http.port } });
  const findings: Finding[] = [];
  for (const port of ports) findings.push(await checkPort(port, running, others));
  if (listeners.nic && listeners.tftp?.port !== FIRMWARE_TFTP_PORT) {
    const message = `firmware asks for TFTP only on port ${FIRMWARE_TFTP_PORT}`;
    findings.push(doubt('ports', message, 'Leave --tftp-address out, unless that port is forwarded.'));
  }
  const privileged = !findings.some(({ topic }) => topic === 'privileges');
  const privileges = privileged ? [ok('privileges', 'this user may use the ports')] : [];
  return { privileged, findings: [...privileges, ...findings] };
}
