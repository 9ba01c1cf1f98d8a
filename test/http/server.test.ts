import { once } from 'node:events';
import { connect } from 'node:net';
import t from 'tap';
import { startHttp } from '../../server/http/server.js';

t.test('a connection is ended once it is idle, and never while its answer is awaited', async (t) => {
  let answerLate = () => {};
  const server = await startHttp(
    ({ url }, response) => {
      if (url === '/late') answerLate = () => response.end('late');
      else response.end('prompt');
    },
    { host: '127.0.0.1', port: 0, idleMs: 20 },
  );
  t.teardown(server.close);
  async function ask(path) {
    let text = '';
    const socket = connect(server.port, '127.0.0.1').on('data', (bytes) => {
      text += bytes;
    });
    socket.write(`GET ${path} HTTP/1.1\r\nHost: boot\r\n\r\n`);
    await once(socket, 'close');
    return text;
  }
  const late = ask('/late');
  for (const _ of [1, 2]) t.match(await ask('/'), /keep-alive.*prompt$/s);
  answerLate();
  t.match(await late, /late$/);
});
