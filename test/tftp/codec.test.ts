import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { decode, encodeBlocks, encodeError, encodeOptionAck } from '../../server/tftp/codec.js';
import { holds } from '../support/property.js';
import { ack, DATA, errorPacket, parse, request, WRQ } from './client.js';

const bytes = (text) => Buffer.from(text, 'latin1');

t.test('packets as the RFCs draw them', async (t) => {
  t.strictSame(decode(bytes('\0\x01boot\0OcTeT\0BLKsize\x001468\0')), {
    type: 'read',
    name: bytes('boot'),
    mode: 'octet',
    options: new Map([['blksize', '1468']]),
  });
  t.equal(decode(request('a', {}, 'octet', WRQ)).type, 'write');
  t.strictSame(decode(ack(65_535)), { type: 'ack', block: 65_535 });
  t.strictSame(decode(errorPacket(8, 'enough')), { type: 'error', code: 8, message: 'enough' });
  t.strictSame(encodeError(1, 'no'), bytes('\0\x05\0\x01no\0'));
  t.strictSame(encodeOptionAck(new Map([['tsize', 12]])), bytes('\0\x06tsize\x0012\0'));
});

t.test('padding and a broken last option cost a request nothing else', async (t) => {
  for (const tail of ['\0\0\0\0\0', 'blksize', 'blksize\0', 'blksize\x0014', '\xff', 'tsize\x009\0']) {
    t.strictSame(decode(bytes(`\0\x01a\0octet\0tsize\x000\0${tail}`)).options, new Map([['tsize', '0']]));
  }
});

t.test('what is cut short, or only a server sends, is no packet', async (t) => {
  for (const text of ['', '\0', '\0\x04\0', '\0\x01name', '\0\x01name\0octet', '\0\x03\0\x01x', '\0\x06a\0b\0']) {
    t.equal(decode(bytes(text)), undefined);
  }
});

const word = fc.stringMatching(/^[a-z][a-z0-9]{0,9}$/);

holds(
  t,
  'a request reads back as it was written',
  fc.property(fc.uint8Array({ min: 1 }), word, fc.dictionary(word, word), (name, mode, options) => {
    const expected = { type: 'read', name: Buffer.from(name), mode, options: new Map(Object.entries(options)) };
    assert.deepEqual(decode(request(name, options, mode)), expected);
  }),
);

holds(
  t,
  'any bytes decode to what their opcode says, or to nothing',
  fc.property(fc.nat(7), fc.array(fc.oneof(fc.constant(0), fc.nat(255))), (opcode, rest) => {
    const type = decode(Buffer.from([0, opcode, ...rest]))?.type;
    assert.ok(type === undefined || type === { 1: 'read', 2: 'write', 4: 'ack', 5: 'error' }[opcode]);
  }),
  2000,
);

holds(
  t,
  'blocks carry the payload in order, with numbers that wrap to 0',
  fc.property(
    fc.uint8Array({ maxLength: 200, size: 'max' }),
    fc.integer({ min: 65_520, max: 65_540 }),
    fc.integer({ min: 8, max: 20 }),
    (payload, first, size) => {
      const blocks = encodeBlocks(Buffer.from(payload), first, Math.floor(payload.length / size) + 1, size).map(parse);
      assert.deepEqual(Buffer.concat(blocks.map(({ data }) => data)), Buffer.from(payload));
      blocks.forEach(({ opcode, block, data }, index) => {
        assert.deepEqual([opcode, block], [DATA, (first + index) % 65_536]);
        assert.equal(data.length === size, index < blocks.length - 1);
      });
    },
  ),
);
