import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import t from 'tap';
import { readInventory } from '../../server/app/state.js';
import { Catalog } from '../../server/catalog/catalog.js';
import { dataDirectory, profileNamed } from '../support/data.js';
import { eventually, plainEnv, ROOT } from '../support/firesteel.js';

/** Three clients at once each enroll, claim and arm machine after machine, and print what was acknowledged. */
const WRITER = `
  import { writeSync } from 'node:fs';
  import { Catalog } from '${ROOT}dist/catalog/catalog.js';
  import { openInventory } from '${ROOT}dist/inventory/inventory.js';
  import { openFileStore } from '${ROOT}dist/store/file-store.js';
  const [, data, round] = process.argv;
  const store = await openFileStore(data + '/state');
  const inventory = await openInventory({ store, catalog: new Catalog(data), onError(error) { throw error; } });
  for (const client of [0, 1, 2]) void (async () => {
    for (let n = 0; n < 256; n++) {
      const name = 'm' + [round, client, n].join('-');
      const mac = [2, 0, 0, Number(round), client, n].map((byte) => byte.toString(16)).join(':');
      inventory.sightings.step(mac, '', { step: 'offer', outcome: 'ok' });
      void inventory.sightings.flush();
      await inventory.add({ macs: [mac], name, enrolled: true });
      writeSync(1, name + ' enrolled\\n');
      await inventory.claims.create({ name, profile: 'p', requirements: { labels: { name } } });
      writeSync(1, name + ' claim\\n');
      await inventory.reinstall(name);
      writeSync(1, name + ' armedAt\\n');
    }
  })();
`;

t.test('100 rounds of kill -9 during writes lose nothing that was acknowledged', { timeout: 300_000 }, async (t) => {
  const data = dataDirectory(t, { 'profiles/p.json': profileNamed('p') });
  const acknowledged = [];
  for (let round = 0; round < 100; round++) {
    const words = ['--input-type=module', '--eval', WRITER, data, `${round}`];
    const writer = spawn(process.execPath, words, { env: plainEnv(), stdio: ['ignore', 'pipe', 'inherit'] });
    const ended = once(writer, 'close');
    const enough = acknowledged.length + 1 + (round % 9);
    createInterface(writer.stdout).on('line', (line) => acknowledged.push(line.split(' ')));
    await eventually(() => acknowledged.length >= enough).finally(() => writer.kill('SIGKILL'));
    await ended;
  }
  const inventory = await readInventory(join(data, 'state'), new Catalog(data));
  t.strictSame(
    acknowledged.filter(([name, field]) => !inventory.get(name)[field]),
    [],
  );
});
