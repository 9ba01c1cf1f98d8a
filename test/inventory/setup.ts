import { join } from 'node:path';
import { Catalog } from '../../server/catalog/catalog.js';
import { openInventory } from '../../server/inventory/inventory.js';
import { openFileStore } from '../../server/store/file-store.js';
import { dataDirectory, profileNamed } from '../support/data.js';

export const GIB = 1024 ** 3;

/** An inventory on a store of its own. `another` opens a second one on that store, as a replica would. */
export async function inventoryWith(t, files = {}, options = {}) {
  const data = dataDirectory(t, { 'profiles/p.json': profileNamed('p'), ...files });
  const store = await openFileStore(join(data, 'state'));
  const catalog = new Catalog(data);
  const opened = [];
  t.teardown(async () => {
    for (const inventory of opened) await inventory.close();
    await store.close();
  });
  async function another() {
    opened.push(await openInventory({ store, catalog, onError: (error) => t.error(error), ...options }));
    return opened.at(-1);
  }
  return { data, store, catalog, another, inventory: await another() };
}

export const see = ({ sightings }, mac, step = 'script', more = {}) =>
  sightings.step(mac, '192.0.2.9', { step, outcome: 'ok', ...more });
