// Draws docs/dashboard.svg from the real page: npm run build && npx tap test/dashboard/picture.ts
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import t from 'tap';
import { dataDirectory } from '../support/data.js';
import { ROOT, serve } from '../support/firesteel.js';
import { needs } from '../support/programs.js';
import { launch, openTab, signInLink } from './browser.js';
import { writeFleet } from './made-up-fleet.js';

const SIZE = { width: 1360, height: 808 };
const MOST_BYTES = 400_000;

const programs = needs({ chromium: 'apt-get install chromium', pdftocairo: 'apt-get install poppler-utils' });

/** pdftocairo repeats each letter's clips and colour, and writes six decimals. */
function compact(svg) {
  const [firstWith, sameAs] = [new Map(), new Map()];
  return svg
    .replace(/\d+\.\d{3,}/g, (number) => String(Number(Number(number).toFixed(2))))
    .replace(/<clipPath id="(\w+)">(.*?)<\/clipPath>\n/gs, (clip, id, shape) => {
      if (!firstWith.has(shape)) firstWith.set(shape, id);
      sameAs.set(id, firstWith.get(shape));
      return sameAs.get(id) === id ? clip : '';
    })
    .replaceAll('xlink:href="#glyph', 'href="#g')
    .replaceAll('id="glyph', 'id="g')
    .replace('<defs>', "<title>The dashboard: a list of machines, and one machine's boot</title>\n<defs>")
    .replace(/url\(#(clip\d+)\)/g, (_, id) => `url(#${sameAs.get(id)})`)
    .replace(/ clip-rule="nonzero"| ?stroke:none;|fill-rule:nonzero;|fill-opacity:1;|^ +/gm, '')
    .replace(/(?<=[\d"Z]) ?([MLCZ]) (?=[-\dM"])/g, '$1')
    .replace(/((?:<g [^>]*>\n)+)<use [^>]*>\n((?:<\/g>\n)+)(?:\1<use [^>]*>\n\2)+/g, (run, open, close) =>
      run.replaceAll(close + open, ''),
    );
}

t.test('the picture', programs, async (t) => {
  const data = dataDirectory(t);
  await writeFleet(data, 96);
  await serve(t, data);
  const { page, end } = await openTab(t, await launch(t, ['--font-render-hinting=none']), await signInLink(data), {
    viewport: SIZE,
  });
  await page.getByRole('link', { name: 'r1-node2', exact: true }).click();
  await page.getByRole('region', { name: 'Why it matches' }).waitFor();
  await page.emulateMedia({ media: 'screen' });
  const input = await page.pdf({ ...SIZE, printBackground: true, pageRanges: '1' });
  const svg = compact(execFileSync('pdftocairo', ['-svg', '-', '-'], { input, encoding: 'utf8', maxBuffer: 2 ** 26 }));
  t.notMatch(svg, /<image/, 'it holds no bitmap');
  t.ok(svg.length < MOST_BYTES, `it is small: ${svg.length} bytes`);
  writeFileSync(`${ROOT}docs/dashboard.svg`, svg);
  await end();
});
