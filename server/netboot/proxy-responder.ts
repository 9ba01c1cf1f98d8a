import type { Logger } from 'pino';
import type { AssetLibrary } from '../assets/library.js';
import type { Offer, Recorder } from '../boot/recorder.js';
import { decodeMessage, encodeMessage } from '../dhcp/message.js';
import { type BootClient, CLIENT_ARCHITECTURE } from '../dhcp/pxe.js';
import { type BootFile, firmwareOf } from './boot-file.js';
import { createDhcpLogLimits, xidOf } from './dhcp-log.js';
import type { Datagram } from './dhcp-ports.js';
import { createLoopGuard } from './loop-guard.js';
import { type Answer, decide, type ProxyPolicy, type Silence } from './proxy-decision.js';

export interface ProxyResponderOptions extends Omit<ProxyPolicy, 'isLooping'> {
  /** Called when a request shows the address of a machine that is served. */
  onSeen?(address: string, mac: string): void;
  assets?: Pick<AssetLibrary, 'prefetchLoader'>;
  recorder?: Recorder | undefined;
  log: Logger;
}

function describeOffer({ client, file }: Answer): string {
  const { name } = firmwareOf(client);
  if (file.kind === 'script') return `Pointed iPXE on ${name} to ${file.name}`;
  return `Offered ${file.name} to ${file.kind === 'loader' ? `${name} firmware` : `a cut-down iPXE on ${name}`}`;
}

/** For the timeline of a machine that wants to boot. `outcome` is the file that it is offered, or why none. */
export function offerTo(client: BootClient, address: string | undefined, outcome: BootFile | Silence): Offer {
  const { mac, uuids, architecture } = client;
  const isMade = 'name' in outcome;
  const { arch } = firmwareOf(client);
  const firmware = arch && (architecture === CLIENT_ARCHITECTURE.bios ? 'bios' : 'uefi');
  const detail = isMade ? outcome.name : outcome.reason;
  return { mac, address, uuid: uuids[0], firmware, architecture: arch, detail, isMade };
}

/** Answers proxyDHCP datagrams, and logs each answer and each reason for silence. */
export function createProxyResponder({ onSeen, assets, recorder, log, ...rest }: ProxyResponderOptions) {
  const loops = createLoopGuard();
  const policy = { ...rest, isLooping: loops.isLooping };
  const mayLog = createDhcpLogLimits(log);

  function logSilence({ reason, hint, client }: Silence, { from }: Datagram, xid?: string): void {
    const mac = client?.mac;
    if (hint) {
      if (!mayLog.refusal(`${mac} ${reason}`)) return;
      log.info({ step: 'no-offer', mac, uuid: client?.uuids[0], xid, hint }, `Made no boot offer: ${reason}`);
    } else if (log.isLevelEnabled('debug') && mayLog.routine(`${xid ?? from.address} ${reason}`)) {
      log.debug({ mac, address: from.address, xid }, `Ignored a DHCP datagram: ${reason}`);
    }
  }

  function respond(datagram: Datagram): void {
    const request = decodeMessage(datagram.bytes);
    if ('malformed' in request) {
      logSilence({ reason: request.malformed }, datagram);
      return;
    }
    const xid = xidOf(request);
    const decision = decide({ request, from: datagram.from, port: datagram.port }, policy);
    if (decision.client && decision.address) onSeen?.(decision.address, decision.client.mac);
    if ('reason' in decision) {
      if (decision.hint && decision.client?.mac)
        recorder?.offered(offerTo(decision.client, decision.address, decision));
      logSilence(decision, datagram, xid);
      return;
    }
    const { reply, to, client, file, address } = decision;
    datagram.reply(encodeMessage(reply), to);
    if (file.loader) assets?.prefetchLoader(file.loader);
    recorder?.offered(offerTo(client, address, file));
    loops.answered(client.mac, request.xid, file);
    if (mayLog.offer(`${client.mac} ${file.name}`)) {
      log.info({ step: 'offer', mac: client.mac, address, xid, file: file.name }, describeOffer(decision));
    }
  }

  function onError(error: Error): void {
    if (mayLog.error(error.message)) log.warn({ err: error }, `proxyDHCP failed: ${error.message}`);
  }

  return {
    onError,
    onDatagram(datagram: Datagram): void {
      try {
        respond(datagram);
      } catch (thrown) {
        onError(thrown as Error);
      }
    },
  };
}
