import { pino } from 'pino';
import { parseRange } from '../../server/app/dhcp-flags.js';
import { dhcpSettings } from '../../server/app/dhcp-settings.js';
import { Catalog } from '../../server/catalog/catalog.js';
import { decodeMessage } from '../../server/dhcp/message.js';
import { ownBook } from '../../server/netboot/lease-book.js';
import { createLeaseResponder } from '../../server/netboot/lease-responder.js';
import { loadLeases } from '../../server/netboot/lease-store.js';
import { openFileStore } from '../../server/store/file-store.js';
import { dotted, rawRequest } from '../dhcp/requests.js';
import { dataDirectory, macOf } from '../support/data.js';

export const NIC = { name: 'lan0', address: '192.0.2.1', netmask: '255.255.255.0' };

/** Gives a function that moves the clock on by some seconds. */
export function stopClock(t) {
  let now = Date.now();
  t.capture(Date, 'now', () => now);
  return (seconds) => {
    now += seconds * 1000;
  };
}

/** The DHCP server without its sockets, on a real catalog and store. `groups` are by the number of their machine. */
export async function leaseServer(t, { ranges = ['192.0.2.100-192.0.2.102'], groups = {}, flags, ...more } = {}) {
  const files = Object.entries(groups).map(([n, fields]) => [
    `groups/${n}.json`,
    { profile: 'p', selector: { mac: macOf(Number(n)) }, ...fields },
  ]);
  const catalog = new Catalog(dataDirectory(t, Object.fromEntries(files)));
  const store = more.store ?? (await openFileStore(dataDirectory(t)));
  if (!more.store) t.teardown(() => store.close());
  const log = [];
  const options = {
    settings: dhcpSettings({ dhcpRange: ranges.map(parseRange), ...flags }, NIC),
    assignments: catalog.reservations,
    couldMatch: (machine) => catalog.groups.couldMatch(machine),
    leases: await loadLeases(store),
    httpPort: 8080,
    isAlone: () => true,
    userOf: () => undefined,
    log: pino({}, { write: (line) => log.push(JSON.parse(line)) }),
    ...more,
  };
  const book = await (more.openBook ?? ownBook)(store, options);
  const { onDatagram } = createLeaseResponder({ book, ...options });

  /** The reply to a datagram, if there is one. */
  async function deliver(bytes, { source = '0.0.0.0', broadcast = source === '0.0.0.0' } = {}) {
    const answers = [];
    function reply(sent, to) {
      const message = decodeMessage(sent);
      const type = { 2: 'offer', 5: 'ack', 6: 'nak' }[message.options.get(53)[0]];
      const option = (code) => message.options.get(code);
      answers.push({ ...message, type, option, length: sent.length, to: `${to.address}:${to.port}` });
    }
    await onDatagram({ bytes, from: { address: source, port: 68 }, port: 67, broadcast, reply });
    return answers[0];
  }

  function ask(n, type, { requested, server, options, ...fields } = {}) {
    const all = { 50: requested && dotted(requested), 54: server && dotted(server), ...options };
    return deliver(rawRequest({ mac: macOf(n), type, options: all, ...fields }), fields);
  }

  /** DISCOVER and REQUEST. Gives the ACK. */
  async function lease(n, fields) {
    const offer = await ask(n, 1, fields);
    return offer && ask(n, 3, { ...fields, requested: offer.yiaddr, server: NIC.address });
  }

  const addressOf = async (n, fields) => (await lease(n, fields))?.yiaddr;
  return { ask, lease, addressOf, deliver, store, log };
}
