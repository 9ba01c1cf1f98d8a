import { StringDecoder } from 'node:string_decoder';
import { createPlainText } from './console-text.js';
import type { Program } from './workspace.js';

const CTRL_C = 0x03;
const CTRL_V = 0x16;
/** Plain colours, a cursor that shows, and lines that wrap. */
const USUAL_MODES = '\x1b[0m\x1b[?25h\x1b[?7h';

/**
 * Joins this terminal to the serial console, and gives the function that parts them. Ctrl-C calls `onQuit`, unless
 * it follows Ctrl-V. Firmware resets and clears the screen, so escapes are let through only once a key is pressed.
 */
export function attachTerminal({ child }: Program, onQuit: () => void): () => void {
  const { stdin, stdout } = process;
  const [decoder, plain] = [new StringDecoder(), createPlainText()];
  let [typed, quoting] = [false, false];
  child.stdout.on('data', (bytes) => stdout.write(typed && stdout.isTTY ? bytes : plain(decoder.write(bytes))));

  function onKeys(keys: Buffer): void {
    typed = true;
    for (const key of keys) {
      if (quoting || (key !== CTRL_C && key !== CTRL_V)) child.stdin.write(Buffer.of(key));
      else if (key === CTRL_C) onQuit();
      quoting = !quoting && key === CTRL_V;
    }
  }

  if (stdin.isTTY) stdin.setRawMode(true);
  // A terminal that has been closed gives EIO, and SIGHUP follows.
  stdin.on('data', onKeys).on('error', () => {});
  return () => {
    if (stdin.isTTY) stdin.setRawMode(false);
    stdin.destroy();
    if (stdout.isTTY) stdout.write(`${USUAL_MODES}\n`);
  };
}
