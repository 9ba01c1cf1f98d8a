// Times the dashboard at 10,000 machines: npm run build && npx tap -R tap test/dashboard/speed.ts
import { Agent, get } from 'node:http';
import t from 'tap';
import { dataDirectory } from '../support/data.js';
import { serve } from '../support/firesteel.js';
import { launch, needsChromium, openTab, signInLink } from './browser.js';
import { fleetMac, writeFleet } from './made-up-fleet.js';

const MACHINES = Number(process.env.MACHINES ?? 10_000);

function spread(times) {
  const at = (share) => times.toSorted((a, b) => a - b)[Math.floor(share * (times.length - 1))].toFixed(0);
  return `median ${at(0.5)} ms, 95% within ${at(0.95)} ms, worst ${at(1)} ms`;
}

/** In the page: from each change of the search to the end of the frame that shows it. */
async function typing(text) {
  const input = document.querySelector('input');
  const times = [];
  for (let length = 1; length <= 2 * text.length; length++) {
    await new Promise((resolve) => setTimeout(resolve, 80));
    const start = performance.now();
    input.value = text.slice(0, Math.min(length, 2 * text.length - length));
    input.dispatchEvent(new Event('input'));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    times.push(performance.now() - start);
  }
  return times;
}

/** In the page: the time between frames, at two rows a frame. */
async function scrolling(frames) {
  const times = [];
  for (let last = await new Promise(requestAnimationFrame); times.length < frames; ) {
    document.querySelector('.table-frame').scrollTop += 104;
    const now = await new Promise(requestAnimationFrame);
    times.push(now - last);
    last = now;
  }
  return times;
}

/** Every machine asks for its script, and one more that is new. */
async function storm(origin) {
  const agent = new Agent({ keepAlive: true, maxSockets: 4 });
  const ask = (n) =>
    new Promise((resolve) =>
      get(`${origin}/ipxe?mac=${fleetMac(n)}`, { agent }, (answer) => answer.resume().on('end', resolve)),
    );
  for (let first = 0; first < MACHINES; first += 100)
    await Promise.all(Array.from({ length: 100 }, (_, n) => ask(first + n)));
  await ask(MACHINES);
  agent.destroy();
}

t.test(`${MACHINES} machines`, needsChromium, async (t) => {
  const data = dataDirectory(t);
  await writeFleet(data, MACHINES);
  const server = await serve(t, data);
  const { page, end } = await openTab(t, await launch(t), await signInLink(data), {
    viewport: { width: 1440, height: 900 },
  });
  const loads = [];
  for (let round = 0; round < 5; round++) {
    if (round > 0) await page.reload({ waitUntil: 'commit' });
    loads.push(
      await (await page.waitForFunction(() => document.querySelector('tbody tr') && performance.now())).jsonValue(),
    );
  }
  t.comment(`first rows: ${loads[0].toFixed(0)} ms with an empty cache, then ${spread(loads.slice(1))}`);
  t.comment(`a key: ${spread(await page.evaluate(typing, 'r41-node1 hall'))}`);
  t.comment(`a frame while scrolling: ${spread(await page.evaluate(scrolling, 200))}`);

  const start = performance.now();
  const [keys, ended] = await Promise.all([
    page.evaluate(typing, 'r41-node1 hall'),
    storm(server.origin).then(() => performance.now()),
  ]);
  await page.waitForFunction(
    (all) => document.querySelector('.tally strong').textContent === all,
    (MACHINES + 1).toLocaleString('en'),
  );
  t.comment(`a key while all boot within ${((ended - start) / 1000).toFixed(1)} s: ${spread(keys)}`);
  t.comment(`up to date ${(performance.now() - ended).toFixed(0)} ms after the last of them`);
  await end();
});
