import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Logger } from 'pino';
import { type Answer, type BootService, type Denial, denialFor, type Resource } from '../boot/boot-service.js';
import { FIRST_SCRIPT } from '../boot/ipxe.js';
import type { BootRequest } from '../boot/request.js';
import { headline, isError } from '../source/diagnostic.js';
import { bootRequestOf, plainAddress } from './boot-request.js';

export type Endpoint = (message: IncomingMessage, response: ServerResponse, rawQuery: string) => void;

export interface BootFilesOptions {
  boot: BootService;
  /** Told which machine has an address, so that its later downloads are logged under its MAC. */
  onSeen(address: string, mac: string): void;
  macOf(address: string): string | undefined;
  log: Logger;
}

const TEXT = 'text/plain; charset=utf-8';

const RESOURCES: Record<Resource, { step: string; noun: string; type: string }> = {
  ipxe: { step: 'script', noun: 'boot script', type: TEXT },
  ignition: { step: 'ignition', noun: 'Ignition config', type: 'application/json' },
  generic: { step: 'generic', noun: 'generic config', type: TEXT },
};

/** Ignition retries a 503 and gives up on the others. The port is public, so only the log says what is in the files. */
const DENIALS: Record<Denial['outcome'], { status: number; level: 'warn' | 'error'; text: string }> = {
  absent: { status: 404, level: 'warn', text: "Nothing is set up for this request. The server's log says why." },
  held: {
    status: 503,
    level: 'error',
    text: "This cannot be served until a fault is mended. The server's log says which.",
  },
  refused: { status: 400, level: 'warn', text: 'Bad request.' },
};

export function send(response: ServerResponse, status: number, type: string, body: string | Buffer): void {
  const length = String(Buffer.byteLength(body));
  response.writeHead(status, ['Content-Type', type, 'Content-Length', length, 'X-Content-Type-Options', 'nosniff']);
  response.end(body);
}

export function sendText(response: ServerResponse, status: number, text: string): void {
  send(response, status, TEXT, `${text}\n`);
}

/** The endpoints that a booting machine asks, by path. */
export function bootEndpoints({ boot, onSeen, macOf, log }: BootFilesOptions): Map<string, Endpoint> {
  const firstScript: Endpoint = (message, response) => {
    const address = plainAddress(message.socket.remoteAddress);
    log.info({ step: 'first-script', mac: macOf(address), address }, 'iPXE fetched the first script');
    send(response, 200, TEXT, FIRST_SCRIPT);
  };

  function endpoint(resource: Resource): Endpoint {
    const { step, noun, type } = RESOURCES[resource];
    return (message, response, rawQuery) => {
      let request: BootRequest | undefined;
      let answer: Answer;
      try {
        request = bootRequestOf(message, rawQuery);
        answer = boot.answer(resource, request);
      } catch (thrown) {
        answer = denialFor(thrown);
      }
      const mac = request?.labels.get('mac');
      const address = plainAddress(message.socket.remoteAddress);
      const [group, profile] = [answer.group?.id, answer.profile?.id];
      if (mac) onSeen(address, mac);
      if (answer.outcome === 'served') {
        send(response, 200, type, answer.body);
        log.info({ step, mac, address, group, profile }, `sent the ${noun} of profile ${profile}, by group ${group}`);
        return;
      }
      const { status, level, text } = DENIALS[answer.outcome];
      const cause = answer.diagnostics.find(isError) ?? answer.diagnostics[0];
      const why = cause && headline({ ...cause, severity: 'error' });
      const labels = request && Object.fromEntries(request.labels);
      log[level](
        { step, mac, address, group, profile, status, labels, hint: cause?.hint },
        `no ${noun}${group ? ` for group ${group}` : ''} (${status}): ${why}`,
      );
      if (status === 503) response.setHeader('Retry-After', '5');
      sendText(response, status, answer.outcome === 'refused' ? `${text} ${cause?.message}` : text);
    };
  }

  return new Map([
    ['/boot.ipxe', firstScript],
    // dnsmasq's pxe-service adds .0 to the name that it is given.
    ['/boot.ipxe.0', firstScript],
    ...(Object.keys(RESOURCES) as Resource[]).map((resource) => [`/${resource}`, endpoint(resource)] as const),
  ]);
}
