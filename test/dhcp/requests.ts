// Requests laid out byte by byte, apart from the codec, so that tests check it against the format and not itself.

export const MAC = '52:54:00:a1:9c:ae';

const bytes = (value) => (typeof value === 'string' ? Buffer.from(value, 'latin1') : Buffer.from(value));
export const dotted = (address) => address.split('.').map(Number);

/** Options as `[code, text or bytes]`, with no end mark. */
export const tagged = (...options) =>
  Buffer.concat(options.flatMap(([code, value]) => [Buffer.of(code, value.length), bytes(value)]));

/** A BOOTREQUEST. `options` maps codes to values, and `area` replaces all that follows the magic cookie. */
export function rawRequest({ mac = MAC, xid = 0x1234abcd, type = 1, options = {}, area, ...fields } = {}) {
  const header = Buffer.alloc(240);
  const chaddr = Buffer.from(mac.replaceAll(':', ''), 'hex');
  header.set([fields.op ?? 1, 1, chaddr.length]);
  header.writeUInt32BE(xid, 4);
  header.set(dotted(fields.ciaddr ?? '0.0.0.0'), 12);
  header.set(dotted(fields.giaddr ?? '0.0.0.0'), 24);
  header.set(chaddr, 28);
  header.set(bytes(fields.sname ?? ''), 44);
  header.set(bytes(fields.file ?? ''), 108);
  header.set([99, 130, 83, 99], 236);
  const listed = Object.entries(options).filter(([, value]) => value !== undefined);
  return Buffer.concat([header, area ? bytes(area) : Buffer.concat([tagged([53, [type]], ...listed), Buffer.of(255)])]);
}

/** The options of PXE firmware of an architecture. */
export const firmware = (architecture) => ({
  60: `PXEClient:Arch:${String(architecture).padStart(5, '0')}:UNDI:002001`,
  93: [architecture >> 8, architecture & 0xff],
  94: [1, 2, 1],
});

export const FEATURE = { http: 19, tftp: 21, bzImage: 24, pxe: 33, efi: 36 };

/** The options of an iPXE build with these features. */
export const ipxe = (architecture, features = ['http', 'tftp', ...(architecture ? ['efi'] : ['bzImage', 'pxe'])]) => ({
  ...firmware(architecture),
  77: 'iPXE',
  175: tagged(...features.map((name) => [FEATURE[name], [1]])),
});
