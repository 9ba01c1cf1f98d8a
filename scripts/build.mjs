// Brings node_modules/ and dist/ up to date, so that `npm start` and `npm test` work in a fresh clone,
// and `npm pack` and an install from git give the same package.
// Plain JavaScript with no imports from packages: it runs before anything is installed.
import { spawnSync } from 'node:child_process';
import { chmodSync, cpSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const pathsIn = (folder) => readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`);

function run(command, ...words) {
  const { status } = spawnSync(command, words, { stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

if (
  !changedAt('node_modules/typescript') ||
  changedAt('package-lock.json') > changedAt('node_modules/.package-lock.json')
) {
  console.error('Installing dependencies…');
  // The flags of the npm that runs this script, such as `install --global`, reach this one through the environment.
  const here = ['--global=false', '--location=project', '--prefix=.', '--dry-run=false', '--package-lock'];
  run('npm', 'ci', ...here, '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
}

const stamp = 'dist/.built';
const sources = pathsIn('server');
if ([...sources, 'tsconfig.json', 'package-lock.json'].some((path) => changedAt(path) > changedAt(stamp))) {
  console.error('Building…');
  // Types are checked by `npm run lint`; leaving that out makes the first start several times quicker.
  run(process.execPath, 'node_modules/typescript/bin/tsc', '--noCheck');
  // The dashboard takes only types from the server, so its imports need not be followed.
  run(process.execPath, 'node_modules/typescript/bin/tsc', '--noCheck', '--noResolve', '-p', 'server/dashboard');
  cpSync('server/dashboard/static', 'dist/dashboard/static', { recursive: true });
  chmodSync('dist/cli/main.js', 0o755);
  writeFileSync(stamp, '');
}

// What a removed source left behind would be packed. dist/ is not emptied instead, as a server may be running from it.
const stemOf = (path) => path.replace(/^\w+\/|(\.d\.ts|\.tsx?|\.js)$/g, '');
const stems = new Set(pathsIn('server').map(stemOf));
for (const path of pathsIn('dist')) {
  if (path !== stamp && !stems.has(stemOf(path))) rmSync(path, { recursive: true, force: true });
}
