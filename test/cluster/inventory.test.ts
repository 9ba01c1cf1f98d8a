import { join } from 'node:path';
import t from 'tap';
import { machineFinder } from '../../server/cli/cluster-discovery.js';
import { copy, FILES, startReplica } from '../store/fleet.js';
import { dataDirectory, macOf, writeFiles } from '../support/data.js';
import { ETCD_PROGRAMS, startEtcd } from '../support/etcd.js';
import { eventually, firesteel, serve } from '../support/firesteel.js';
import { needs } from '../support/programs.js';
import { controller, specWith } from './setup.js';

t.test('an inventory that is out of reach is named once, and a machine that it lacks never', async (t) => {
  const dataPath = dataDirectory(t);
  const warnings = t.capture(console, 'error');
  const find = machineFinder({ dataPath });
  t.equal(await find({ macs: [macOf(1), macOf(2)] }), undefined);
  await serve(t, dataPath);
  t.equal(await find({ macs: [macOf(1)] }), undefined);
  const lines = warnings.args().flat();
  t.match(lines, [/warning: no inventory: no server with an admin API is running/]);
  t.equal(lines.length, 1);
});

t.test("a render beside a replica sees etcd's claims, and is pushed there", needs(ETCD_PROGRAMS), async (t) => {
  const url = (await startEtcd(t)).url('hall');
  await copy('push', url, dataDirectory(t, FILES));
  const replica = await startReplica(t, url);
  await replica.api('POST', '/machines/import', { machines: [{ macs: [macOf(50)], zone: 'b' }] });
  await replica.api('POST', '/claims', { name: 'batch-1', profile: 'worker' });

  const { data } = replica;
  const own = dataDirectory(t);
  const workers = [{ claim: 'batch-1', install_disk: null }];
  writeFiles(own, { 'spec.json': specWith({ controllers: [controller(2)], workers }) });
  const catalog = ['--only', 'catalog', '--overwrite', 'catalog'];
  t.has(await copy('pull', url, data, ...catalog), { status: 0 });
  const render = ['cluster', 'render', join(own, 'spec.json'), '--out', join(own, 'out'), '--data-path', data];
  t.has(await firesteel(render), { status: 0 });
  t.has(await copy('push', url, data, ...catalog), { status: 0 });
  const config = async () => (await replica.get(`/ignition?mac=${macOf(50)}`)).body;
  t.ok(await eventually(async () => (await config()).includes('topology.kubernetes.io/zone=b')));
  t.has(await replica.script(1), { status: 200 }, 'the other groups stay');
});
