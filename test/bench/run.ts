// `npm run bench` runs all of these, and `npm run bench -- --grep NAME` some.
import t from 'tap';
import { NAMESPACE_PROGRAMS } from '../support/namespace.js';
import { needs } from '../support/programs.js';
import { benchAdmin } from './admin.js';
import { benchAssets } from './assets.js';
import { benchCluster } from './cluster.js';
import { benchCrowd } from './crowd.js';
import { benchCatalog, benchIgnition, benchMatchbox, benchScripts } from './http.js';
import { benchPuts } from './puts.js';
import { benchStorm } from './storm.js';
import { benchTftp } from './tftp.js';

const AS_ROOT = { root: true };
const wrk = { wrk: 'apt-get install wrk' };

const BENCHMARKS = {
  scripts: [benchScripts, wrk],
  ignition: [benchIgnition, wrk],
  ...(process.env.MATCHBOX_BIN && { matchbox: [benchMatchbox, wrk] }),
  catalog: [benchCatalog, {}],
  puts: [benchPuts, {}],
  admin: [benchAdmin, {}],
  cluster: [benchCluster, { kubeadm: 'micromamba install -c conda-forge kubernetes-server' }, AS_ROOT],
  storm: [benchStorm, NAMESPACE_PROGRAMS, AS_ROOT],
  crowd: [benchCrowd, {}],
  assets: [benchAssets, { ...wrk, nginx: 'apt-get install nginx-light' }],
  tftp: [benchTftp, { cc: 'apt-get install gcc libc6-dev' }],
};

const figure = (number) => number?.toLocaleString('en', { maximumSignificantDigits: 3 }) ?? '';
const lines = ['| work | firesteel | beside | its figure | ratio |', '| --- | ---: | --- | ---: | ---: |'];

for (const [name, [measure, programs, options]] of Object.entries(BENCHMARKS)) {
  await t.test(name, needs(programs, options), async (t) => {
    const rows = await measure(t);
    t.ok(
      rows.every(({ ours }) => ours > 0),
      'all work was done',
    );
    for (const { work, ours, unit, peer = '', theirs } of rows) {
      lines.push(
        `| ${work} | ${figure(ours)} ${unit} | ${peer} | ${figure(theirs)} | ${theirs ? (ours / theirs).toFixed(2) : ''} |`,
      );
    }
  });
}
console.log(`\n${lines.join('\n')}\n`);
