import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { inertQuery, labelsOf, queryOf } from '../../server/boot/request.js';
import { holds } from '../support/property.js';

const text = fc.oneof(
  fc.string({ unit: 'binary' }),
  fc.string({ unit: fc.constantFrom(...'&+#%= ;|$"\'`{}\\\n()*!~a1') }),
);
const parse = (query) => labelsOf(new URLSearchParams(query));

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
