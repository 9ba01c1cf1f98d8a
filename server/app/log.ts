import { styleText } from 'node:util';
import { type DestinationStream, destination, type Logger, pino } from 'pino';
import { type Diagnostic, errorCode, headline, isError, printable } from '../source/diagnostic.js';

const FLUSH_MS = 20;
const BATCH_BYTES = 256 * 1024;
const UTF8_BYTES_PER_UNIT = 3;
/** If nobody reads the log, lines past this are dropped, so that machines still boot and memory stays bounded. */
const MAX_BACKLOG_BYTES = 8 * 1024 * 1024;
const COLOURS = { debug: 'dim', warn: 'yellow', error: 'red' } as const;

function readable(line: string): string {
  const { time, level, mac, address, group, profile, msg = '', hint, err } = JSON.parse(line);
  const colour = COLOURS[level as keyof typeof COLOURS];
  const who = mac ?? address;
  const clock = styleText('dim', new Date(time).toTimeString().slice(0, 8));
  const sentence = printable(profile && !colour ? `${msg}: group ${group}, profile ${profile}` : msg);
  const text = colour ? styleText(colour, sentence) : sentence;
  const notes = [hint, ...(err?.stack?.split('\n') ?? [])]
    .filter(Boolean)
    .map((note) => `         ${printable(note)}\n`);
  return `${clock} ${who ? `${styleText('cyan', printable(who).padEnd(17))}  ` : ''}${text}\n${notes.join('')}`;
}

/** Gathers lines, because one write for each would cost more than the request that it tells of. */
function batched(): DestinationStream {
  const stream = destination({
    dest: 1,
    sync: false,
    contentMode: 'buffer',
    maxLength: MAX_BACKLOG_BYTES,
    maxWrite: 1024 * 1024,
  });
  // sonic-boom's types know only of text.
  const write = (bytes: Buffer) => void stream.write(bytes as unknown as string);
  // Bytes and not a string, whose many pieces the garbage collector would have to keep moving.
  const pending = Buffer.allocUnsafe(BATCH_BYTES);
  let length = 0;
  const flush = () => {
    if (length > 0) write(Buffer.from(pending.subarray(0, length)));
    length = 0;
  };
  let failing = false;
  stream.on('error', (error) => {
    if (!failing && errorCode(error) !== 'EPIPE') {
      console.error(`The log cannot be written (${error.message}). firesteel carries on, and keeps trying.`);
    }
    failing = true;
  });
  stream.on('write', () => {
    failing = false;
  });
  // Only a write tries the backlog again.
  stream.on('drop', () => write(Buffer.alloc(0)));
  // pino's last flush would retry a full disk for ever.
  process.prependListener('exit', () => (failing ? stream.destroy() : flush()));
  return {
    write(line) {
      const mostBytes = line.length * UTF8_BYTES_PER_UNIT;
      if (length + mostBytes > BATCH_BYTES) flush();
      if (mostBytes > BATCH_BYTES) return write(Buffer.from(line));
      if (length === 0) setTimeout(flush, FLUSH_MS);
      length += pending.write(line, length);
    },
  };
}

/** Readable lines on a terminal, and JSON lines elsewhere. */
export function createLog(level: string): Logger {
  const stream = process.stdout.isTTY
    ? { write: (line: string) => void process.stdout.write(readable(line)) }
    : batched();
  return pino({ level, base: null, formatters: { level: (label) => ({ level: label }) } }, stream);
}

export function logDiagnostic(log: Logger, diagnostic: Diagnostic): void {
  const { file, line, column, hint } = diagnostic;
  log[isError(diagnostic) ? 'error' : 'warn']({ file, line, column, hint }, headline(diagnostic));
}
