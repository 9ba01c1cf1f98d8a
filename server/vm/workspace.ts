import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

export interface Program {
  child: ChildProcessWithoutNullStreams;
  /** The exit status; null after a signal, or if it could not start. */
  ended: Promise<number | null>;
}

/** A temporary folder and the programs that use it, none of which outlives this process. */
export interface Workspace {
  path: string;
  start(program: string, words: readonly string[]): Program;
  /** Runs a program to its end, with no input. */
  run(program: string, words: readonly string[]): Promise<{ status: number | null; errors: string }>;
  close(): Promise<void>;
}

/** Each line of input lists the programs that run. The input ends when this process does, even by SIGKILL. */
const SWEEPER = 'while read -r line; do running=$line; done; [ -z "$running" ] || kill -9 $running; rm -rf "$1"';

/** In a session of its own, so that the terminal's Ctrl-C reaches only this process, which ends things in order. */
function launch(program: string, words: readonly string[]): Program {
  const child = spawn(program, words, { detached: true });
  // Typing into a program that has just ended is no fault.
  child.stdin.on('error', () => {});
  child.on('error', ({ message }) => child.stderr.emit('data', Buffer.from(message)));
  return { child, ended: new Promise((done) => child.on('close', (status) => done(child.pid ? status : null))) };
}

export function createWorkspace(): Workspace {
  const path = resolve(mkdtempSync(join(tmpdir(), 'firesteel-vm-')));
  const sweeper = launch('/bin/sh', ['-c', `PATH=$PATH:/usr/bin:/bin; ${SWEEPER}`, 'firesteel-sweeper', path]);
  const running = new Set<Program>();
  const report = () => sweeper.child.stdin.write(`${Array.from(running, ({ child }) => child.pid).join(' ')}\n`);

  function start(name: string, words: readonly string[]): Program {
    const program = launch(name, words);
    running.add(program);
    report();
    program.ended.then(() => {
      running.delete(program);
      report();
    });
    return program;
  }

  return {
    path,
    start,
    async run(name, words) {
      const { child, ended } = start(name, words);
      let errors = '';
      child.stdin.end();
      child.stdout.resume();
      child.stderr.on('data', (bytes) => {
        errors += bytes;
      });
      return { status: await ended, errors: errors.trim() };
    },
    async close() {
      for (const { child } of running) child.kill('SIGKILL');
      await Promise.all(Array.from(running, ({ ended }) => ended));
      sweeper.child.stdin.end();
      await sweeper.ended;
    },
  };
}
