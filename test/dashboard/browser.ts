import { chromium } from 'playwright-core';
import { firesteel } from '../support/firesteel.js';
import { findProgram, needs } from '../support/programs.js';

export const needsChromium = needs({ chromium: 'apt-get install chromium' });

export async function launch(t, flags = []) {
  const browser = await chromium.launch({
    executablePath: findProgram('chromium'),
    args: [
      '--disable-gpu',
      '--disable-quic',
      '--disable-background-networking',
      '--disable-component-update',
      '--disable-sync',
      ...flags,
    ],
  });
  t.teardown(() => browser.close());
  return browser;
}

/** What `firesteel ui` prints. */
export async function signInLink(dataPath) {
  const { status, stdout, stderr } = await firesteel(['ui', '--data-path', dataPath]);
  if (status !== 0) throw new Error(stderr);
  return stdout.trim();
}

/**
 * A tab that is watched: at its `end` it must have asked no other origin for anything, and its console must hold no
 * error. Chromium logs each request that fails, so a test names those that it causes in `expected`.
 */
export async function openTab(t, browser, url, { expected = /^$/, ...options } = {}) {
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  const page = await context.newPage();
  const { origin } = new URL(url);
  const [strays, errors] = [[], []];
  context.on('request', (request) => new URL(request.url()).origin === origin || strays.push(request.url()));
  page.on('console', (line) => line.type() === 'error' && !expected.test(line.text()) && errors.push(line.text()));
  page.on('pageerror', (error) => errors.push(error.stack));
  await page.goto(url);
  const end = async () => {
    await context.close();
    t.same(strays, [], 'no request left the origin');
    t.same(errors, [], 'the console has no errors');
  };
  return { page, end };
}
