// GRUB asks for one fixed name, whichever machine it runs on. That config asks again, with the machine's labels.
import { isIPv6 } from 'node:net';
import { FOR_EVER } from './grub.js';
import { TRIES_BEFORE_LEAVING } from './ipxe.js';
import { type BootRequest, labelsOf, queryOf } from './request.js';

/** Each build has a folder of its own built in, such as `grub`, `EFI/fedora` or `debian-installer/arm64/grub`. */
export const isFirstGrubConfig = (path: string): boolean => /(?:^|\/)grub\.cfg$/.test(path);

const QUESTION = /^\/*grub\/(machine|unmatched)\?(.*?)(?:&serial=(.*))?$/s;
const NETWORK_CARDS = 16;

/** GRUB keeps DHCP's answers under the card's name, and cannot compute a variable's. Only the card that booted has any. */
function fromDhcp(field: string): string {
  const cards = ['pxe', ...Array.from({ length: NETWORK_CARDS }, (_, index) => `efinet${index}`)];
  return cards.map((card) => `\${net_${card}_${field}}`).join('');
}

/** A listener on a wildcard does not always know which address was asked, but GRUB does. */
function hostOf(address: string): string {
  if (address === '0.0.0.0' || address === '::') return `\${net_default_server}`;
  return isIPv6(address) ? `[${address}]` : address;
}

/**
 * Does for GRUB what the first script does for iPXE, and sends the same labels, so that a machine gets the same group
 * from either. GRUB can encode nothing, so the serial number, which is free text, goes last. The offsets are those of
 * SMBIOS's System Information. To `if`, a command that is missing has succeeded, so the UUID tells whether `smbios` is
 * there. GRUB cannot count either, hence the list.
 */
export function firstGrubConfig(serverAddress: string): string {
  const ask = (question: string) => `source "(tftp,${hostOf(serverAddress)})/grub/${question}?$firesteel_labels"`;
  return `set firesteel_arch="$grub_cpu"
if [ "$grub_cpu" = i386 ]; then
  if cpuid -l; then set firesteel_arch=x86_64; fi
fi
set firesteel_labels="mac=\${net_default_mac}&arch=\${firesteel_arch}"
set firesteel_labels="\${firesteel_labels}&hostname=${fromDhcp('hostname')}"
set firesteel_labels="\${firesteel_labels}&domain=${fromDhcp('domain')}"
smbios --type 1 --get-uuid 8 --set firesteel_uuid
if [ "$firesteel_uuid" != "" ]; then
  smbios --type 1 --get-string 7 --set firesteel_serial
  set firesteel_labels="\${firesteel_labels}&uuid=\${firesteel_uuid}&serial=\${firesteel_serial}"
fi
${FOR_EVER}
  for firesteel_try in ${Array.from({ length: TRIES_BEFORE_LEAVING }, (_, index) => index + 1).join(' ')}; do
    ${ask('machine')}
    echo "firesteel has nothing to boot for $net_default_mac yet, and its log says why. Asking again in 5 seconds."
    sleep 5
  done
  ${ask('unmatched')}
done
`;
}

/** The answer to `unmatched`, for a machine that no group selects. */
export const LEAVING_GRUB_CONFIG = `echo "No group selects this machine, so it goes on to its next boot device."
exit 1
`;

export interface GrubQuestion {
  about: 'machine' | 'unmatched';
  /** Throws a BadRequest. */
  request(where: { address: string; serverAddress: string; httpPort: number }): BootRequest;
}

/** What the first config asks by this file name, if it is one of its names. */
export function grubQuestionIn(name: string): GrubQuestion | undefined {
  const [, about, query = '', serial] = QUESTION.exec(name) ?? [];
  if (about !== 'machine' && about !== 'unmatched') return undefined;
  return {
    about,
    request({ address, serverAddress, httpPort }) {
      const pairs = query.split('&').map((pair): [string, string] => {
        const [key = '', ...value] = pair.split('=');
        return [key, value.join('=')];
      });
      const labels = labelsOf(serial === undefined ? pairs : [...pairs, ['serial', serial]]);
      const tftpServer = hostOf(serverAddress);
      const origin = () => `http://${tftpServer}:${httpPort}`;
      return { labels, address, rawQuery: queryOf(labels), origin, tftpServer, lacksSmbios: serial === undefined };
    },
  };
}
