import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { decode } from '../../server/tftp/codec.js';
import { negotiate, pathOf } from '../../server/tftp/request.js';
import { holds } from '../support/property.js';
import { request } from './client.js';

const terms = (options, limits = {}) =>
  negotiate(decode(request('a', options)).options, { fileSize: 1000, maxBlockSize: 1468, ...limits });
const answer = (options, limits) => Object.fromEntries(terms(options, limits).accepted);

t.test('what OVMF, iPXE, GRUB and shim ask for', async (t) => {
  t.strictSame(answer({ tsize: 0, blksize: 1468, windowsize: 4 }), { tsize: 1000, blksize: 1468, windowsize: 4 });
  t.strictSame(answer({ blksize: 1432, tsize: 0 }), { tsize: 1000, blksize: 1432 });
  t.strictSame(answer({ blksize: 1024, tsize: 0 }), { tsize: 1000, blksize: 1024 });
  t.strictSame(answer({ blksize: 512, windowsize: 4 }), { blksize: 512, windowsize: 4 });
});

t.test('options match in any case, and those unknown or out of range are skipped', async (t) => {
  t.strictSame(answer({ TimeOut: 255, multicast: '', BLKSIZE: 8 }), { blksize: 8, timeout: 255 });
  const outOfRange = { blksize: [7, 65_465], timeout: [0, 256], windowsize: [0, 65_536], tsize: [] };
  for (const [option, values] of Object.entries(outOfRange)) {
    for (const value of [...values, '', -1, '1e2', '0x10', '12 ', '9.5']) t.strictSame(answer({ [option]: value }), {});
  }
  t.match(terms({}), { blockSize: 512, windowSize: 1 });
});

t.test('blocks and windows are capped', async (t) => {
  t.strictSame(answer({ blksize: 9000, windowsize: 65_535 }), { blksize: 1468, windowsize: 64 });
  t.equal(terms({ blksize: 65_464, windowsize: 8 }, { maxBlockSize: 65_464 }).windowSize, 1);
});

t.test('the size of an empty file is not told, for curl', async (t) => {
  t.strictSame(answer({ tsize: 0 }, { fileSize: 0 }), {});
});

t.test('names as firmware spells them', async (t) => {
  const path = (name) => pathOf(decode(request(name)));
  t.equal(path('\\assets\\os\\vmlinuz'), 'assets/os/vmlinuz');
  t.equal(path('//grubx64.efi'), 'grubx64.efi');
  t.equal(path('./assets//ü'), 'assets/ü');
  t.equal(path(Buffer.from('undionly.kpxe\xff', 'latin1')), 'undionly.kpxe');
  t.equal(path('assets\\..\\x'), 'assets/../x');
});

holds(
  t,
  'an answer holds only what was asked, and never more of it',
  fc.property(
    fc.dictionary(
      fc.constantFrom('blksize', 'windowsize', 'timeout', 'other'),
      fc.oneof(fc.nat(70_000), fc.nat(300), fc.string()),
    ),
    fc.integer({ min: 512, max: 65_464 }),
    (options, maxBlockSize) => {
      const { accepted, blockSize, windowSize } = terms(options, { maxBlockSize });
      for (const [option, value] of accepted) assert.ok(value >= 1 && value <= Number(options[option]));
      assert.ok(blockSize >= 8 && blockSize <= maxBlockSize && windowSize >= 1 && !accepted.has('other'));
    },
  ),
);
