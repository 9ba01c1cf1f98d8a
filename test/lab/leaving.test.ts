import t from 'tap';
import { createLab, needsLab } from './lab.js';
import { powerOn } from './machine.js';

const [HELD_MAC, STRANGER_MAC] = ['52:54:00:a1:9c:ae', '52:54:00:00:00:99'];

t.test(
  'at its last try, iPXE leaves a machine that no group selects, and stays on one that is held',
  needsLab(),
  async (t) => {
    const lab = await createLab(t);
    const starter = { profile: 'starter', selector: { serial: 'starter' } };
    const heldGroup = { profile: 'held', selector: { mac: HELD_MAC, serial: 'other' } };
    lab.save({
      'groups/starter.json': starter,
      'profiles/starter.json': { boot: { kernel: '/assets/last-try.ipxe' } },
      // The serial number is hidden, so that the starter's group selects the machine no longer.
      'assets/last-try.ipxe':
        '#!ipxe\nset serial other\nset firesteel-tries:int32 59\nchain /boot.ipxe ||\necho Left the script.\nprompt\n',
      'profiles/held.json': {},
      'groups/held.json': heldGroup,
    });
    const server = await lab.serve();
    const [held, stranger] = [HELD_MAC, STRANGER_MAC].map((mac) =>
      powerOn(lab.lan, { firmware: 'bios', mac, serial: 'starter' }),
    );
    const denials = (mac) =>
      server.records().flatMap((line) => (line.mac === mac && line.step === 'script' && line.status) || []);

    await stranger.until(/Left the script/);
    await server.logged({ step: 'leave', mac: STRANGER_MAC });
    t.strictSame(denials(STRANGER_MAC), [404]);

    // A profile with no kernel is a 404 too, but its group selects the machine.
    await held.until(/unmatched\.+ No such file/);
    lab.save({ 'groups/held.json': { ...heldGroup, profile: 'absent' } });
    await server.until(() => denials(HELD_MAC).filter((status) => status === 503).length > 1);
    t.notMatch(held.output, 'Left the script');
  },
);
