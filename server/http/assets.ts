import { type IncomingHttpHeaders, type IncomingMessage, type ServerResponse, STATUS_CODES } from 'node:http';
import { extname } from 'node:path';
import type { Logger } from 'pino';
import parseRange from 'range-parser';
import { createFileSender, type SendOutcome } from '../assets/file-sender.js';
import type { AssetLibrary, OpenAsset } from '../assets/library.js';
import type { Pacer } from '../assets/pacer.js';
import type { Recorder } from '../boot/recorder.js';
import { Fault, printable } from '../source/diagnostic.js';
import { plainAddress } from './boot-request.js';

const RETRY_AFTER_SECONDS = 10;
/** A client that takes less than one buffer in this time loses its connection. */
const STALL_MS = 120_000;

/** UEFI HTTP boot tells what it has fetched by its type. */
const CONTENT_TYPES = new Map([
  ['.efi', 'application/efi'],
  ['.iso', 'application/vnd.efi-iso'],
  ['.json', 'application/json'],
  ['.txt', 'text/plain; charset=utf-8'],
  ['.ipxe', 'text/plain; charset=utf-8'],
]);

const BREAKS: Record<Exclude<SendOutcome, 'sent'>, string> = {
  abandoned: 'the client hung up',
  stalled: 'the client stopped reading',
  truncated: 'the file was cut short while it was being sent',
  rewritten: 'the file changed while it was being sent; to replace one that is in use, rename the new one over it',
};

type Selection = { status: 200 | 206; start: number; length: number } | { status: 304 | 412 | 416 };

function listsTag(header: string, ...tags: string[]): boolean {
  return header.split(',').some((listed) => ['*', ...tags].includes(listed.trim()));
}

/** Preconditions in the order of RFC 9110 section 13.2.2, then the range. */
function select(headers: IncomingHttpHeaders, size: number, etag: string, lastModified: string): Selection {
  const modified = Date.parse(lastModified);
  const { 'if-match': ifMatch, 'if-none-match': ifNoneMatch, 'if-range': ifRange, range } = headers;
  if (ifMatch ? !listsTag(ifMatch, etag) : modified > Date.parse(headers['if-unmodified-since'] ?? '')) {
    return { status: 412 };
  }
  if (
    ifNoneMatch ? listsTag(ifNoneMatch, etag, `W/${etag}`) : modified <= Date.parse(headers['if-modified-since'] ?? '')
  ) {
    return { status: 304 };
  }
  const whole = { status: 200, start: 0, length: size } as const;
  if (!range || !/^bytes=/i.test(range) || (ifRange && ifRange !== etag && ifRange !== lastModified)) return whole;
  // A suffix that is longer than the file means all of it (section 14.1.2), where range-parser finds no range.
  const clamped = range.replace(/(?<=[=,]\s*-)\d+/g, (suffix) => String(Math.min(Number(suffix), size)));
  const ranges = parseRange(size, clamped, { combine: true });
  if (ranges === -1) return { status: 416 };
  // A server may ignore Range, and no boot loader asks for several at once.
  const only = ranges !== -2 && ranges.length === 1 ? ranges[0] : undefined;
  return only ? { status: 206, start: only.start, length: only.end - only.start + 1 } : whole;
}

function refuse(response: ServerResponse, status: number, text: string, headers: Record<string, string | number> = {}) {
  const body = `${text}\n`;
  response.writeHead(status, { 'Content-Type': 'text/plain', 'Content-Length': Buffer.byteLength(body), ...headers });
  response.end(body);
}

/** GRUB 2.06 forgets an error's status once the headers end, and would boot with the error's text for an initrd. */
function withhold(response: ServerResponse, status: number, text: string, headers: Record<string, number> = {}): void {
  if (!response.req.headers['user-agent']?.startsWith('GRUB ')) refuse(response, status, text, headers);
  else response.socket?.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n`);
}

function decodePath(encodedPath: string): string | undefined {
  try {
    return decodeURIComponent(encodedPath);
  } catch {
    return undefined;
  }
}

/** Files that are served under one prefix. */
export interface Shelf {
  prefix: string;
  step: 'asset' | 'loader';
  open(path: string): Promise<OpenAsset | undefined>;
  /** Whether clients look for this file on every boot, and do without. */
  isOptional?(path: string): boolean;
  onSent?(address: string, path: string): void;
}

/** Answers `/assets/…`, or else for `shelf`. `encodedPath` is what follows the prefix, without the query. */
export function serveAssets(options: {
  assets: AssetLibrary;
  shelf?: Shelf;
  macOf?: ((address: string) => string | undefined) | undefined;
  recorder?: Recorder | undefined;
  log: Logger;
  stallMs?: number;
  pace?: Pacer['pace'];
}): (request: IncomingMessage, response: ServerResponse, encodedPath: string) => void {
  const { assets, macOf, recorder, log } = options;
  const shelf: Shelf = options.shelf ?? {
    prefix: '/assets/',
    step: 'asset',
    open: (path: string) => assets.open(path),
  };
  const sendFile = createFileSender({ stallMs: options.stallMs ?? STALL_MS, pace: options.pace });

  async function send(request: IncomingMessage, response: ServerResponse, path: string, asset: OpenAsset) {
    const validators = { ETag: `"${asset.identity}"`, 'Last-Modified': asset.modified.toUTCString() };
    const selection = select(request.headers, asset.size, validators.ETag, validators['Last-Modified']);
    if (!('start' in selection)) {
      if (selection.status === 304) response.writeHead(304, validators).end();
      else if (selection.status === 412) refuse(response, 412, 'The file is not the one that the request expects.');
      else refuse(response, 416, 'The range lies outside the file.', { 'Content-Range': `bytes */${asset.size}` });
      return undefined;
    }
    const { status, start, length } = selection;
    response.writeHead(status, {
      'Content-Type': CONTENT_TYPES.get(extname(path).toLowerCase()) ?? 'application/octet-stream',
      'Content-Length': length,
      'Accept-Ranges': 'bytes',
      ...validators,
      ...(status === 206 && { 'Content-Range': `bytes ${start}-${start + length - 1}/${asset.size}` }),
    });
    const result = request.method === 'HEAD' ? undefined : await sendFile(asset, selection, response);
    if (!result || result.outcome === 'sent') response.end();
    return result;
  }

  async function answer(request: IncomingMessage, response: ServerResponse, path: string): Promise<void> {
    const address = plainAddress(request.socket.remoteAddress);
    const fields = { step: shelf.step, mac: macOf?.(address), address, path };
    const shown = printable(shelf.prefix + path);
    const record = (failure?: string) => recorder?.sent(shelf.step, address, path, failure);
    const began = performance.now();
    let asset: OpenAsset | undefined;
    try {
      asset = await shelf.open(path);
      if (!asset) {
        const level = shelf.isOptional?.(path) ? 'debug' : 'warn';
        if (level === 'warn') record('it is not in the assets folder');
        log[level]({ ...fields, status: 404 }, `asked for ${shown}, which is not in the assets folder`);
        return withhold(response, 404, 'No such asset.');
      }
      const result = await send(request, response, path, asset);
      const done = {
        ...fields,
        status: response.statusCode,
        bytes: result?.bytes,
        ms: Math.round(performance.now() - began),
      };
      if (result?.outcome === 'sent') shelf.onSent?.(address, path);
      if (result) record(result.outcome === 'sent' ? undefined : BREAKS[result.outcome]);
      if (!result) log.debug(done, `asked about ${shown}`);
      else if (result.outcome === 'sent') log.info(done, `fetched ${shown} (${result.bytes} bytes)`);
      else log.warn(done, `got only ${result.bytes} bytes of ${shown}: ${BREAKS[result.outcome]}`);
    } catch (thrown) {
      const cause = thrown instanceof Fault ? { hint: thrown.diagnostics[0]?.hint } : { err: thrown };
      log.warn({ ...fields, status: 503, ...cause }, `cannot have ${shown}: ${(thrown as Error).message}`);
      record((thrown as Error).message);
      if (response.headersSent) response.destroy();
      // The cause names paths and hosts, and this port is public.
      else
        withhold(response, 503, "Not available now; the server's log says why.", {
          'Retry-After': RETRY_AFTER_SECONDS,
        });
    } finally {
      // Last, since the client's next request could overtake a step that waited for this.
      await asset?.handle.close().catch((err) => log.warn({ ...fields, err }, `cannot close ${shown}`));
    }
  }

  return (request, response, encodedPath) => {
    if (request.method !== 'GET' && request.method !== 'HEAD') {
      return refuse(response, 405, 'Assets can only be read.', { Allow: 'GET, HEAD' });
    }
    const path = decodePath(encodedPath);
    if (path === undefined) return refuse(response, 400, 'The path has a broken percent escape.');
    // A pipelined request opens nothing until its turn: it would hear of no hang-up, and one client could send thousands.
    if (response.socket) void answer(request, response, path);
    else response.once('socket', () => void answer(request, response, path));
  };
}
