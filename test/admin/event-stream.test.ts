import { once } from 'node:events';
import { createServer, get } from 'node:http';
import { setImmediate as turn } from 'node:timers/promises';
import t from 'tap';
import { EventStream } from '../../server/admin/event-stream.js';
import { eventually } from '../support/firesteel.js';

t.test('a reader that stalls costs bounded memory, and is told to start again', async (t) => {
  const stream = new EventStream();
  const responses = [];
  const server = createServer((_, response) => {
    responses.push(response);
    stream.attach(response);
  }).listen(0, '127.0.0.1');
  t.teardown(() => server.close());
  await once(server, 'listening');
  const [reader] = await once(get({ host: '127.0.0.1', port: server.address().port }), 'response');

  const [sending] = responses;
  const filler = 'x'.repeat(100_000);
  for (let sent = 0; sent < 500; sent++) {
    stream.send({ type: 'machine', filler });
    await turn();
  }
  t.ok(sending.writableLength < 1_200_000, `of 50 MB, ${sending.writableLength} bytes wait`);

  let text = '';
  reader.on('data', (chunk) => {
    text = (text + chunk).slice(-100);
  });
  await eventually(() => text.endsWith('"}\n\nevent: reset\ndata: {"type":"reset"}\n\n'));
  stream.send({ type: 'catalog' });
  t.ok(await eventually(() => text.endsWith('data: {"type":"catalog"}\n\n')), 'and then hears of changes again');
  reader.destroy();
  t.ok(await eventually(() => stream.readers === 0));
});
