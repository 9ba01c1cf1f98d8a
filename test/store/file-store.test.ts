import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { open as openFile } from 'node:fs/promises';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import t from 'tap';
import { openFileStore } from '../../server/store/file-store.js';
import { readState } from '../../server/store/state-files.js';
import { dataDirectory, writeFiles } from '../support/data.js';
import { eventually, plainEnv, ROOT } from '../support/firesteel.js';
import { storeContract } from './contract.js';

/** Teardowns run last to first, so the store is closed before its folder goes. */
async function open(t, folder = dataDirectory(t)) {
  const store = await openFileStore(folder);
  t.teardown(() => store.close());
  return store;
}

storeContract(t, open);

const filesIn = (folder) =>
  Object.fromEntries(readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'latin1')]));

async function fileHandleMethods() {
  const handle = await openFile(process.execPath);
  await handle.close();
  return Object.getPrototypeOf(handle);
}

t.test('10,000 records are kept as private, plain JSON, with their revisions', async (t) => {
  const folder = join(dataDirectory(t), 'a-long-name'.repeat(15), 'state');
  const store = await openFileStore(folder);
  await Promise.all(Array.from({ length: 10_000 }, (_, n) => store.put(`m/${n}`, { n })));
  const before = await store.list('');
  await store.close();
  await t.rejects(store.put('late', 1), /closed/);
  t.equal(statSync(folder).mode & 0o777, 0o700);
  t.strictSame(
    readdirSync(folder).map((name) => statSync(join(folder, name)).mode & 0o777),
    [0o600, 0o600],
  );
  t.has(JSON.parse(filesIn(folder)['store.json']), { format: 1, revision: 10_000 });
  t.equal(JSON.stringify(await (await open(t, folder)).list('')), JSON.stringify(before));
});

t.test('writes share a sync, and none is acknowledged or read before it', async (t) => {
  const store = await open(t);
  const methods = await fileHandleMethods();
  const { datasync } = methods;
  const events = [];
  t.capture(methods, 'datasync', async function () {
    await datasync.call(this);
    events.push(`synced, with ${(await store.list('k')).length} to read`);
  });
  await store.put('lazy', 1, { lazy: true });
  await Promise.all([1, 2, 3].map((n) => store.put(`k${n}`, n).then(() => events.push(n))));
  t.strictSame(events, ['synced, with 0 to read', 1, 2, 3]);
});

t.test('a write that the disk refuses is not made, and the next is', async (t) => {
  const folder = dataDirectory(t);
  const store = await open(t, folder);
  await store.put('before', 1);
  const methods = await fileHandleMethods();
  const { restore } = t.capture(methods, 'appendFile', async function (bytes) {
    await this.write(bytes.subarray(0, 20));
    throw Object.assign(new Error('no space left'), { code: 'ENOSPC' });
  });
  await t.rejects(store.put('refused', 2), /cannot be written \(no space left\)/);
  restore();
  await store.put('after', 3);
  t.equal(await store.get('refused'), undefined);
  t.strictSame([...(await readState(folder)).records.keys()], ['before', 'after']);
});

t.test('a snapshot that does not fit leaves nothing of itself behind', async (t) => {
  const folder = dataDirectory(t);
  symlinkSync('/dev/full', join(folder, '.store.json.new'));
  await t.rejects(openFileStore(folder), /cannot be written \(ENOSPC/);
  t.strictSame(readdirSync(folder), ['journal.jsonl']);
});

const SNAPSHOT = '{"format":1,"revision":1,"records":[{"key":"a","revision":1,"value":1}]}\n';
const line = (revision, value = revision) => `${JSON.stringify({ revision, changes: [{ key: 'a', value }] })}\n`;

t.test('a journal that a crash cut at any byte opens with its whole lines', async (t) => {
  const folder = dataDirectory(t);
  const last = Buffer.from(line(3, 'é'));
  const values = new Set();
  for (let length = 0; length < last.length; length++) {
    for (const zeros of [0, 9]) {
      const journal = Buffer.concat([Buffer.from(line(1) + line(2)), last.subarray(0, length), Buffer.alloc(zeros)]);
      writeFiles(folder, { 'store.json': SNAPSHOT, 'journal.jsonl': journal });
      values.add((await readState(folder)).records.get('a').json);
    }
  }
  t.strictSame([...values], ['2']);
  await (await open(t, folder)).put('a', 'next');
  t.equal((await readState(folder)).records.get('a').json, '"next"');
});

for (const [files, message] of [
  [{ 'store.json': '' }, /store\.json: this state file is damaged: it is not JSON/],
  [{ 'store.json': SNAPSHOT.slice(0, 40) }, /not JSON/],
  [{ 'store.json': '[]' }, /not a list of records/],
  [{ 'store.json': Buffer.from(SNAPSHOT.replace('"a"', '"\xff"'), 'latin1') }, /not UTF-8/],
  [{ 'store.json': '{"format":2}' }, /a newer firesteel wrote this state, in format 2/],
  [{ 'store.json': SNAPSHOT, 'journal.jsonl': `{"revis\n${line(2)}` }, /journal\.jsonl:1: .* not JSON/],
  [{ 'store.json': SNAPSHOT, 'journal.jsonl': line(2) + line(4) }, /journal\.jsonl:2: .* commit 3 is missing/],
  [{ 'store.json': SNAPSHOT, 'journal.jsonl': 'rubbish' }, /not a commit/],
  [{ 'journal.jsonl': line(1) }, /store\.json is missing/],
]) {
  t.test(`a folder is refused and left as it is: ${message.source}`, async (t) => {
    const folder = dataDirectory(t, files);
    const before = filesIn(folder);
    await t.rejects(openFileStore(folder), message);
    t.strictSame(filesIn(folder), before);
  });
}

t.test('of several that open a folder at once, one gets it', async (t) => {
  const folder = dataDirectory(t);
  const outcomes = await Promise.allSettled([1, 2, 3].map(() => open(t, folder)));
  t.equal(outcomes.filter(({ value }) => value).length, 1);
});

/** Long values bring a new snapshot every few commits, so that some kills fall inside one. */
const WRITER = `
  const { openFileStore } = await import(${JSON.stringify(`${ROOT}dist/store/file-store.js`)});
  const store = await openFileStore(process.argv[1]);
  for (let n = ((await store.get('left'))?.value.n ?? 0) + 1; n < 100000; n++) {
    const value = { n, padding: 'x'.repeat(100000) };
    await store.commit([{ key: 'left', value }, { key: 'right', value }], { lazy: n % 3 === 0 });
    console.log(n);
  }
`;

t.test('kill -9 loses nothing acknowledged, splits no commit and leaves no lock', async (t) => {
  const folder = dataDirectory(t);
  for (let round = 0; round < 10; round++) {
    const writer = spawn(process.execPath, ['--input-type=module', '--eval', WRITER, folder], { env: plainEnv() });
    const ended = once(writer, 'close');
    t.teardown(() => writer.kill('SIGKILL'));
    const acknowledged = [];
    createInterface(writer.stdout).on('line', (n) => acknowledged.push(Number(n)));
    await eventually(() => acknowledged.length > round);
    if (round === 0) await t.rejects(openFileStore(folder), new RegExp(`process ${writer.pid}\\) is using`));
    writer.kill('SIGKILL');
    await ended;
    const store = await openFileStore(folder);
    const [left, right] = (await store.list('')).map(({ value }) => value.n);
    await store.close();
    t.ok(left === right && left >= acknowledged.at(-1), `${left} and ${right} after ${acknowledged.at(-1)}`);
  }
  t.strictSame(readdirSync(folder), ['journal.jsonl', 'store.json']);
});
