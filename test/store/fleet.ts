import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { dataDirectory, macOf, profileNamed } from '../support/data.js';
import { firesteel, serve } from '../support/firesteel.js';

export const FILES = {
  'profiles/worker.json': profileNamed('worker'),
  'profiles/db.json': profileNamed('db'),
  'groups/one.json': { profile: 'worker', selector: { mac: macOf(1) } },
};

export const copy = (verb, url, data, ...words) =>
  firesteel(['store', verb, '--store', url, '--offline', '--data-path', data, ...words]);

/** A server with an empty data directory of its own, and the means to call its admin API. */
export async function startReplica(t, url, words = []) {
  const data = dataDirectory(t);
  const server = await serve(t, data, ['--store', url, ...words]);
  const token = readFileSync(join(data, 'state/admin-token'), 'utf8').trim();
  async function api(method, path, body, more = {}) {
    const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json', ...more };
    const options = { method, headers, body: JSON.stringify(body) };
    const response = await fetch(`http://${server.ready.admin}/api/v1${path}`, options);
    const text = await response.text();
    return { status: response.status, etag: response.headers.get('etag'), body: text && JSON.parse(text) };
  }
  return { ...server, data, api, script: (n) => server.get(`/ipxe?mac=${macOf(n)}`) };
}
