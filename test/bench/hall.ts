// A hall of made-up machines, and the server that boots them, in two network namespaces with no route out.
import { randomBytes } from 'node:crypto';
import { on } from 'node:events';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { dataDirectory, macOf, newSshKey } from '../support/data.js';
import { CLI } from '../support/firesteel.js';
import { createNamespace } from '../support/namespace.js';

const MACHINES = fileURLToPath(new URL('./hall-machines.ts', import.meta.url));

const BUTANE = `variant: flatcar
version: 1.0.0
storage:
  files:
    - path: /etc/hostname
      mode: 0644
      contents:
        inline: "{{hostname}}"
`;

export const groupOf = (n, hostname = `node${n}`) => ({
  profile: 'node',
  selector: { mac: macOf(n) },
  metadata: { hostname },
});

/** A field of /proc/PID/status, such as VmRSS, in MB. */
export const megabytesOf = ({ pid }, field) =>
  (new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] * 1024) / 1e6;

/** The first `groups` machines have a group each, and the others share one. */
export async function createHall(t, { groups, kernelBytes }) {
  const root = dataDirectory(t, {
    ...Object.fromEntries(Array.from({ length: groups }, (_, n) => [`groups/node${n}.json`, groupOf(n)])),
    'groups/others.json': { profile: 'node', metadata: { hostname: 'other' } },
    'profiles/node.json': {
      boot: { kernel: '/assets/vmlinuz' },
      ignition_id: 'node.bu.mustache',
      ssh_authorized_keys: [newSshKey('ops')],
    },
    'ignition/node.bu.mustache': BUTANE,
    'assets/vmlinuz': randomBytes(kernelBytes),
    'assets/undionly.kpxe': randomBytes(75_000),
    'assets/ipxe.efi': randomBytes(250_000),
  });
  const [host, hall] = [await createNamespace(t), await createNamespace(t)];
  // Each machine has an address of its own. They are routed, as all namespaces share one small table of neighbours.
  host.ip(`link add boot0 type veth peer name eth0 netns ${hall.id}`, 'address add 10.8.0.1/24 dev boot0');
  hall.ip('address add 10.8.0.2/24 dev eth0', 'link set eth0 up', 'route add local 10.9.0.0/16 dev lo');
  hall.ip('route add default via 10.8.0.1');
  host.ip('link set boot0 up', 'route add 10.9.0.0/16 via 10.8.0.2');

  const serve = [process.execPath, CLI, 'serve', '--offline', '--data-path', root, '--interface', 'boot0'];
  const server = host.start('sh', ['-c', 'exec "$@" >"$0"', `${root}/log`, ...serve]);
  const machines = hall.start(process.execPath, [...process.execArgv, MACHINES], { ipc: true });
  const answers = on(machines.child, 'message');
  const ended = Promise.race([server.ended, machines.ended]).then(() => ({ value: [] }));
  async function answer() {
    const [message] = (await Promise.race([answers.next(), ended])).value;
    if (!message) throw new Error(`a program ended:\n${server.output}\n${machines.output}`);
    return message;
  }
  await answer();
  function order(task, numbers) {
    const list = numbers.map((n) => ({ n, mac: macOf(n), hostname: n < groups ? `node${n}` : 'other' }));
    machines.child.send({ task, machines: list });
    return answer();
  }
  return {
    root,
    server: server.child,
    /** Powers on these machines at once. Gives the `failures` and, for the others, each `ignitionMs`. */
    boot: (numbers) => order('boot', numbers),
    /** Has them ask for their script and config only, which costs little. */
    introduce: (numbers) => order('introduce', numbers),
  };
}
