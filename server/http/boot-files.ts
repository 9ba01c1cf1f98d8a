import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Logger } from 'pino';
import { type Answer, type BootService, type Denial, denialFor } from '../boot/boot-service.js';
import { causeOf, logDenial, logLeaving, logLocalBoot } from '../boot/denial-log.js';
import { FIRST_SCRIPT } from '../boot/ipxe.js';
import type { Recorder } from '../boot/recorder.js';
import { RESOURCES, type Resource } from '../boot/renderer.js';
import type { BootRequest } from '../boot/request.js';
import { attempt, Fault } from '../source/diagnostic.js';
import { bootRequestOf, plainAddress } from './boot-request.js';
import { createBatch, send, sendText, TEXT } from './respond.js';
import type { Signer } from './signer.js';

export type Endpoint = (message: IncomingMessage, response: ServerResponse, rawQuery: string) => void;

export interface BootFilesOptions {
  boot: BootService;
  recorder: Recorder;
  signer: Signer | undefined;
  /** Told which machine has an address, so that its later downloads are logged under its MAC. */
  onSeen(address: string, mac: string): void;
  macOf(address: string): string | undefined;
  log: Logger;
}

/** One way to ask for a file: as it is, or for its signature. */
interface Form {
  suffix: string;
  /** Goes before the file's name in the log. */
  wording: string;
  send(response: ServerResponse, type: string, body: string | Buffer): void;
}

const FILES: Record<Resource, { step: string; noun: string; type: string }> = {
  ipxe: { step: 'script', noun: 'boot script', type: TEXT },
  grub: { step: 'script', noun: 'GRUB config', type: TEXT },
  ignition: { step: 'ignition', noun: 'Ignition config', type: 'application/json' },
  generic: { step: 'generic', noun: 'generic config', type: TEXT },
  cloud: { step: 'cloud', noun: 'cloud config', type: TEXT },
  metadata: { step: 'metadata', noun: 'metadata', type: TEXT },
};

/** Ignition retries a 503 and gives up on the others. The port is public, so only the log says what is in the files. */
const DENIALS: Record<Denial['outcome'], { status: number; text: string }> = {
  absent: { status: 404, text: "Nothing is set up for this request. The server's log says why." },
  held: { status: 503, text: "A fault must be mended first. The server's log says which." },
  refused: { status: 400, text: 'Bad request:' },
};

function plainForm(): Form {
  const later = createBatch();
  return { suffix: '', wording: '', send: (response, type, body) => later(() => send(response, 200, type, body)) };
}

/** Rendering is deterministic, so the signature of a second rendering is that of the bytes that were served. */
function signatureForms(signer: Signer, log: Logger): Form[] {
  return (['binary', 'armored'] as const).map((format) => ({
    suffix: format === 'binary' ? '.sig' : '.asc',
    wording: 'signature of the ',
    async send(response, _, body) {
      try {
        send(response, 200, format === 'binary' ? 'application/pgp-signature' : TEXT, await signer(body, format));
      } catch (thrown) {
        log.error({ hint: 'Has the key expired?' }, `signing failed: ${(thrown as Error).message}`);
        sendText(response, 503, DENIALS.held.text);
      }
    },
  }));
}

/** The endpoints that a booting machine asks, by path. */
export function bootEndpoints({ boot, recorder, signer, onSeen, macOf, log }: BootFilesOptions): Map<string, Endpoint> {
  function firstScript(form: Form): Endpoint {
    return (message, response) => {
      const address = plainAddress(message.socket.remoteAddress);
      form.send(response, TEXT, FIRST_SCRIPT);
      log.info({ step: 'first-script', mac: macOf(address), address }, `sent the ${form.wording}first script`);
    };
  }

  function deny(response: ServerResponse, noun: string, denial: Denial, fields: object): void {
    const { status, text } = DENIALS[denial.outcome];
    logDenial(log, noun, denial, fields, status);
    if (denial.outcome === 'held') response.setHeader('Retry-After', '5');
    sendText(response, status, denial.outcome === 'refused' ? `${text} ${causeOf(denial)?.message}` : text);
  }

  function endpoint(resource: Resource, form: Form): Endpoint {
    const { step, noun, type } = FILES[resource];
    const stepLog = log.child({ step });
    const [sent, sentInstallers] = ['', "installer's "].map((whose) => `sent the ${form.wording}${whose}${noun}`);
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
      const address = request?.address ?? plainAddress(message.socket.remoteAddress);
      if (mac) onSeen(address, mac);
      if (request && form.suffix === '' && message.method === 'GET') recorder.answered(resource, request, answer);
      if (answer.outcome !== 'served') {
        return deny(response, noun, answer, {
          step,
          mac,
          address,
          labels: request && Object.fromEntries(request.labels),
        });
      }
      form.send(response, type, answer.body);
      if (answer.localBoot) return logLocalBoot(log, mac, address, answer.localBoot);
      const [group, profile] = [answer.group.id, answer.profile.id];
      stepLog.info({ mac, address, group, profile }, request?.stage === 'install' ? sentInstallers : sent);
    };
  }

  const unmatched: Endpoint = (message, response, rawQuery) => {
    const request = attempt(() => bootRequestOf(message, rawQuery));
    if (request instanceof Fault || boot.decide(request).outcome !== 'absent') return sendText(response, 404, 'Wait.');
    logLeaving(log, request.labels.get('mac'), request.address);
    sendText(response, 200, 'No group matches.');
  };

  const endpoints = new Map([['/unmatched', unmatched]]);
  for (const form of [plainForm(), ...(signer ? signatureForms(signer, log) : [])]) {
    // dnsmasq's pxe-service adds .0 to the name that it is given.
    for (const name of ['boot.ipxe', 'boot.ipxe.0']) endpoints.set(`/${name}${form.suffix}`, firstScript(form));
    for (const resource of RESOURCES) endpoints.set(`/${resource}${form.suffix}`, endpoint(resource, form));
  }
  return endpoints;
}
