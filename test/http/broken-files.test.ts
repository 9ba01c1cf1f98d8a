import { rmSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { dataDirectory, macOf, profileIn, profileNamed, writeFiles } from '../support/data.js';
import { eventually, firesteel, serve } from '../support/firesteel.js';

const FILES = {
  'groups/all.json': { profile: 'wipe' },
  'groups/one.json': { profile: 'keep', selector: { mac: macOf(1) } },
  'profiles/wipe.json': profileNamed('wipe'),
  'profiles/keep.json': profileNamed('keep', { ignition_id: 'a.ign', generic_id: 'a.mustache' }),
  'ignition/a.ign': { ignition: { version: '3.3.0' } },
  'generic/a.mustache': '{{> part}}',
  'partials/part.mustache': 'good',
};

async function running(t) {
  const root = dataDirectory(t, FILES);
  const server = await serve(t, root);
  const reloads = (file) => server.log.filter((line) => line.step === 'reload' && line.file === file).length;
  const after = async (file, change) => {
    const before = reloads(file);
    change();
    await eventually(() => reloads(file) > before);
  };
  const boots = async (n) => {
    const { status, body } = await server.get(`/ipxe?mac=${macOf(n)}`);
    return profileIn(body) ?? status;
  };
  return {
    ...server,
    save: (file, contents) => after(file, () => writeFiles(root, { [file]: contents })),
    remove: (file) => after(file, () => rmSync(join(root, file))),
    /** What the machine of one.json, a second one and a stranger boot. */
    fleet: () => Promise.all([1, 2, 3].map(boots)),
  };
}

t.test('a file that stops parsing stays as it last was', async (t) => {
  const { save, fleet, get, logged } = await running(t);
  await save('groups/one.json', '{"profile": "wipe", "sel');
  await save('profiles/keep.json', '');
  await save('ignition/a.ign', '{"ignition":');
  await save('partials/part.mustache', '{{#open}}');
  t.strictSame(await fleet(), ['keep', 'wipe', 'wipe']);
  t.equal(JSON.parse((await get(`/ignition?mac=${macOf(1)}`)).body).ignition.version, '3.3.0');
  t.equal((await get(`/generic?mac=${macOf(1)}`)).body, 'good');
  t.match(await logged(/^groups\/one.json:1:21: /), { level: 'error', line: 1 });

  await save('groups/one.json', { profile: 'wipe', selecter: { mac: macOf(1) } });
  t.strictSame(await fleet(), ['keep', 'wipe', 'wipe'], 'a misspelt selector too');
  await save('groups/one.json', `{"profile": "keep" "selector": {"mac": ["${macOf(1)}", "${macOf(2)}"]}}`);
  t.strictSame(await fleet(), ['keep', 503, 'wipe'], 'a machine that the broken edit adds waits');
});

t.test('a new group that is broken never sends its machine to the catch-all', async (t) => {
  const { save, remove, fleet } = await running(t);
  const two = (text) => save('groups/two.json', text);
  await two(`{"profile": "keep", "selector": {"mac": "${macOf(2)}"`);
  t.strictSame(await fleet(), ['keep', 503, 'wipe'], 'cut short');
  await two({ profile: 'keep', selectors: { mac: macOf(2) } });
  t.strictSame(await fleet(), ['keep', 503, 'wipe'], 'misspelt');
  await two('{"profile": "ke');
  t.strictSame(await fleet(), ['keep', 503, 503], 'it could be about anyone who has no group of their own');
  await two({ profile: 'keep', selector: { mac: macOf(2) }, metadata: 'oops' });
  t.strictSame(await fleet(), ['keep', 503, 'wipe'], 'a wrong type');
  await two({ profile: 'kep', selector: { mac: macOf(2) } });
  t.strictSame(await fleet(), ['keep', 503, 'wipe'], 'no such profile');
  await two({ profile: 'keep', selector: { mac: macOf(2) } });
  t.strictSame(await fleet(), ['keep', 'keep', 'wipe'], 'mended');
  await remove('profiles/keep.json');
  t.strictSame(await fleet(), [503, 503, 'wipe'], 'its profile removed');
});

t.test("a copied profile that still has its original's id takes no machine", async (t) => {
  const { save, fleet } = await running(t);
  await save('profiles/a-copy.json', profileNamed('copy', { id: 'keep' }));
  t.strictSame(await fleet(), ['keep', 'wipe', 'wipe']);
});

t.test('a fault holds only the responses that it touches', async (t) => {
  const { save, fleet, get } = await running(t);
  await save('ignition/a.ign', { ignition: { version: '3.3.0' }, storage: { files: [{ path: 'relative' }] } });
  t.match(await get(`/ignition?mac=${macOf(1)}`), { status: 503, headers: { 'retry-after': '5' } });
  t.strictSame(await fleet(), ['keep', 'wipe', 'wipe']);
});

t.test('at start, an unreadable group stops the server, and an unreadable profile does not', async (t) => {
  const root = dataDirectory(t, { ...FILES, 'profiles/keep.json': '{', 'groups/two.json': '{\n  "profile": keep\n}' });
  t.match(await firesteel(['serve', '--address', '127.0.0.1:0', '--data-path', root]), {
    status: 1,
    stderr: /^groups\/two.json:2:14: this is not JSON\n/,
  });
  rmSync(join(root, 'groups/two.json'));
  const { get } = await serve(t, root);
  t.equal((await get(`/ipxe?mac=${macOf(1)}`)).status, 503);
  t.equal((await get(`/ipxe?mac=${macOf(3)}`)).status, 200);
});
