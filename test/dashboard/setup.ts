import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { dataDirectory, profileNamed } from '../support/data.js';
import { firesteel, serve } from '../support/firesteel.js';
import { openTab } from './browser.js';

export const DISK = '/dev/disk/by-id/nvme-example_1';

const PROFILES = {
  'profiles/live.json': profileNamed('live'),
  'profiles/worker.json': { os: { name: 'flatcar', version: '4593.2.5' }, install: { disk: '/dev/sda' } },
  'assets/live/vmlinuz': 'a kernel',
};

/** The built server on a data directory of its own, and a tab that is signed in to it. */
export async function dashboard(t, browser, { files, args, ...options } = {}) {
  const data = dataDirectory(t, { ...PROFILES, ...files });
  const server = await serve(t, data, args);
  const link = `http://${server.ready.admin}/#token=${readFileSync(join(data, 'state/admin-token'), 'utf8').trim()}`;
  const tab = await openTab(t, browser, link, options);
  return {
    ...tab,
    data,
    server,
    /** Asks for a script as iPXE does. */
    boot: (labels) => server.get(`/ipxe?${new URLSearchParams(labels)}`),
    read: (name) => readFileSync(join(data, name), 'utf8'),
    cli: async (...words) => JSON.parse((await firesteel([...words, '--json', '--data-path', data])).stdout),
  };
}

export const button = (within, name) => within.getByRole('button', { name, exact: true });

export const section = (page, name) => page.getByRole('navigation').getByRole('link', { name });

/** Waits for an element to hold this text. */
export const showing = (locator, hasText) => locator.filter({ hasText }).first().waitFor();
