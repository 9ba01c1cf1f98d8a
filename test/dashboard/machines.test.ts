import t from 'tap';
import { macOf, profileIn } from '../support/data.js';
import { launch, needsChromium } from './browser.js';
import { button, DISK, dashboard, section, showing } from './setup.js';

const MAC = macOf(1);

t.test('machines in the dashboard', needsChromium, async (t) => {
  const browser = await launch(t);

  await t.test('a machine is discovered, named and assigned a profile', async (t) => {
    const files = { 'groups/nearly.json': { profile: 'live', selector: { mac: macOf(2) } } };
    const { page, end, boot, read } = await dashboard(t, browser, { files, expected: /status of 400/ });
    await page.getByText('No machines yet').waitFor();

    const serial = '<img src=x onerror=alert(1)><b>7</b>';
    t.equal((await boot({ mac: MAC, serial })).status, 404);
    await button(page, 'Discovered 1').waitFor();
    await page.getByRole('row').filter({ hasText: serial }).click();
    const machine = page.getByRole('article');
    await showing(page.getByRole('region', { name: 'Identity' }), serial);
    await showing(page.getByRole('region', { name: 'Why no group matches' }), `nearly wants mac=${macOf(2)}`);
    t.equal(await page.locator('main img, main b').count(), 0, 'a serial number made of HTML shows as text');
    await machine.getByRole('img', { name: 'Script: absent' }).waitFor();

    const dialog = page.getByRole('dialog');
    await button(machine, 'Edit').click();
    await dialog.getByLabel('Name').fill('node 1');
    await dialog.getByLabel('Labels').fill('rack = r1\n');
    await button(dialog, 'Save').click();
    await showing(dialog.getByRole('alert'), 'must be letters');
    await dialog.getByLabel('Name').fill('node1');
    await button(dialog, 'Save').click();
    await showing(page.getByRole('region', { name: 'Identity' }), 'rack=r1');

    await button(machine, 'Assign a profile').click();
    await dialog.getByLabel('Profile').selectOption('live');
    await button(dialog, 'Assign').click();
    await button(page, 'Assigned 1').waitFor();
    t.same(JSON.parse(read('groups/node1.json')), { profile: 'live', selector: { mac: MAC } });
    t.equal(profileIn((await boot({ mac: MAC, serial })).body), 'live');
    await machine.getByRole('img', { name: 'Script: ok' }).waitFor();
    await showing(page.getByRole('region', { name: 'Why it matches' }), `mac=${MAC}`);
    await showing(page.getByRole('tabpanel', { name: 'iPXE script' }), '/assets/live/vmlinuz');
    await end();
  });

  await t.test("a reinstall names the group's disk, and arms only when it is confirmed", async (t) => {
    const files = { 'groups/node1.json': { profile: 'worker', selector: { mac: MAC }, install_disk: DISK } };
    const { page, end, boot, cli, server } = await dashboard(t, browser, { files });
    await boot({ mac: MAC });
    const body = new URLSearchParams({ token: 'a'.repeat(64), profile: 'worker', disk: DISK });
    for (const report of ['begin', 'done'])
      await fetch(`${server.origin}/report/${report}?mac=${MAC}`, { method: 'POST', body });
    await page.getByRole('row').filter({ hasText: 'Installed' }).click();
    const stateNow = async () => (await cli('machines', 'show', MAC)).state;

    const dialog = page.getByRole('dialog');
    await button(page, 'Reinstall').click();
    await showing(dialog, `everything on ${DISK} is erased`);
    await page.keyboard.press('Enter');
    await dialog.waitFor({ state: 'detached' });
    t.equal(await stateNow(), 'installed', 'a stray Enter arms nothing');

    await button(page, 'Reinstall').click();
    await button(dialog, 'Wipe and reinstall').click();
    await button(page, 'Armed 1').waitFor();
    t.equal(await stateNow(), 'armed');
    await button(page, 'Cancel reinstall').click();
    await button(page, 'Installed 1').waitFor();
    await end();
  });

  await t.test('by keyboard alone: search among many, assign, and claim', async (t) => {
    const { page, end, boot, read, cli } = await dashboard(t, browser);
    for (let n = 1; n <= 300; n++) await boot({ mac: macOf(n), serial: `rack${Math.ceil(n / 100)}-${n}` });
    await button(page, 'All 300').waitFor();
    t.ok((await page.getByRole('row').count()) < 40, 'only the rows in sight are drawn');

    const { keyboard } = page;
    const press = async (...keys) => {
      for (const key of keys) await keyboard.press(key);
    };
    const tabTo = async (target, key = 'Tab') => {
      await target.waitFor();
      for (let presses = 0; presses < 40; presses++) {
        await keyboard.press(key);
        if (await target.evaluate((element) => element.matches(':focus-visible'))) return;
      }
      throw new Error(`Tab never comes to ${target}`);
    };
    await press('/');
    await keyboard.type('RACK2');
    await button(page, 'All 100').waitFor();
    await press('ArrowDown', 'End', 'ArrowUp', 'Enter');
    await tabTo(button(page, 'Assign a profile'));
    await press('Enter');
    await page.getByRole('option', { name: 'live' }).waitFor({ state: 'attached' });
    await press('l', 'Tab');
    await keyboard.type('chosen');
    await press('Enter');
    await button(page, 'Assigned 1').waitFor();
    t.equal(JSON.parse(read('groups/chosen.json')).selector.mac, macOf(199));

    await tabTo(section(page, 'Claims'), 'Shift+Tab');
    await press('Enter');
    await tabTo(button(page, 'New claim'));
    await press('Enter');
    await page.getByRole('option', { name: 'live' }).waitFor({ state: 'attached' });
    await keyboard.type('db');
    await press('Tab', 'l', 'Tab', 'Enter');
    await showing(page.getByRole('row'), 'Pending');
    await cli('machines', 'enroll', macOf(7));
    await showing(page.getByRole('row'), `Bound${macOf(7)}`);
    await tabTo(page.getByRole('grid'));
    await press('Enter');
    await tabTo(button(page, 'Release'));
    await press('Enter');
    await tabTo(button(page.getByRole('dialog'), 'Release'));
    await press('Enter');
    await page.getByText('No claims yet').waitFor();
    t.equal((await cli('machines', 'show', macOf(7))).state, 'available');
    await end();
  });
});
