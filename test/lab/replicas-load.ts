// Claims machines at each replica and boots them, until standard input ends or the pool is used up. It prints what was
// acknowledged. It is a program of its own, so that it can run in the LAN's namespace.
const { replicas, guestMac } = JSON.parse(process.argv[2]);
const POOL = 2000;
const PAUSE_MS = 100;
let isOver = false;
let claims = 0;
process.stdin.resume().on('end', () => {
  isOver = true;
});

async function api({ admin, token }, method, path, body) {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const response = await fetch(`http://${admin}/api/v1${path}`, { method, headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

async function claimAndBoot(replica, index) {
  const { name, machine } = await api(replica, 'POST', '/claims', { name: `c${claims++}`, profile: 'db' });
  console.log(JSON.stringify({ claim: name, machine, replica: index }));
  const script = await (await fetch(`http://${replica.http}/ipxe?mac=${machine}`)).text();
  if (!script.includes('/assets/db/')) console.log(JSON.stringify({ wrongBoot: machine }));
}

async function work(replica, index) {
  while (!isOver && claims < POOL) {
    await claimAndBoot(replica, index).catch(() => new Promise((resolve) => setTimeout(resolve, 10 * PAUSE_MS)));
    await new Promise((resolve) => setTimeout(resolve, Math.random() * PAUSE_MS));
  }
}

const macOf = (n) => `52:54:01:00:${n.toString(16).padStart(4, '0').match(/../g).join(':')}`;
const machines = Array.from({ length: POOL }, (_, n) => ({ macs: [macOf(n)] }));
await api(replicas[0], 'POST', '/machines/import', { machines });
await api(replicas[0], 'PUT', '/groups/guest', {
  text: JSON.stringify({ profile: 'node', selector: { mac: guestMac } }),
});
await Promise.all(replicas.flatMap((replica, index) => [work(replica, index), work(replica, index)]));
process.stdin.destroy();
