import { open, readFile, rm, stat, writeFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { Fault, fault } from '../source/diagnostic.js';
import { discard, networkFault, type Remote, type RemoteResponse, statusFault } from './remote.js';

/** Tries in a row that bring no new byte. A try that does bring some is always followed by another. */
const MAX_FRUITLESS_TRIES = 3;
const RETRY_MS = 200;

export interface Transfer {
  remote: Remote;
  url: string;
  partial: string;
  maxBytes: number;
  signal: AbortSignal;
  onProgress: (received: number, total: number | undefined) => void;
}

const validatorFile = (partial: string): string => `${partial}.validator`;

async function sizeOf(file: string): Promise<number> {
  return (await stat(file).catch(() => undefined))?.size ?? 0;
}

export async function removePartial(partial: string): Promise<void> {
  await Promise.all([partial, validatorFile(partial)].map((file) => rm(file, { force: true })));
}

/** RFC 9110 section 13.1.5: If-Range takes a strong entity tag or a date. */
function validatorOf({ headers }: RemoteResponse): string {
  const strongTag = typeof headers.etag === 'string' && !headers.etag.startsWith('W/') ? headers.etag : undefined;
  return strongTag ?? String(headers['last-modified'] ?? '');
}

async function resumeHeaders(partial: string, offset: number): Promise<Record<string, string>> {
  if (!offset) return {};
  const validator = await readFile(validatorFile(partial), 'utf8').catch(() => '');
  return { range: `bytes=${offset}-`, ...(validator && { 'if-range': validator }) };
}

/** Where the body belongs in the file, and the size of the whole. A 200 is the whole file, whatever was asked. */
function extentOf({ statusCode, headers }: RemoteResponse): { start: number; total: number | undefined } {
  if (statusCode === 200) return { start: 0, total: Number(headers['content-length']) || undefined };
  const [, start, total] = /^bytes (\d+)-\d+\/(\d+|\*)$/.exec(String(headers['content-range'])) ?? [];
  return { start: Number(start), total: Number(total) || undefined };
}

/** Returns a Fault that another try may mend, and throws one that it would not. */
async function receive(transfer: Transfer, response: RemoteResponse, offset: number): Promise<Fault | undefined> {
  const { url, partial, maxBytes } = transfer;
  const status = response.statusCode;
  // Nothing lies past the offset: the file is whole already, or it is another, which its check will show.
  if (status === 416 && offset) return undefined;
  if (status >= 500) return statusFault(url, status);
  if (status !== 200 && status !== 206) throw statusFault(url, status);

  const { start, total } = extentOf(response);
  if (start !== 0 && start !== offset) {
    await removePartial(partial);
    return fault(undefined, `${url} sent another part of the file than was asked for`);
  }
  const tooLarge = async (): Promise<Fault> => {
    await removePartial(partial);
    return fault(undefined, `${url} is larger than ${maxBytes} bytes, the limit for a download`);
  };
  if ((total ?? 0) > maxBytes) throw await tooLarge();

  const file = await open(partial, start ? 'a' : 'w');
  try {
    if (!start) await writeFile(validatorFile(partial), validatorOf(response));
    const chunks: AsyncIterator<Buffer> = response.body[Symbol.asyncIterator]();
    let received = start;
    for (;;) {
      transfer.onProgress(received, total);
      const next = await chunks.next().catch((thrown: unknown) => networkFault(url, thrown));
      // The iterator drops what arrived just ahead of a cut, but the stream still holds it.
      const chunk: Buffer | null | undefined = next instanceof Fault ? response.body.read() : next.value;
      received += chunk?.length ?? 0;
      if (received > maxBytes) throw await tooLarge();
      if (chunk) await file.appendFile(chunk);
      if (next instanceof Fault) return next;
      if (next.done) break;
    }
    if (received < (total ?? 0)) return fault(undefined, `${url} ended after ${received} of ${total} bytes`);
    await file.sync();
    return undefined;
  } finally {
    await file.close();
  }
}

/** Completes the partial file. Tells whether it may be pieced together from more than one response. */
export async function completePartial(transfer: Transfer): Promise<{ resumed: boolean }> {
  const { remote, url, partial, signal } = transfer;
  let offset = await sizeOf(partial);
  let furthest = offset;
  for (let fruitless = 0; ; ) {
    const response = await remote.get(url, await resumeHeaders(partial, offset), signal).catch((thrown: unknown) => {
      return networkFault(url, thrown);
    });
    let failure: Fault | undefined;
    if (response instanceof Fault) failure = response;
    else {
      // A cut may come while the file is being opened, before anything reads the body.
      response.body.on('error', () => {});
      failure = await receive(transfer, response, offset).finally(() => discard(response));
      if (!failure) return { resumed: offset > 0 && response.statusCode !== 200 };
    }
    offset = await sizeOf(partial);
    fruitless = offset > furthest ? 0 : fruitless + 1;
    furthest = Math.max(furthest, offset);
    if (fruitless === MAX_FRUITLESS_TRIES) throw failure;
    await sleep(RETRY_MS * fruitless, undefined, { signal });
  }
}
