import { leaseReply, type ReplyParts } from '../dhcp/lease-reply.js';
import { type LeaseRequest, leaseRequestOf } from '../dhcp/lease-request.js';
import type { LeasingOptions } from '../dhcp/leasing.js';
import { decodeMessage, NO_ADDRESS, PORT } from '../dhcp/message.js';
import { MESSAGE_TYPE, OPTION, type Options } from '../dhcp/options.js';
import { bootClientOf } from '../dhcp/pxe.js';
import type { Subnet } from '../dhcp/subnet.js';
import type { AddressCheck } from './address-check.js';
import { firmwareOf } from './boot-file.js';
import type { Datagram } from './dhcp-ports.js';
import type { LeaseBook } from './lease-book.js';
import { createLeaseLog } from './lease-log.js';
import { createLoopGuard } from './loop-guard.js';
import { admit } from './proxy-decision.js';
import { createProxyResponder, offerTo, type ProxyResponderOptions } from './proxy-responder.js';
import { isSearch, SEARCH_MARK } from './server-search.js';

export interface LeaseResponderOptions extends Omit<LeasingOptions, 'leases'>, Omit<ProxyResponderOptions, 'address'> {
  book: LeaseBook;
  /** Whether the server at this address shares the store. */
  isReplica?(address: string): boolean;
  userOf: AddressCheck['userOf'];
}

/** While the disk is this far behind, requests are dropped, and their clients ask again. */
const MAX_UNSAVED = 10_000;

/** Hands out addresses, with a boot file for the machines that a group could match. */
export function createLeaseResponder(options: LeaseResponderOptions) {
  const { settings, assignments, book, userOf, onSeen, assets, recorder, isAlone } = options;
  const log = createLeaseLog(options.log);
  const loops = createLoopGuard();
  const policy = { ...options, address: settings.address, isLooping: loops.isLooping };
  /** For port 4011, and for subnets whose addresses come from some other server. */
  const proxy = createProxyResponder(policy);
  let unsaved = 0;

  function bootFor(request: LeaseRequest, address: string): ReplyParts['boot'] {
    const client = bootClientOf(request.message);
    if (!client) return undefined;
    const file = admit(client, policy);
    if (client.mac) recorder?.offered(offerTo(client, address, file));
    if ('reason' in file) {
      log.noBootOffer(request, client.uuids[0], file.reason, file.hint);
      return undefined;
    }
    if (file.loader) assets?.prefetchLoader(file.loader);
    loops.answered(client.mac, request.message.xid, file);
    log.bootOffer(request, address, file.name, `Offered ${address} and ${file.name} to ${firmwareOf(client).name}`);
    // HTTP boot needs its class back. PXE firmware that got its own would go and ask again, on port 4011.
    const extra: Options = new Map(client.httpBoot ? [[OPTION.vendorClass, Buffer.from(file.vendorClass)]] : []);
    return { file: file.name, options: extra };
  }

  function send(datagram: Datagram, parts: Omit<ReplyParts, 'settings'>): void {
    const { bytes, to } = leaseReply({ ...parts, settings });
    datagram.reply(bytes, to);
  }

  async function answer(datagram: Datagram, request: LeaseRequest, subnet: Subnet): Promise<void> {
    unsaved++;
    const decision = await book.decide(request, subnet).finally(() => unsaved--);
    if (decision.verb === 'offer' && decision.untried && subnet.local) {
      const user = await userOf(decision.address);
      if (user && user !== request.client) {
        book.foundInUse(decision.address, user, subnet, Date.now());
        log.inUse(decision.address, user);
        return answer(datagram, request, subnet);
      }
    }
    log.decided(request, decision);
    if (decision.verb === 'ignore') return;
    const { verb, address, seconds } = decision;
    if (verb === 'release' || verb === 'decline') return;
    const parts = { request, subnet, verb, address, seconds };
    if (verb === 'nak') return send(datagram, { ...parts, note: `${address} is not for this machine` });
    if (verb === 'lease' || verb === 'renew') onSeen?.(address, request.client);
    send(datagram, { ...parts, hostname: assignments.of(request.client).hostname, boot: bootFor(request, address) });
  }

  async function respond(datagram: Datagram): Promise<void> {
    if (datagram.port !== PORT.server) return proxy.onDatagram(datagram);
    const delivery = { source: datagram.from.address, broadcast: datagram.broadcast };
    const message = decodeMessage(datagram.bytes);
    if ('malformed' in message) return log.ignored(delivery.source, message.malformed);
    const request = leaseRequestOf(message, delivery, settings);
    if ('ignored' in request) return log.ignored(delivery.source, request.ignored);
    const { subnet, type, serverId, link } = request;
    const isRelayed = message.giaddr !== NO_ADDRESS;

    if (!subnet) {
      const hint = isRelayed ? 'Unless another server has that subnet, add a --dhcp-range for it.' : undefined;
      log.decided(request, { verb: 'ignore', reason: `there is no range for the subnet of ${link}`, hint });
      return proxy.onDatagram(datagram);
    }
    if (type === MESSAGE_TYPE.discover && isSearch(message)) {
      const address = subnet.ranges[0]?.first ?? NO_ADDRESS;
      return send(datagram, { request, subnet, verb: 'offer', address, note: SEARCH_MARK });
    }
    const isForStranger = serverId && serverId !== settings.address && !options.isReplica?.(serverId);
    if (type === MESSAGE_TYPE.request && isForStranger && isAlone()) log.otherServer(serverId);
    if (unsaved < MAX_UNSAVED) await answer(datagram, request, subnet);
  }

  return { onError: log.failed, onDatagram: (datagram: Datagram) => respond(datagram).catch(log.failed) };
}
