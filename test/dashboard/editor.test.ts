import { existsSync } from 'node:fs';
import { join } from 'node:path';
import t from 'tap';
import { macOf, profileIn, profileNamed, writeFiles } from '../support/data.js';
import { launch, needsChromium } from './browser.js';
import { button, dashboard, section, showing } from './setup.js';

const MAC = macOf(1);
const groupText = (profile, note = 'mine') =>
  `{\n  // ${note}\n  "profile": "${profile}",\n  "selector": { "mac": "${MAC}" }\n}\n`;
const saved = (page) => page.getByText('Saved', { exact: true }).waitFor();

t.test('the editor of groups and profiles', needsChromium, async (t) => {
  const browser = await launch(t);

  await t.test('a problem leads to its line, and typing is checked', async (t) => {
    const files = { 'groups/node 1.json': groupText('lvie').replaceAll('\n', '\r\n') };
    const { page, end, boot, read } = await dashboard(t, browser, { files });
    await section(page, 'Problems').click();
    await page.getByRole('link', { name: 'groups/node 1.json:3:14' }).click();
    const problems = page.getByRole('region', { name: 'Problems in this file' });
    await showing(problems, 'Line 3: there is no profile "lvie"');
    t.equal(await page.locator('.marked').textContent(), '  "profile": "lvie",', 'the line is marked');

    for (const _ of '"lvie"') await page.keyboard.press('Delete');
    await page.keyboard.type('"live');
    await page.locator('[aria-disabled=true]', { hasText: 'Save' }).waitFor();
    await page.keyboard.type('"');
    await showing(problems, 'No problems');
    await page.keyboard.press('Control+s');
    await saved(page);
    t.equal(read('groups/node 1.json'), groupText('live').replaceAll('\n', '\r\n'), 'comments and line ends stay');
    t.equal(profileIn((await boot({ mac: MAC })).body), 'live');
    await end();
  });

  await t.test('a newer save is not overwritten, and unsaved text is not lost unasked', async (t) => {
    const files = { 'groups/node1.json': groupText('live') };
    const { page, end, data, read } = await dashboard(t, browser, { files, expected: /status of 412/ });
    await section(page, 'Groups').click();
    await page.getByRole('link', { name: 'node1' }).click();
    const text = page.getByRole('textbox', { name: 'Text of the group' });
    const dialog = page.getByRole('dialog');
    await saved(page);
    writeFiles(data, { 'groups/node1.json': groupText('live', 'followed') });
    await showing(page.locator('.code-editor'), 'followed');

    await text.fill(groupText('worker'));
    await section(page, 'Machines').click();
    await button(dialog, 'Keep editing').click();
    await page.waitForURL(/#\/groups\/node1$/);
    const asked = page.waitForEvent('dialog');
    await page.close({ runBeforeUnload: true });
    t.equal((await asked).type(), 'beforeunload');
    await (await asked).dismiss();

    writeFiles(data, { 'groups/node1.json': groupText('live', 'theirs') });
    await button(page, 'Save').click();
    await showing(page.getByRole('alert'), 'Not saved. Someone else has saved this file');
    t.equal(read('groups/node1.json'), groupText('live', 'theirs'));
    t.equal(await text.inputValue(), groupText('worker'));

    await button(page, 'Replace theirs with mine').click();
    writeFiles(data, { 'groups/node1.json': groupText('live', 'newer still') });
    await showing(page.locator('mark'), 'newer still');
    await button(dialog, 'Save mine').click();
    await showing(dialog, 'has been saved since it was read');
    t.equal(read('groups/node1.json'), groupText('live', 'newer still'), 'nor is a version that was not shown');
    await button(dialog, 'Cancel').click();
    await button(page, 'Replace theirs with mine').click();
    await button(dialog, 'Save mine').click();
    await saved(page);
    t.equal(read('groups/node1.json'), groupText('worker'));

    await text.fill('{');
    await page.goBack();
    await button(dialog, 'Discard').click();
    await text.waitFor({ state: 'detached' });
    await end();
  });

  await t.test('a profile is made and deleted', async (t) => {
    const { page, end, data, read } = await dashboard(t, browser, { expected: /status of 404/ });
    await section(page, 'Profiles').click();
    await button(page, 'New profile').click();
    await page.getByLabel('Name').fill('rescue');
    await page.keyboard.press('Enter');
    const [box, text] = [
      page.getByRole('textbox', { name: 'Text of the profile' }),
      JSON.stringify(profileNamed('live')),
    ];
    // The editor places its caret as it opens, which can undo the selection that `fill` replaces.
    await box.and(page.locator(':focus')).waitFor();
    await box.fill(text);
    t.equal(await box.inputValue(), text);
    await button(page, 'Save').click();
    await page.getByRole('link', { name: 'rescue' }).waitFor();
    t.same(JSON.parse(read('profiles/rescue.json')), profileNamed('live'));

    await button(page, 'Delete').click();
    await button(page.getByRole('dialog'), 'Delete').click();
    await page.getByRole('link', { name: 'rescue' }).waitFor({ state: 'detached' });
    t.notOk(existsSync(join(data, 'profiles/rescue.json')));
    await end();
  });
});
