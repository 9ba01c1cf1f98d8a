import t from 'tap';
import { createBareLan, startDnsmasq } from '../lab/dhcp-lan.js';
import { LAN_PROGRAMS } from '../lab/lan.js';
import { dataDirectory, macOf, profileNamed } from '../support/data.js';
import { needs } from '../support/programs.js';

const lab = needs(LAN_PROGRAMS, { root: true });
const RANGE = ['--dhcp-range', '192.0.2.100-192.0.2.199'];
const LEASES = ['--no-ping', '--dhcp-range=192.0.2.200,192.0.2.220'];
const LOADERS = ['ipxe.efi', 'snponly.efi', 'undionly.kpxe', 'ipxe.pxe'].map((name) => [`assets/${name}`, name]);

async function setUp(t, files = {}) {
  const lan = await createBareLan(t);
  const folder = dataDirectory(t, {
    'groups/a.json': { profile: 'p', selector: { mac: macOf(1) } },
    'profiles/p.json': profileNamed('p'),
    'assets/p/vmlinuz': 'kernel',
    ...Object.fromEntries(LOADERS),
    ...files,
  });
  async function doctor(words = [], options = {}) {
    const run = lan.firesteel('doctor', folder, ['--json', ...words], options);
    const status = await run.ended;
    const report = JSON.parse(run.output);
    t.ok(
      report.findings.every(({ status, hint }) => status === 'ok' || hint),
      'all that is amiss has a remedy',
    );
    return {
      ...report,
      status,
      text: report.findings.map(({ status, topic, message }) => `${status} ${topic} ${message}\n`).join(''),
    };
  }
  return { lan, folder, doctor, router: await lan.addBox({ address: '192.0.2.254' }) };
}

t.jobs = 3;

t.test('a sound LAN has no fault, and its DHCP server is one only for --dhcp-range', lab, async (t) => {
  const { router, doctor } = await setUp(t);
  await startDnsmasq(router, ...LEASES);
  t.match(await doctor(), {
    status: 0,
    warnings: 0,
    running: false,
    text: /ok lan the DHCP server at 192.0.2.254 hands/,
  });
  t.match(await doctor(RANGE), { status: 1, faults: 1, text: /fault lan another DHCP server, at 192.0.2.254/ });
});

t.test('other boot servers are named', lab, async (t) => {
  const { lan, router, doctor } = await setUp(t);
  await startDnsmasq(router, ...LEASES, '--dhcp-boot=pxelinux.0');
  const proxy = await lan.addBox({ address: '192.0.2.77' });
  await startDnsmasq(proxy, '--dhcp-range=192.0.2.0,proxy', '--pxe-service=x86PC,Other,other');
  const { status, text } = await doctor();
  t.equal(status, 1);
  t.match(text, /fault lan the DHCP server at 192.0.2.254 offers "pxelinux.0"/);
  t.match(text, /fault lan the PXE server at 192.0.2.77/);
});

t.test('a taken port, missing files and damaged state are all reported at once', lab, async (t) => {
  const { lan, doctor } = await setUp(t, {
    'profiles/q.json': profileNamed('q'),
    'groups/b.json': { profile: 'q', selector: { mac: macOf(2) }, ip: '10.0.0.1' },
    'groups/c.json': { profile: 'p', selector: { mac: macOf(3), arch: 'arm64' }, loader: 'grub' },
    'state/store.json': '{',
  });
  await lan.host.start('dnsmasq', ['--no-daemon', '--conf-file=/dev/null', '--port=0', '--enable-tftp']).until(/TFTP/);
  const { status, text } = await doctor(RANGE);
  t.equal(status, 1);
  t.match(text, /fault ports TFTP cannot listen on 192.0.2.1:69: the port is taken by dnsmasq/);
  t.match(text, /fault assets profiles\/q.json.* assets\/q\/vmlinuz is missing/);
  t.notMatch(text, /(?:data|warning loaders) .* is missing|assets .* the loader/, 'whichever loaders this host has');
  t.match(text, /fault data groups\/b.json.* 10.0.0.1 is on no subnet/);
  t.match(text, /fault state .*store.json: this state file is damaged/);
  t.match(await doctor(['--admin-address', ':8082']), { text: /fault .* the admin API needs TLS/ });
  t.match(await doctor(['--interface', 'br1']), {
    status: 1,
    text: /fault interface there is no network interface "br1"/,
  });
});

t.test('a user without privileges is told so', lab, async (t) => {
  const { doctor } = await setUp(t);
  const report = await doctor([], {
    before: ['setpriv', '--bounding-set=-net_bind_service', '--inh-caps=-net_bind_service'],
  });
  t.match(report, { status: 1, text: /fault privileges .*:69: the port needs privileges.*warning lan/s });
});

for (const [mode, words, lan] of [
  ['proxyDHCP', [], /warning lan no DHCP server answers on br0/],
  ['DHCP', [...RANGE, '--dhcp-force'], /ok lan the running firesteel hands out addresses/],
]) {
  t.test(`it works beside a firesteel that serves ${mode}, on whichever HTTP port`, lab, async (t) => {
    const made = await setUp(t, { 'groups/all.json': { profile: 'p' } });
    await made.lan.serve(made.folder, ['--address', ':8090', ...words]);
    const report = await made.doctor();
    t.match(report, { status: 0, running: true, text: /firesteel is running, on 192.0.2.1:8090/ });
    t.match(report.text, lan);
    t.match(report.dhcpConfigs.dnsmasq, 'http://192.0.2.1:8090/boot.ipxe');
  });
}
