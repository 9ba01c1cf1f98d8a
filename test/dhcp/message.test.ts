import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { decodeMessage, encodeMessage } from '../../server/dhcp/message.js';
import { holds } from '../support/property.js';
import { rawRequest, tagged } from './requests.js';

const optionsOf = (request) =>
  Object.fromEntries([...decodeMessage(rawRequest(request)).options].map(([code, value]) => [code, [...value]]));

t.test('the fields are where RFC 2131 puts them', async (t) => {
  const raw = rawRequest({ ciaddr: '192.0.2.7', giaddr: '198.51.100.1', sname: 'host', file: 'name\0rest' });
  raw.set([3], 3);
  raw.set([0, 9, 0x80, 0], 8);
  raw.set([192, 0, 2, 8, 192, 0, 2, 9], 16);
  const message = decodeMessage(raw);
  t.strictSame(message, {
    op: 1,
    htype: 1,
    hops: 3,
    xid: 0x1234abcd,
    secs: 9,
    flags: 0x8000,
    ciaddr: '192.0.2.7',
    yiaddr: '192.0.2.8',
    siaddr: '192.0.2.9',
    giaddr: '198.51.100.1',
    chaddr: Buffer.from('525400a19cae', 'hex'),
    sname: 'host',
    file: 'name',
    options: new Map([[53, Buffer.of(1)]]),
  });
  raw.fill(0, 112, 236);
  t.strictSame(encodeMessage(message), Buffer.concat([raw], 300), 'and is written back, padded to 300 bytes');
});

t.test('pads, empty options, and what follows the end mark', async (t) => {
  t.strictSame(optionsOf({ area: [0, 0, 53, 1, 1, 0, 80, 0, 255, 12, 200] }), { 53: [1], 80: [] });
  t.strictSame(optionsOf({ area: [53, 1, 1] }), { 53: [1] }, 'the end mark may be missing');
});

t.test('a repeated option is one long option', async (t) => {
  t.strictSame(optionsOf({ area: [43, 2, 1, 2, 53, 1, 1, 43, 1, 3, 255] }), { 43: [1, 2, 3], 53: [1] });
  const long = encodeMessage({ ...decodeMessage(rawRequest()), options: new Map([[43, Buffer.alloc(300, 7)]]) });
  t.strictSame([long[240], long[241], long[497], long[498], long.at(-1), long.length], [43, 255, 43, 45, 255, 545]);
});

t.test('overloaded fields are read after the options, file before sname', async (t) => {
  const overloaded = (overload) => ({
    options: { 52: [overload], 60: 'a' },
    file: tagged([60, 'b']),
    sname: tagged([60, 'c']),
  });
  const classes = [1, 2, 3].map((overload) => Buffer.from(optionsOf(overloaded(overload))[60]).toString());
  t.strictSame(classes, ['ab', 'ac', 'abc']);
  t.has(decodeMessage(rawRequest({ ...overloaded(1), sname: 'host' })), { file: '', sname: 'host' });
  t.strictSame(optionsOf({ file: tagged([60, 'b']) }), { 53: [1] }, 'but only when option 52 says so');
});

t.test('a malformed datagram is named for what it is', async (t) => {
  const complaint = (datagram) => decodeMessage(datagram).malformed;
  t.match(complaint(rawRequest().subarray(0, 239)), /shorter than/);
  t.match(complaint(rawRequest().fill(0, 236, 240)), /magic cookie/);
  t.match(complaint(rawRequest().fill(17, 2, 3)), /hardware address/);
  t.match(complaint(rawRequest({ area: [53] })), /cut short/);
  t.match(complaint(rawRequest({ area: [53, 1, 1, 60, 9, 80] })), /cut short/);
  t.match(complaint(rawRequest({ options: { 52: [2] }, sname: [60, 63] })), /cut short/);
});

t.test('a name that would lose its NUL is refused, not cut', async (t) => {
  const message = decodeMessage(rawRequest());
  t.equal(decodeMessage(encodeMessage({ ...message, file: 'f'.repeat(127) })).file.length, 127);
  t.throws(() => encodeMessage({ ...message, file: 'f'.repeat(128) }), RangeError);
  t.throws(() => encodeMessage({ ...message, sname: 's'.repeat(64) }), RangeError);
});

const buffer = (maxLength) => fc.uint8Array({ maxLength, size: 'max' }).map((array) => Buffer.from(array));
const code = fc.integer({ min: 1, max: 254 }).filter((code) => code !== 52);
const message = fc.record(
  {
    op: fc.nat(255),
    htype: fc.nat(255),
    hops: fc.nat(255),
    xid: fc.nat(2 ** 32 - 1),
    secs: fc.nat(65535),
    flags: fc.nat(65535),
    ciaddr: fc.ipV4(),
    yiaddr: fc.ipV4(),
    siaddr: fc.ipV4(),
    giaddr: fc.ipV4(),
    chaddr: buffer(16),
    sname: fc.string({ maxLength: 63 }),
    file: fc.string({ maxLength: 127 }),
    options: fc.array(fc.tuple(code, buffer(600)), { maxLength: 5 }).map((options) => new Map(options)),
  },
  { noNullPrototype: true },
);

holds(
  t,
  'any message survives encoding and decoding',
  fc.property(message, (message) => assert.deepEqual(decodeMessage(encodeMessage(message)), message)),
);

holds(
  t,
  'a message cut anywhere is malformed, or holds only the starts of its options',
  fc.property(message, fc.nat(), (message, cut) => {
    const whole = encodeMessage(message);
    const { malformed, options } = decodeMessage(whole.subarray(0, cut % whole.length));
    for (const [code, value] of malformed ? [] : options) {
      assert.deepEqual(value, message.options.get(code).subarray(0, value.length));
    }
  }),
);

holds(
  t,
  'any bytes as options are malformed, or mean the same when written again',
  fc.property(buffer(40), buffer(128), buffer(64), fc.nat(3), (rest, file, sname, overload) => {
    const short = (bytes) => bytes.map((byte) => (byte > 250 ? byte : byte % 6));
    const area = [52, 1, overload, ...short(rest)];
    const decoded = decodeMessage(rawRequest({ area, file: short(file), sname: short(sname) }));
    if (decoded.malformed) return;
    assert.deepEqual(decodeMessage(encodeMessage({ ...decoded, file: '', sname: '' })).options, decoded.options);
  }),
);
