import { type Message, macIn, textOption } from './message.js';
import { decodeOptions, OPTION } from './options.js';

/** Values of `OPTION.clientArchitecture`. RFC 4578 and IANA disagree on 7 and 9, so x64 firmware sends either. */
export const CLIENT_ARCHITECTURE = {
  bios: 0,
  ia32Uefi: 6,
  x64Uefi: 7,
  x64UefiAlternate: 9,
  arm32Uefi: 10,
  arm64Uefi: 11,
  x64Http: 16,
  arm64Http: 19,
} as const;

/** Codes inside `OPTION.vendorSpecific` (PXE 2.1, table 2-1). */
export const PXE_OPTION = { discoveryControl: 6, bootItem: 71 } as const;
/** The bit of `PXE_OPTION.discoveryControl` that says to load `file` at once, with no menu and no search for servers. */
export const BOOT_FILE_AT_ONCE = 8;

/** Codes inside `OPTION.ipxe`, one for each thing that the build can do. */
export const IPXE_FEATURE = { http: 0x13, bzImage: 0x18, pxeImage: 0x21 } as const;

export const PXE_CLASS = 'PXEClient';
/** UEFI HTTP boot takes no offer without this class. */
export const HTTP_CLASS = 'HTTPClient';

/** What a request says of the program that wants to boot from the network. */
export interface BootClient {
  /** UEFI HTTP boot, rather than PXE. */
  httpBoot: boolean;
  architecture: number;
  /** Empty if the request holds no hardware address, as on InfiniBand. */
  mac: string;
  /** The machine's UUID in both byte orders; none if it is absent or a placeholder. */
  uuids: string[];
  program: 'firmware' | 'gPXE' | 'iPXE';
  /** The `IPXE_FEATURE`s that it lists, if it sends a list. */
  features: ReadonlySet<number> | undefined;
}

const VENDOR_CLASS = /^(PXE|HTTP)Client(?::Arch:(\d{1,5}))?/;
/** One byte repeated, or the value that AMI's firmware ships with. */
const PLACEHOLDER_UUID = /^(?:(..)\1+|03000200040005000006000700080009)$/;
const UUID_BYTES = 16;

/** The UUID option's bytes after its type, which is always 0 (RFC 4578, section 2.3). */
function uuidsOf(option: Buffer | undefined): string[] {
  if (option?.length !== 1 + UUID_BYTES || option[0] !== 0) return [];
  const sent = option.subarray(1);
  // SMBIOS keeps the first three fields little-endian, and firmware differs on whether it turns them round.
  const swapped = Buffer.from(sent);
  swapped.subarray(0, 4).swap32();
  swapped.subarray(4, 8).swap16();
  const spellings = [...new Set([swapped.toString('hex'), sent.toString('hex')])];
  if (spellings.some((hex) => PLACEHOLDER_UUID.test(hex))) return [];
  return spellings.map((hex) => hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'));
}

function programOf({ options }: Message): BootClient['program'] {
  const userClass = textOption(options, OPTION.userClass);
  // iPXE sends the bare name, where RFC 3004 puts a length before it.
  const names = (name: string) => userClass === name || userClass.includes(String.fromCharCode(name.length) + name);
  if (names('gPXE')) return 'gPXE';
  // A build may be given another user class, but still sends its own options.
  return names('iPXE') || options.has(OPTION.ipxe) ? 'iPXE' : 'firmware';
}

/** Undefined for a request that only wants an address. */
export function bootClientOf(request: Message): BootClient | undefined {
  const { options } = request;
  const [, protocol, architectureInClass] = VENDOR_CLASS.exec(textOption(options, OPTION.vendorClass)) ?? [];
  if (!protocol) return undefined;
  const architectures = options.get(OPTION.clientArchitecture);
  const ipxe = options.get(OPTION.ipxe);
  const features = ipxe && decodeOptions(ipxe);
  return {
    httpBoot: protocol === 'HTTP',
    // ROMs older than RFC 4578 name their architecture in the vendor class, or are BIOS and name none.
    architecture:
      architectures && architectures.length >= Uint16Array.BYTES_PER_ELEMENT
        ? architectures.readUInt16BE()
        : Number(architectureInClass ?? CLIENT_ARCHITECTURE.bios),
    mac: macIn(request),
    uuids: uuidsOf(options.get(OPTION.clientUuid)),
    program: programOf(request),
    features: features && new Set(features.keys()),
  };
}
