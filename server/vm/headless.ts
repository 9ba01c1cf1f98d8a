import { createPlainText, watchConsole } from './console-text.js';
import type { Ssh } from './ssh.js';
import type { Program } from './workspace.js';

export interface Checks {
  expect?: string[] | undefined;
  run?: string | undefined;
  showConsole?: boolean | undefined;
}

export interface Verdict {
  /** Undefined if all went well. */
  failure: string | undefined;
  tail: string[];
}

/** Waits for each expected text, and then runs the command. `cutShort` gives the cause when there can be no more waiting. */
export async function runChecks(options: {
  checks: Checks;
  qemu: Program;
  ssh: Ssh | undefined;
  sshPort: number;
  cutShort: Promise<string>;
}): Promise<Verdict> {
  const { checks, qemu, ssh, sshPort, cutShort } = options;
  const { expect = [], run, showConsole } = checks;
  const over = new AbortController();
  let settle: (failure: string | undefined) => void = () => {};
  const settled = new Promise<string | undefined>((resolve) => {
    settle = resolve;
  });
  let doing = 'waiting for SSH';

  async function runCommand(client: Ssh, command: string): Promise<void> {
    await client.ready(sshPort, over.signal, (why) => {
      doing = `waiting for SSH (${why.split(/\r?\n/)[0]})`;
    });
    over.signal.throwIfAborted();
    doing = 'running the command';
    const { child, ended } = client.start(sshPort, command);
    child.stdin.end();
    child.stdout.on('data', (bytes) => process.stdout.write(bytes));
    child.stderr.on('data', (bytes) => process.stderr.write(bytes));
    const status = await ended;
    settle(status === 0 ? undefined : `the command ended with status ${status}`);
  }

  function afterTexts(): void {
    if (run === undefined || !ssh) settle(undefined);
    else runCommand(ssh, run).catch(({ message }) => settle(message));
  }

  const watch = watchConsole({
    expected: expect,
    onExpected(line) {
      // With a command, standard output is the command's alone.
      (run === undefined ? process.stdout : process.stderr).write(`${line}\n`);
      if (watch.awaited().length === 0) afterTexts();
    },
    onFailure: settle,
  });
  const plain = createPlainText();
  qemu.child.stdout.setEncoding('utf8').on('data', (piece: string) => {
    if (over.signal.aborted) return;
    const text = plain(piece);
    if (showConsole) process.stderr.write(text);
    watch.add(text);
  });
  if (expect.length === 0) afterTexts();
  cutShort.then((cause) => {
    const texts = watch.awaited().map((text) => JSON.stringify(text));
    settle(`${cause} while ${texts.length > 0 ? `waiting for ${texts.join(' and ')}` : doing}`);
  });

  const failure = await settled;
  over.abort();
  return { failure, tail: watch.tail() };
}
