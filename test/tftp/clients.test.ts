import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import t from 'tap';
import tftp from 'tftp';
import { needs } from '../support/programs.js';
import { noise, serve } from './fixture.js';

const run = promisify(execFile);
const files = { empty: noise(0), block: noise(512), large: noise(35_000_000) };

function fetchesWhole(client, requirements, fetch) {
  t.test(`${client} fetches files whole`, requirements, async (t) => {
    const server = await serve(t, files, { timeoutMs: 1000 });
    for (const [name, file] of Object.entries(files)) {
      const copy = join(server.folder, `${name}.copy`);
      await fetch(server.port, name, copy);
      t.ok((await readFile(copy)).equals(file), `${file.length} bytes`);
    }
  });
}

const curl = (port, name, copy) =>
  run('curl', ['-sS', '--noproxy', '*', '-o', copy, `tftp://127.0.0.1:${port}/${name}`]);
const atftp = (words) => (port, name, copy) =>
  run('atftp', [...words, '-g', '-r', name, '-l', copy, '127.0.0.1', port]);
const withAtftp = needs({ atftp: 'apt-get install atftp' });

fetchesWhole('curl', needs({ curl: 'apt-get install curl' }), curl);
fetchesWhole('atftp', withAtftp, atftp([]));
fetchesWhole(
  'atftp with a window',
  withAtftp,
  atftp(['tsize 0', 'blksize 1468', 'windowsize 4'].flatMap((option) => ['--option', option])),
);
fetchesWhole('the tftp package', {}, (port, name, copy) => {
  const client = tftp.createClient({ host: '127.0.0.1', port });
  return promisify(client.get).call(client, name, copy);
});

t.test('atftp gets its text back from netascii', withAtftp, async (t) => {
  const text = 'one\ntwo\r\nthree\rfour\n'.repeat(5000);
  const server = await serve(t, { text }, { timeoutMs: 1000 });
  const copy = join(server.folder, 'copy');
  await atftp(['--option', 'mode netascii'])(server.port, 'text', copy);
  t.ok((await readFile(copy, 'utf8')) === text);
});
