import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { parseMac, parseMacPrefix } from '../../server/model/mac.js';
import { holds } from '../support/property.js';

t.test('usual spellings', async (t) => {
  const spellings = [
    '52-54-00-0A-9C-AE',
    '5254.000a.9cae',
    '5254000A9CAE',
    '525400-0a9cae',
    '52:54:0:a:9c:ae',
    ' 52 54 00 0a 9c ae ',
  ];
  for (const text of spellings) t.equal(parseMac(text), '52:54:00:0a:9c:ae', text);
});

t.test('what is no address', async (t) => {
  const texts = [
    '',
    '52:54:00:0a:9c',
    '52:54:00:0a:9c:ae:01',
    '52:54:00:0a:9c:ag',
    '52:54:00:0a:9c:',
    '5254000a9ca',
    '${mac}',
    '52:5400:0a9cae',
  ];
  for (const text of texts) t.equal(parseMac(text), undefined, text);
});

t.test('prefixes', async (t) => {
  for (const text of ['52:54:00:*', '52-54-00-*-*-*', '525400*', '52:54:00*'])
    t.equal(parseMacPrefix(text), '52:54:00:', text);
  for (const text of ['52:54:0*', '52:*:00', '*:ae', '52:54:00']) t.equal(parseMacPrefix(text), undefined, text);
});

const bytes = fc.constantFrom(6, 8, 20).chain((length) => fc.uint8Array({ minLength: length, maxLength: length }));

holds(
  t,
  'every spelling of 6, 8 or 20 bytes gives the same address',
  fc.property(bytes, fc.constantFrom(':', '-', '.', ''), fc.constantFrom(/../g, /..../g), (mac, separator, group) => {
    const hex = Buffer.from(mac).toString('hex');
    assert.equal(parseMac(hex.toUpperCase().match(group).join(separator)), hex.match(/../g).join(':'));
  }),
);

holds(
  t,
  'whatever is accepted is canonical',
  fc.property(fc.array(fc.constantFrom('0', 'a', 'F1', ':', ':52', '-', '.', ' ', 'g'), { maxLength: 14 }), (parts) => {
    assert.match(parseMac(parts.join('')) ?? '00:00:00:00:00:00', /^[0-9a-f]{2}(?::[0-9a-f]{2}){5,19}$/);
  }),
);
