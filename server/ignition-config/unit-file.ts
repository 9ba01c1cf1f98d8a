// systemd unit files, judged as Ignition's parser (go-systemd) judges them.

export interface UnitFile {
  /** Whether an [Install] section has a setting, without which enabling does nothing. */
  installable: boolean;
  problem?: { line: number; message: string; hint: string };
}

const LINE_MAX = 2048;
/** The parser finds a long line only when 2048 bytes of it lie in its read buffer, which has this size. */
const BUFFER_SIZE = 4096;
const NON_ASCII = /[^\0-\x7f]/gu;

/** Stands for each byte of a character after its first. It is a space, for `trim` to pass over. */
const LATER_BYTE = '\u00a0';

const isBlank = (character: string) => character === ' ' || (character >= '\t' && character <= '\r');

/** One character a byte, since the limits count bytes. */
function asBytes(contents: string): string {
  return contents.replace(NON_ASCII, (wide) => {
    return (/\p{White_Space}/u.test(wide) ? '\t' : 'x').padEnd(Buffer.byteLength(wide), LATER_BYTE);
  });
}

class Reader {
  readonly text: string;
  position = 0;
  #buffered = 0;
  #lineEnd = -1;

  constructor(text: string) {
    this.text = text;
  }

  /** The next character, or '' at the end. */
  take(): string {
    if (this.position >= this.#buffered) this.#buffered = Math.min(this.text.length, this.position + BUFFER_SIZE);
    const character = this.text.charAt(this.position++);
    while (this.text[this.position] === LATER_BYTE) this.position++;
    return character;
  }

  /** The text up to and with `mark`, or all the rest. */
  through(mark: string): string {
    const start = this.position;
    const found = this.text.indexOf(mark, start);
    this.position = found < 0 ? this.text.length : found + 1;
    for (let kept = start; this.#buffered < this.position; ) {
      if (this.#buffered - kept >= BUFFER_SIZE) kept = this.#buffered;
      this.#buffered = Math.min(this.text.length, kept + BUFFER_SIZE);
    }
    return this.text.slice(start, this.position);
  }

  get atLongLine(): boolean {
    if (this.#buffered - this.position < LINE_MAX) return false;
    if (this.#lineEnd < this.position) {
      const length = this.text.slice(this.position).search(/[\r\n]/);
      this.#lineEnd = length < 0 ? this.text.length : this.position + length;
    }
    return this.#lineEnd - this.position >= LINE_MAX;
  }
}

const CONTINUED_VALUE = /\\[\r\n]?$/;
const CONTINUED_COMMENT = /\\ ?[\r\n]?$/;

export function readUnitFile(contents: string): UnitFile {
  const reader = new Reader(asBytes(contents));
  let section: string | undefined;
  let installable = false;
  let start = 0;
  const broken = (message: string, hint: string): UnitFile => {
    return { installable, problem: { line: reader.text.slice(0, start).split('\n').length, message, hint } };
  };
  const tooLong = () => broken(`is longer than ${LINE_MAX} bytes`, 'Split it, ending each part with a backslash.');

  while (reader.position < reader.text.length) {
    start = reader.position;
    if (reader.atLongLine) return tooLong();
    const first = reader.take();
    if (first === '[') {
      if (reader.atLongLine) return tooLong();
      const name = reader.through(']');
      if (!name.endsWith(']')) return broken('opens a section name that is never closed', 'End the name with "]".');
      if (reader.atLongLine) return tooLong();
      if (reader.through('\n').trim())
        return broken('has more after its section name', 'Move the rest to its own line.');
      section = name.slice(0, -1);
    } else if (first === '#' || first === ';') {
      if (reader.atLongLine) return tooLong();
      while (CONTINUED_COMMENT.test(reader.through('\n')));
    } else if (section !== undefined && !isBlank(first)) {
      reader.position = start;
      if (reader.atLongLine) return tooLong();
      for (let next = reader.take(); next !== '='; next = reader.take()) {
        if (next !== '' && next !== '\r' && next !== '\n') continue;
        return broken('is no Name=value setting', 'If it continues the line above, end that one with a backslash.');
      }
      do {
        start = reader.position;
        if (reader.atLongLine) return tooLong();
      } while (CONTINUED_VALUE.test(reader.through('\n')));
      installable ||= section === 'Install';
    }
  }
  return { installable };
}
