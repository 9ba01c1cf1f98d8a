import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { get } from 'node:http';
import { profileNamed } from '../support/data.js';
import { ack, DATA, rawClient, request } from '../tftp/client.js';

/** More than the kernel buffers for a client that does not read. */
export const INITRD = Buffer.alloc(48 * 2 ** 20, randomBytes(2 ** 16 + 1));
export const CATALOG = {
  'groups/all.json': { profile: 'worker' },
  'profiles/worker.json': profileNamed('worker'),
  'profiles/db.json': profileNamed('db'),
};

export const descriptorsOf = ({ child }) => readdirSync(`/proc/${child.pid}/fd`).length;
export const tftpOf = ({ ready }) => ({ address: '127.0.0.1', port: Number(ready.tftp.split(':')[1]) });

/** A response that has begun, and is not being read. */
export async function beginDownload({ origin }, name) {
  const [response] = await once(get(`${origin}/assets/${name}`, { agent: false }), 'response');
  return response;
}

/** A transfer in lock-step that has its first block. `step` gives the next one, or the error in its place. */
export async function beginTransfer(t, server, name) {
  const client = await rawClient(t, tftpOf(server));
  await client.send(request(`assets/${name}`));
  let last = await client.next();
  async function step() {
    const { block, from } = last;
    await client.send(ack(block), from);
    do last = await client.next();
    while (last.opcode === DATA && last.block === block);
    return last;
  }
  return { step, close: client.close, finish: () => client.send(ack(last.block), last.from) };
}
