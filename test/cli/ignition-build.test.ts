import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import t from 'tap';
import { butane, folderWith, ignition } from '../ignition-config/configs.js';

const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

function build(words, options = {}) {
  return spawnSync(process.execPath, [MAIN, 'ignition', 'build', ...words], { encoding: 'utf8', ...options });
}

t.test('prints JSON, and warnings apart', async (t) => {
  const config = butane('storage:\n  files:\n    - path: /a\n      mod: 0644\n      contents: {local: motd}\n');
  const cwd = folderWith(t, { 'a.bu': config, 'files/motd': 'hi' });
  const { status, stdout, stderr } = build(['a.bu', '--files-dir', 'files'], { cwd });
  t.equal(status, 0);
  t.equal(JSON.parse(stdout).storage.files[0].contents.source, 'data:;base64,aGk=');
  t.equal(stderr, 'a.bu:6:7: warning: unknown field "mod" is ignored\n  Did you mean "mode"?\n');
  t.match(build(['a.bu', '--files-dir', 'files', '--strict'], { cwd }), {
    status: 1,
    stdout: /^$/,
    stderr: /a.bu:6:7: unknown/,
  });
  t.match(build(['a.bu'], { cwd }), { status: 1, stderr: /--files-dir/ });
});

t.test('reads either format from standard input', async (t) => {
  t.equal(build(['-'], { input: `\ufeff${butane('')}` }).stdout, `${ignition('3.6.0')}\n`);
  t.equal(
    build(['-', '--pretty'], { input: ignition('2.2.0') }).stdout,
    '{\n  "ignition": {\n    "version": "2.2.0"\n  }\n}\n',
  );
  t.match(build(['-'], { input: Buffer.from([0xff, 0xfe]) }), { status: 1, stderr: /<stdin>: the input is not UTF-8/ });
});

t.test('a fault is a message and status 1', async (t) => {
  const cwd = folderWith(t, { 'butane.ign': butane('') });
  t.match(build(['absent.bu'], { cwd }), { status: 1, stderr: /absent.bu: no such file/ });
  t.match(build(['butane.ign'], { cwd }), { status: 1, stderr: /butane.ign:1:1: this is not JSON/ });
});
