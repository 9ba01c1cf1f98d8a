import t from 'tap';
import { UNCROWDED_HOST } from '../admin/setup.js';
import { dataDirectory, macOf } from '../support/data.js';
import { serve } from '../support/firesteel.js';
import { launch, needsChromium, openTab, signInLink } from './browser.js';
import { button, dashboard, section, showing } from './setup.js';

t.test("the dashboard's connection", needsChromium, async (t) => {
  const browser = await launch(t);

  await t.test('the token leaves the address bar, and is kept for the tab only', async (t) => {
    const data = dataDirectory(t);
    await serve(t, data);
    const link = await signInLink(data);
    const { page, end } = await openTab(t, browser, link);
    const { origin, hash } = new URL(link);
    await page.getByText('No machines yet').waitFor();
    t.equal(page.url(), `${origin}/`);
    const response = await page.reload();
    await page.getByText('No machines yet').waitFor();
    t.match(response.headers()['content-security-policy'], /^default-src 'none'; script-src 'self' 'sha256-[^']+';/);
    t.same(await page.context().storageState(), { cookies: [], origins: [] });

    const second = await page.context().newPage();
    await second.goto(origin);
    await second.getByText('firesteel ui').waitFor();
    await second.goto(`${origin}/${hash}`);
    await second.getByText('No machines yet').waitFor();
    t.equal(second.url(), `${origin}/`, 'a link works in a tab that is open already');
    await button(second, 'Sign out').click();
    await second.getByText('firesteel ui').waitFor();
    await end();

    const wrong = await openTab(t, browser, `${origin}/#token=wrong`, { expected: /status of 401/ });
    await showing(wrong.page.getByRole('alert'), 'does not know that token');
    await wrong.page.getByLabel('Or paste').fill(` ${link} `);
    await button(wrong.page, 'Sign in').click();
    await wrong.page.getByText('No machines yet').waitFor();
    await wrong.end();
  });

  await t.test('a lost connection shows and heals, and unsaved text outlasts it', async (t) => {
    const args = ['--admin-address', `${UNCROWDED_HOST}:0`];
    const { page, end, server, data } = await dashboard(t, browser, { args, expected: /net::ERR_/ });
    await section(page, 'Profiles').click();
    await page.getByRole('link', { name: 'live' }).click();
    const text = page.getByRole('textbox', { name: 'Text of the profile' });
    await text.fill('{ "name": "kept" }');
    server.child.kill('SIGKILL');
    await server.exited;
    await showing(page.getByRole('alert'), 'connection to the server is lost');

    const again = await serve(t, data, ['--admin-address', server.ready.admin]);
    await again.get(`/ipxe?mac=${macOf(1)}`);
    await showing(page.getByRole('status'), 'Live');
    t.equal(await text.inputValue(), '{ "name": "kept" }');
    await section(page, 'Machines').click();
    await button(page, 'Discard').click();
    await button(page, 'Discovered 1').waitFor();
    await end();
  });

  await t.test('a narrow, dark window shows all of a page', async (t) => {
    const options = { viewport: { width: 360, height: 700 }, colorScheme: 'dark' };
    const { page, end, boot } = await dashboard(t, browser, options);
    await boot({ mac: macOf(1), serial: 'S'.repeat(100) });
    await page.getByRole('link', { name: macOf(1) }).click();
    await page.getByRole('region', { name: 'Why no group matches' }).waitFor();
    const overflows = (elements) => elements.map(({ scrollWidth, clientWidth }) => scrollWidth - clientWidth);
    t.same(await page.locator('html, article').evaluateAll(overflows), [0, 0]);

    const ground = () => page.locator('html').evaluate((root) => getComputedStyle(root).backgroundColor);
    t.equal(await ground(), 'rgb(16, 19, 24)');
    await button(page, 'Switch to light colours').click();
    await page.reload();
    t.equal(await ground(), 'rgb(244, 245, 247)');
    await end();
  });
});
