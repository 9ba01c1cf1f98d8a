import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { inertQuery, labelsOf, queryOf, readQuery } from '../../server/boot/request.js';
import { holds } from '../support/property.js';

const text = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.string({ unit: fc.constantFrom(...'&+#%= ;|$"\'`{}\\\n()*!~a1') }),
);
const parse = (query) => readQuery(query).labels;

const OWN = ['firesteel=live', 'firesteel_vendor=41', 'firesteel_platform=efi'];
const pair = fc.string({ unit: fc.constantFrom(...'=+%?ab', '%20', '%26', '%3d', '%C3%A9', '%ff', 'firesteel_') });

holds(
  t,
  "a query reads as URLSearchParams has it, and firesteel's own pairs may stand anywhere in it",
  fc.property(fc.array(fc.oneof(pair, fc.constantFrom(...OWN))), (pairs) => {
    const others = pairs.filter((pair) => !OWN.includes(pair)).join('&');
    const { labels, rawQuery, ...own } = readQuery(pairs.join('&'));
    assert.deepEqual(labels, labelsOf(new URLSearchParams(`&${others}`)));
    if (!pairs.includes('')) assert.equal(rawQuery, others);
    assert.deepEqual(
      [own.stage, own.vendorHex, own.platform],
      OWN.map((pair) => (pairs.includes(pair) ? pair.split('=')[1] : undefined)),
    );
  }),
);

holds(
  t,
  'labels come back from their query, which holds nothing that iPXE or a kernel acts on',
  fc.property(
    fc.array(
      fc.tuple(
        text.map((key) => `x${key}`),
        text,
      ),
    ),
    (pairs) => {
      const labels = labelsOf(pairs);
      assert.match(queryOf(labels), /^[\w.%&=-]*$/);
      assert.deepEqual(parse(queryOf(labels)), labels);
    },
  ),
);

holds(
  t,
  'a serial number arrives whole in hexadecimal',
  fc.property(text, (serial) => {
    assert.equal(parse(`serial_hex=${Buffer.from(`${serial}.`).toString('hex')}00`).get('serial'), `${serial}.`);
  }),
);

holds(
  t,
  'a raw query means the same once it is inert',
  fc.property(fc.string({ unit: fc.constantFrom(...'&+#=;|$"\'`{}\\()<>ax1', '%20') }), (query) => {
    assert.doesNotMatch(inertQuery(query), /[#;|$"'`{}\\()<>]/);
    assert.deepEqual(parse(inertQuery(query)), parse(query));
  }),
);
