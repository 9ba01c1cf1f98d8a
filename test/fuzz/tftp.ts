import assert from 'node:assert/strict';
import { decode, encodeOptionAck } from '../../server/tftp/codec.js';
import { blockCount, negotiate, pathOf, refusalOf } from '../../server/tftp/request.js';

const LIMITS = { fileSize: 1_000_000, maxBlockSize: 1468 };

const request = (opcode, ...fields) => Buffer.from(`\0${String.fromCharCode(opcode)}${fields.join('\0')}\0`, 'latin1');

export const tftp = {
  maxBytes: 65_507,
  seeds: [
    request(1, 'undionly.kpxe\xff', 'octet'),
    request(1, '/assets\\flatcar/./vmlinuz', 'OCTET', 'tsize', 0, 'blksize', 1468, 'windowsize', 4, 'timeout', 5),
    request(1, 'grub/grub.cfg', 'netascii', 'BLKSIZE', 65_464, 'multicast', ''),
    request(2, 'upload', 'octet'),
    Buffer.of(0, 4, 255, 255),
    Buffer.from('\0\x05\0\x08User aborted\0'),
  ],
  words: [
    ...['blksize', 'tsize', 'timeout', 'windowsize', 'octet', 'mail', '__proto__'].map((word) => `\0${word}\0`),
    ...['0', '7', '8', '65535', '65536', '-1', '1e3', '0x10', ' ', '9'.repeat(400), '..', '/', '\\', 'é', '\0'],
  ],
  check(input) {
    const packet = decode(input);
    if (!packet?.options) return String(packet?.type);
    const fields = [packet.name.toString('latin1'), packet.mode, ...[...packet.options].flat()];
    assert.deepEqual(decode(request(input[1], ...fields)), packet);
    assert.doesNotMatch(pathOf(packet), /^\/|\/\/|\\|\0/);
    const { blockSize, windowSize, timeoutSeconds = 1, accepted } = negotiate(packet.options, LIMITS);
    for (const figure of [blockSize, windowSize, timeoutSeconds, blockCount(LIMITS.fileSize, blockSize)]) {
      assert.ok(Number.isSafeInteger(figure) && figure > 0);
    }
    assert.ok(blockSize <= LIMITS.maxBlockSize);
    // RFC 2347: only what was asked for is acknowledged, and only a size may be greater.
    for (const [name, value] of accepted) assert.ok(value <= Number(packet.options.get(name)) || name === 'tsize');
    assert.match(encodeOptionAck(accepted).toString('latin1', 2), /^([a-z]+\0\d+\0)*$/);
    return `${refusalOf(packet)?.message} ${[...accepted.keys()]} ${Math.floor(Math.log2(blockSize * windowSize))}`;
  },
};
