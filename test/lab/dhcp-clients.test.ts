import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { dataDirectory, macOf } from '../support/data.js';
import { needsDebian, unpackDebian } from '../support/debian.js';
import { createNamespace, NAMESPACE_PROGRAMS } from '../support/namespace.js';
import { createBareLan } from './dhcp-lan.js';
import { SERVER_ADDRESS } from './lan.js';

const PACKAGES = ['busybox-static', 'isc-dhcp-client', 'isc-dhcp-relay'];
const [RELAY_NEAR, RELAY_FAR] = ['192.0.2.254', '198.51.100.1'];

function program(name) {
  const root = unpackDebian(PACKAGES);
  return ['bin', 'sbin', 'usr/bin', 'usr/sbin'].map((folder) => join(root, folder, name)).find(existsSync);
}

/** These replace the clients' own scripts, which would set this host's name and resolv.conf. */
const SCRIPTS = {
  dhclient: `#!/bin/sh
    case $reason in BOUND|REBOOT)
      ip address replace $new_ip_address/$new_subnet_mask dev $interface
      ip route replace default via $new_routers
    esac
    echo "event $reason $new_ip_address $new_subnet_mask $new_routers $new_domain_name_servers $new_domain_name $new_host_name."`,
  udhcpc: `#!/bin/sh
    if [ $1 = bound ]; then
      ip address replace $ip/$subnet dev $interface
      ip route replace default via $router
    fi
    echo "event $1 $ip $subnet $router $dns $domain $hostname."`,
};

/** It renews early, since a lease that is short enough to wait for could end on a busy host. */
const DHCLIENT_FILES = { 'dhclient.conf': 'supersede dhcp-renewal-time 3;\n', leases: '' };

/** Each gets, renews and releases a lease, and gives what its script was told the first two times. */
const CLIENTS = {
  async dhclient(box, folder) {
    const files = ['-sf', `${folder}/dhclient`, '-lf', `${folder}/leases`, '-cf', `${folder}/dhclient.conf`];
    const start = (mode) => box.start(program('dhclient'), [mode, '-v', '--no-pid', ...files, 'eth0']);
    const first = start('-d');
    const [, bound, renewed] = await first.until(/event BOUND (.*)\n[\s\S]*event RENEW (.*)\n/);
    await first.stop();
    const second = start('-d');
    await second.until(/event REBOOT/);
    await second.stop();
    await start('-r').ended;
    return [bound, renewed];
  },
  async udhcpc(box, folder) {
    const client = box.start(program('busybox'), [
      'udhcpc',
      '-f',
      '-i',
      'eth0',
      '-T',
      '1',
      '-s',
      join(folder, 'udhcpc'),
    ]);
    const [, bound] = await client.until(/event bound (.*)\n/);
    client.child.kill('SIGUSR1');
    const [, renewed] = await client.until(/event renew (.*)\n/);
    client.child.kill('SIGUSR2');
    return [bound, renewed];
  },
};

async function behindRelay(t, lan, mac) {
  const [router, box] = await Promise.all([lan.addBox({ address: RELAY_NEAR }), createNamespace(t)]);
  router.ip(
    `link add far type veth peer name eth0 netns ${box.id}`,
    `address add ${RELAY_FAR}/24 dev far`,
    'link set far up',
  );
  box.ip(`link set eth0 address ${mac} up`);
  lan.host.ip(`route add 198.51.100.0/24 via ${RELAY_NEAR}`);
  await router.start('sh', ['-c', 'echo 1 >/proc/sys/net/ipv4/ip_forward']).ended;
  const words = ['-d', '-4', '-a', '--no-pid', '-id', 'far', '-iu', 'eth0', SERVER_ADDRESS];
  await router.start(program('dhcrelay'), words).until(/Socket\/fallback/);
  return box;
}

t.jobs = 4;
for (const [name, run] of Object.entries(CLIENTS)) {
  for (const relayed of [false, true]) {
    const title = `${name} gets, renews and releases a lease${relayed ? " through ISC's relay" : ''}`;
    t.test(title, needsDebian(NAMESPACE_PROGRAMS, { root: true }), async (t) => {
      const mac = macOf(1);
      const group = { profile: 'p', selector: { mac }, hostname: 'node1', ...(relayed ? {} : { ip: '192.0.2.21' }) };
      const folder = dataDirectory(t, { ...SCRIPTS, ...DHCLIENT_FILES, 'groups/node1.json': group });
      chmodSync(join(folder, name), 0o755);
      const lan = await createBareLan(t);
      const box = relayed ? await behindRelay(t, lan, mac) : await lan.addBox({ mac });
      const server = await lan.serve(folder, [
        ...['--dhcp-range', '192.0.2.100,192.0.2.199', '--dhcp-range', `198.51.100.50-198.51.100.59/24,${RELAY_FAR}`],
        ...['--dhcp-router', RELAY_NEAR, '--dhcp-dns', '192.0.2.53', '--dhcp-domain', 'lab.test'],
        '--dhcp-force',
      ]);
      const network = relayed ? `198.51.100.50 255.255.255.0 ${RELAY_FAR}` : `192.0.2.21 255.255.252.0 ${RELAY_NEAR}`;
      const told = `${network} 192.0.2.53 lab.test node1.`;
      t.strictSame(await run(box, folder), [told, told]);
      const released = await server.until(() => server.records().find(({ step }) => step === 'release'));
      t.has(released, { mac, address: network.split(' ')[0] });
    });
  }
}
