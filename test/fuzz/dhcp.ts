import assert from 'node:assert/strict';
import { leaseRequestOf } from '../../server/dhcp/lease-request.js';
import { decodeMessage, encodeMessage, PORT } from '../../server/dhcp/message.js';
import { decide } from '../../server/netboot/proxy-decision.js';
import { firmware, ipxe, rawRequest, tagged } from '../dhcp/requests.js';

const ADDRESS = '192.0.2.1';
const POLICY = { address: ADDRESS, httpPort: 8080, couldMatch: () => ({}), isLooping: () => false };
const SETTINGS = { address: ADDRESS, subnets: [{ address: '192.0.2.0', netmask: '255.255.255.0' }] };
const UUID = [0, ...Buffer.from('0123456789abcdef')];
const FIELD_BYTES = { sname: 64, file: 128 };

export const dhcp = {
  maxBytes: 9216,
  seeds: [
    ...[0, 6, 7, 11].map((architecture) => rawRequest({ options: { ...firmware(architecture), 97: UUID } })),
    rawRequest({ options: { 60: 'HTTPClient:Arch:00016', 93: [0, 16], 57: [5, 192] } }),
    rawRequest({ options: ipxe(0) }),
    rawRequest({ options: ipxe(7, ['tftp']) }),
    rawRequest({ type: 3, ciaddr: '192.0.2.9', options: { ...firmware(0), 43: tagged([71, [0, 0, 0, 0]]) } }),
    rawRequest({ type: 3, options: { 50: [192, 0, 2, 9], 54: [192, 0, 2, 1], 61: 'node', 12: 'node1' } }),
    rawRequest({ giaddr: '198.51.100.1', options: { ...firmware(7), 82: tagged([1, 'port'], [5, [192, 0, 2, 0]]) } }),
    rawRequest({ options: { 52: [3] }, file: tagged([60, 'PXEClient']), sname: tagged([93, [0, 7]]) }),
  ],
  words: [
    ...[43, 50, 52, 53, 54, 57, 60, 61, 77, 82, 93, 97, 175].flatMap((code) =>
      [0, 1, 2, 4, 17, 255].map((length) => tagged([code, Buffer.alloc(length, 3)])),
    ),
    ...['PXEClient', 'HTTPClient', ':Arch:', '99999', 'iPXE', 'gPXE'],
  ],
  check(input) {
    const request = decodeMessage(input);
    if ('malformed' in request) return request.malformed;
    // A field with no room for its NUL is read, but never written.
    if (Object.entries(FIELD_BYTES).every(([field, bytes]) => request[field].length < bytes)) {
      assert.deepEqual(decodeMessage(encodeMessage(request)), request);
    }
    const lease = leaseRequestOf(request, { source: '0.0.0.0', broadcast: true }, SETTINGS);
    const outcomes = [PORT.server, PORT.pxe].map((port) => {
      const decision = decide({ request, port, from: { address: '192.0.2.9', port: PORT.client } }, POLICY);
      if ('reason' in decision) return decision.reason;
      const reply = decodeMessage(encodeMessage(decision.reply));
      assert.deepEqual([reply.xid, reply.chaddr, reply.yiaddr], [request.xid, request.chaddr, '0.0.0.0']);
      return `${reply.file} ${[...reply.options.keys()]}`;
    });
    return `${lease.ignored} ${outcomes}`;
  },
};
