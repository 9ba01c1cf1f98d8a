import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { dataDirectory, profileNamed } from '../support/data.js';
import { eventually, firesteel, serve } from '../support/firesteel.js';

export const PROFILES = { 'profiles/worker.json': profileNamed('worker'), 'profiles/db.json': profileNamed('db') };

/** A server, with the means to call its admin API and to run commands against it. */
export async function administered(t, files = PROFILES, args = []) {
  const data = dataDirectory(t, files);
  const server = await serve(t, data, args);
  const state = (name) => readFileSync(join(data, 'state', name), 'utf8');
  const token = state('admin-token').trim();
  const { port } = JSON.parse(state('admin-address.json'));

  async function open(method, path, body, more = {}) {
    const all = { authorization: `Bearer ${token}`, 'content-type': 'application/json', ...more };
    const headers = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
    const sent = request({ host: '127.0.0.1', port, method, path, headers, agent: false });
    const [response] = await once(sent.end(typeof body === 'object' ? JSON.stringify(body) : body), 'response');
    return response;
  }

  async function call(...words) {
    const response = await open(...words);
    const body = await text(response);
    const isJson = body !== '' && /^application\/json/.test(response.headers['content-type']);
    return { status: response.statusCode, headers: response.headers, body: isJson ? JSON.parse(body) : body };
  }

  /** Gives the function that waits for an event. */
  async function listen() {
    const events = [];
    const lines = createInterface(await open('GET', '/api/v1/events')).on('error', () => {});
    lines.on('line', (line) => line.startsWith('data: ') && events.push(JSON.parse(line.slice(6))));
    return (isIt) => eventually(() => events.find(isIt));
  }

  const api = (method, path, ...rest) => call(method, `/api/v1${path}`, ...rest);
  const run = (...words) => firesteel([...words, '--data-path', data]);
  return { ...server, data, token, port, call, api, listen, run };
}

/** For a port that is given up and taken again. On 127.0.0.1, any other test's connection could take it meanwhile. */
export const UNCROWDED_HOST = process.platform === 'linux' ? '127.0.0.82' : '127.0.0.1';
