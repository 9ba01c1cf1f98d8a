// These install the last commit, and not the files of the checkout.
import { execFile } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import t from 'tap';
import { buildGuest } from '../lab/guest.js';
import { GUEST_ARGS, GUEST_FILES, GUEST_OS, needsLab } from '../lab/lab.js';
import { dataDirectory, writeFiles } from '../support/data.js';
import { plainEnv, ROOT, serve } from '../support/firesteel.js';
import { createNamespace } from '../support/namespace.js';

const MAC = '52:54:00:00:00:07';
const NPM_FLAGS = ['--prefer-offline', '--no-audit', '--no-fund'];
const UNWANTED = ['dist/cli/removed.js', 'groups/real-machine.json', 'ignition/secret.ign', 'state/admin-token'];
const IMPORTER = `import * as library from 'firesteel/ignition-config';
// @ts-expect-error: the library is typed
library.noSuchFunction;
console.log(Object.keys(library).length);
`;

t.setTimeout(900_000);

/** Without what `npm test` says of its own project. */
const env = Object.fromEntries(
  Object.entries(plainEnv()).filter(([name]) => !/^npm_(config_(local_)?prefix|package_)/.test(name)),
);
const run = async (cwd, program, ...words) => (await promisify(execFile)(program, words, { cwd, env })).stdout;

async function tarballIn(t, folder) {
  await run(folder, 'git', 'clone', '--quiet', ROOT, 'clone');
  writeFiles(join(folder, 'clone'), Object.fromEntries(UNWANTED.map((path) => [path, ''])));
  const [{ filename }] = JSON.parse(await run(join(folder, 'clone'), 'npm', 'pack', '--json', ...NPM_FLAGS));
  t.pass('a fresh clone packs');
  return [join(folder, 'clone', filename)];
}

const SOURCES = { 'a tarball': tarballIn, git: async () => ['--install-links', `git+file://${ROOT}`] };

t.jobs = 2;
for (const [name, sourceIn] of Object.entries(SOURCES)) {
  t.test(`installed from ${name}`, { ...needsLab({ git: 'apt-get install git' }), timeout: 900_000 }, async (t) => {
    const folder = dataDirectory(t);
    await run(folder, 'npm', 'install', '--global', '--prefix', folder, ...NPM_FLAGS, ...(await sourceIn(t, folder)));
    const [bin, lib, data] = ['bin/firesteel', 'lib', 'data'].map((path) => join(folder, path));
    const packed = (path) => existsSync(join(lib, 'node_modules/firesteel', path));
    t.same([...UNWANTED, 'server', 'test', 'node_modules/typescript'].filter(packed), [], 'it holds nothing more');
    t.ok(packed('deploy/firesteel.service'));

    await run(folder, bin, 'init', data);
    t.same(readdirSync(join(data, 'schemas')), ['group.schema.json', 'profile.schema.json']);
    t.equal(readdirSync(join(data, 'groups')).length, 2);
    await run(folder, bin, 'validate', '--offline', '--data-path', data);

    await run(folder, bin, 'certs');
    const tls = Object.entries({ ca: 'ca.crt', cert: 'server.crt', key: 'server.key' });
    const grpc = ['--rpc-address', '127.0.0.1:0', ...tls.flatMap(([flag, file]) => [`--${flag}-file`, `tls/${file}`])];
    const { ready, child } = await serve(t, data, grpc, { command: [bin], cwd: folder });
    t.ok(ready.grpc, 'gRPC has its protos');
    const page = await (await fetch(`http://${ready.admin}/`)).text();
    const paths = Array.from(page.matchAll(/"((?:dashboard|\.\/libraries)\/[^"]+)"/g), ([, path]) => path);
    t.match(paths.join(), /\.css.*preact.*main\.js/);
    for (const path of paths) t.ok((await fetch(`http://${ready.admin}/${path}`, { method: 'HEAD' })).ok, path);
    child.kill();

    writeFiles(lib, { 'importer.mts': IMPORTER });
    const tsc = [join(ROOT, 'node_modules/typescript/bin/tsc'), '--strict', '--module', 'nodenext', '--lib', 'es2023'];
    const nodeTypes = ['--typeRoots', join(ROOT, 'node_modules/@types'), '--types', 'node', '--skipLibCheck'];
    await run(lib, process.execPath, ...tsc, ...nodeTypes, 'importer.mts');
    t.ok(Number(await run(lib, process.execPath, 'importer.mjs')) > 0, 'the library imports, with its types');

    buildGuest({ kernel: join(data, GUEST_FILES.kernel), initrd: join(data, GUEST_FILES.initrd) });
    writeFiles(data, {
      'groups/node1.json': { profile: 'guest', selector: { mac: MAC }, metadata: { hostname: 'node1' } },
      'profiles/guest.json': { os: GUEST_OS, boot: { args: GUEST_ARGS }, ignition_id: 'flatcar.bu.mustache' },
    });
    const flags = ['--offline', '--data-path', data, '--mac', MAC, '--memory', '512', '--timeout', '400'];
    const vm = (await createNamespace(t)).start(bin, ['vm', ...flags, '--run', 'echo "I am $(cat /etc/hostname)"']);
    t.equal(await vm.ended, 0, 'a machine boots', { output: vm.output });
    t.match(vm.output, 'I am node1');
  });
}
