import type { ServeFlags } from '../app/serve-settings.js';
import type { DhcpConfigs } from '../doctor/dhcp-configs.js';
import { examine } from '../doctor/examine.js';
import type { Finding } from '../doctor/finding.js';
import { count } from '../source/count.js';
import { printable } from '../source/diagnostic.js';
import { printJson } from './output.js';

const WIDTH = { status: 9, topic: 12 };

function findingText({ status, topic, message, hint }: Finding): string {
  const line = `${status.padEnd(WIDTH.status)}${topic.padEnd(WIDTH.topic)}${printable(message)}`;
  return hint ? `${line}\n${' '.repeat(WIDTH.status + WIDTH.topic)}${printable(hint)}` : line;
}

const configsText = ({ dnsmasq, isc, kea }: DhcpConfigs) => `
To have your own DHCP server send machines here, in place of proxyDHCP:

# dnsmasq, in dnsmasq.conf
${dnsmasq}

# ISC dhcpd, at the top level of dhcpd.conf
${isc}

# Kea, inside "Dhcp4" in kea-dhcp4.conf
${kea}
`;

export async function doctor(flags: ServeFlags & { json?: boolean }): Promise<void> {
  const report = await examine(flags);
  const total = (wanted: Finding['status']) => report.findings.filter(({ status }) => status === wanted).length;
  const [faults, warnings] = [total('fault'), total('warning')];
  if (faults > 0) process.exitCode = 1;
  if (flags.json) return printJson({ faults, warnings, ...report });
  console.log(report.findings.map(findingText).join('\n'));
  if (report.dhcpConfigs) console.log(configsText(report.dhcpConfigs));
  console.log(`${count(faults, 'fault')}, ${count(warnings, 'warning')}`);
}
