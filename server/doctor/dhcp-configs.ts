import { type BootClient, CLIENT_ARCHITECTURE, HTTP_CLASS } from '../dhcp/pxe.js';
import { bootFileFor, firmwareOf } from '../netboot/boot-file.js';

/** Settings that have another DHCP server send machines to firesteel, by that server's name. */
export type DhcpConfigs = Record<'dnsmasq' | 'isc' | 'kea', string>;

interface Rule {
  name: string;
  architecture: number;
  httpBoot: boolean;
  file: string;
}

interface Plan {
  address: string;
  script: string;
  rules: Rule[];
}

const { x64Http, arm64Http } = CLIENT_ARCHITECTURE;
const IPXE = 'firesteel-ipxe';

function rulesFor(origin: string): Rule[] {
  return Object.values(CLIENT_ARCHITECTURE).flatMap((architecture) => {
    const httpBoot = architecture === x64Http || architecture === arm64Http;
    const client: BootClient = { architecture, httpBoot, program: 'firmware', mac: '', uuids: [], features: undefined };
    const file = bootFileFor(client, origin, { loader: 'ipxe' })?.name;
    const name = `firesteel-${firmwareOf(client).name.toLowerCase().replaceAll(' ', '-')}-${architecture}`;
    return file ? { name, architecture, httpBoot, file } : [];
  });
}

function dnsmasq({ address, script, rules }: Plan): string[] {
  return [
    `dhcp-userclass=set:${IPXE},iPXE`,
    `dhcp-boot=tag:${IPXE},${script},,${address}`,
    ...rules.flatMap(({ name, architecture, httpBoot, file }) => [
      `dhcp-match=set:${name},option:client-arch,${architecture}`,
      `dhcp-boot=tag:${name},tag:!${IPXE},${file},,${address}`,
      ...(httpBoot ? [`dhcp-option-force=tag:${name},60,${HTTP_CLASS}`] : []),
    ]),
  ];
}

function isc({ address, script, rules }: Plan): string[] {
  return [
    'option client-arch code 93 = unsigned integer 16;',
    `next-server ${address};`,
    'if exists user-class and option user-class = "iPXE" {',
    `  filename "${script}";`,
    ...rules.flatMap(({ architecture, httpBoot, file }) => [
      `} elsif option client-arch = 00:${architecture.toString(16).padStart(2, '0')} {`,
      ...(httpBoot ? [`  option vendor-class-identifier "${HTTP_CLASS}";`] : []),
      `  filename "${file}";`,
    ]),
    '}',
  ];
}

function kea({ address, script, rules }: Plan): string[] {
  const boot = (file: string) => ({ 'next-server': address, 'boot-file-name': file });
  const httpClass = { 'option-data': [{ name: 'vendor-class-identifier', data: HTTP_CLASS, 'always-send': true }] };
  const classes = [
    { name: IPXE, test: "substring(option[77].hex,0,4) == 'iPXE'", ...boot(script) },
    ...rules.map(({ name, architecture, httpBoot, file }) => ({
      name,
      test: `option[93].hex == 0x${architecture.toString(16).padStart(4, '0')} and not member('${IPXE}')`,
      ...boot(file),
      ...(httpBoot ? httpClass : {}),
    })),
  ];
  return ['"client-classes": [', classes.map((entry) => `  ${JSON.stringify(entry)}`).join(',\n'), ']'];
}

export function dhcpConfigs(address: string, httpPort: number): DhcpConfigs {
  const origin = `http://${address}:${httpPort}`;
  const plan = { address, script: `${origin}/boot.ipxe`, rules: rulesFor(origin) };
  return { dnsmasq: dnsmasq(plan).join('\n'), isc: isc(plan).join('\n'), kea: kea(plan).join('\n') };
}
