// As much of DER (ITU-T X.690) as a certificate needs. An X.509 library takes longer to load than a cluster to render.

export const TAG = {
  boolean: 0x01,
  integer: 0x02,
  bitString: 0x03,
  octetString: 0x04,
  null: 0x05,
  objectId: 0x06,
  utf8String: 0x0c,
  utcTime: 0x17,
  generalizedTime: 0x18,
  sequence: 0x30,
  set: 0x31,
  /** Each is added to a field's number. */
  implicit: 0x80,
  explicit: 0xa0,
};

const HIGH_BIT = 0x80;
const BYTE_VALUES = 256;
/** RFC 5280 4.1.2.5. */
const FIRST_FOUR_DIGIT_YEAR = 2050;

function digits(value: number, base: number): number[] {
  return value < base ? [value] : [...digits(Math.floor(value / base), base), value % base];
}

export function element(tag: number, ...contents: Uint8Array[]): Buffer {
  const length = contents.reduce((sum, each) => sum + each.length, 0);
  const bytes = digits(length, BYTE_VALUES);
  return Buffer.concat([
    Buffer.of(tag, ...(length < HIGH_BIT ? [] : [HIGH_BIT | bytes.length]), ...bytes),
    ...contents,
  ]);
}

export const sequence = (...members: Uint8Array[]) => element(TAG.sequence, ...members);

export const bitString = (bytes: Uint8Array, unusedBits = 0) => element(TAG.bitString, Buffer.of(unusedBits), bytes);

export const TRUE = element(TAG.boolean, Buffer.of(0xff));

export function objectId(dotted: string): Buffer {
  const [first = 0, second = 0, ...others] = dotted.split('.').map(Number);
  const bytes = [first * 40 + second, ...others].flatMap((arc) =>
    digits(arc, HIGH_BIT).map((digit, index, all) => (index < all.length - 1 ? HIGH_BIT | digit : digit)),
  );
  return element(TAG.objectId, Buffer.from(bytes));
}

export function time(date: Date): Buffer {
  const text = date.toISOString().replace(/[-:T]|\.\d+/g, '');
  const isShort = date.getUTCFullYear() < FIRST_FOUR_DIGIT_YEAR;
  return element(isShort ? TAG.utcTime : TAG.generalizedTime, Buffer.from(isShort ? text.slice(2) : text));
}

function extent(bytes: Buffer): { start: number; end: number } {
  const first = bytes.readUInt8(1);
  if (first < HIGH_BIT) return { start: 2, end: 2 + first };
  const start = 2 + first - HIGH_BIT;
  return { start, end: start + bytes.readUIntBE(2, start - 2) };
}

export function contentsOf(encoded: Buffer): Buffer {
  const { start, end } = extent(encoded);
  return encoded.subarray(start, end);
}

/** The elements inside one that OpenSSL has already read, each with its tag and length. */
export function membersOf(encoded: Buffer | undefined): Buffer[] {
  const members: Buffer[] = [];
  for (let rest = encoded && contentsOf(encoded); rest?.length; rest = rest.subarray(extent(rest).end)) {
    members.push(rest.subarray(0, extent(rest).end));
  }
  return members;
}
