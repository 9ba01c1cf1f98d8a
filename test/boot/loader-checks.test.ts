import { join } from 'node:path';
import { pino } from 'pino';
import t from 'tap';
import { createAssetLibrary } from '../../server/assets/library.js';
import { validateCatalog } from '../../server/boot/validation.js';
import { Catalog } from '../../server/catalog/catalog.js';
import { dataDirectory, macOf, newSshKey } from '../support/data.js';

const X64_LOADERS = { 'assets/shimx64.efi': 'shim', 'assets/grubx64.efi': 'GRUB' };
const FLATCAR = { os: { name: 'flatcar', version: '1.2.3' } };

/** What `validate --offline` says on a system with no loaders. */
function findings(t, group, files = X64_LOADERS, profile = { boot: { kernel: '/assets/k' } }) {
  const root = dataDirectory(t, {
    'groups/g.json': { profile: 'p', ...group },
    'profiles/p.json': profile,
    'assets/k': 'k',
    ...files,
  });
  const catalog = new Catalog(root);
  const images = createAssetLibrary({
    assetsPath: join(root, 'assets'),
    systemRoot: root,
    offline: true,
    wanted: () => catalog.systems(),
    log: pino({ enabled: false }),
  });
  t.teardown(() => images.close());
  return validateCatalog({ catalog, images, sshKeys: [newSshKey('ops')] }).map(
    ({ severity, message, hint }) => `${severity}: ${message}. ${hint}`,
  );
}
const finds = (t, found, ...patterns) =>
  t.equal(found.length, patterns.length, found.join('\n')) && t.match(found, patterns);

t.test('a missing shim or GRUB is a warning that names its package', async (t) => {
  finds(t, findings(t, {}, {}));
  finds(t, findings(t, { loader: 'grub' }));
  finds(t, findings(t, { loader: 'grub' }, {}), /^warning: the loader shimx64.efi is missing.*shim-signed/, /grubx64/);
  finds(t, findings(t, { loader: 'grub', selector: { arch: 'arm64' } }), /shimaa64.*netboot-arm64/, /grubaa64/);
});

t.test('a selector that DHCP or GRUB cannot see is a warning', async (t) => {
  const about = (selector) => findings(t, { loader: 'grub', selector });
  finds(t, about({ mac: '52:54:00:*', uuid: 'u', arch: 'x86_64' }));
  finds(t, about({ mac: macOf(1), serial: 'S' }));
  finds(t, about({ serial: 'S' }), /^warning: DHCP cannot see "serial"/);
  finds(t, about({ cidr: '192.0.2.0/24' }), /DHCP cannot see "cidr"/);
  finds(t, about({ mac: macOf(1), rack: '7' }), /^warning: GRUB does not send "rack"/);
  finds(t, findings(t, { selector: { arch: 'amd64' } }), /no loader calls its architecture "amd64". Write "x86_64"/);
});

t.test("a GRUB group's profile is checked for what GRUB can do", async (t) => {
  const about = (kernel, loader = 'grub') => findings(t, { loader }, X64_LOADERS, { boot: { kernel } });
  finds(t, about('https://example.com/k', 'ipxe'));
  finds(t, about('https://example.com/k'), /^error: GRUB cannot fetch/);
  finds(t, about('http://example.com/k'), /^warning: .*has no HTTP/);
});

t.test('arm64 is wanted once a group selects it, or its files are there', async (t) => {
  const about = (selector, files = {}) => findings(t, { selector }, files, FLATCAR);
  const [x86, arm64] = [/1\.2\.3\/flatcar_production/, /1\.2\.3\/arm64\/flatcar_production/];
  finds(t, about({}), x86, x86);
  finds(t, about({ arch: 'arm64' }), arm64, arm64, /ipxe-arm64\.efi is missing.*assets fetch/);
  finds(t, about({ arch: ['x86_64', 'arm64'] }, { 'assets/ipxe-arm64.efi': 'iPXE' }), x86, x86, arm64, arm64);
  finds(
    t,
    about({}, { 'assets/flatcar/1.2.3/arm64/flatcar_production_pxe.vmlinuz': 'k' }),
    x86,
    x86,
    arm64,
    /ipxe-arm64/,
  );
});
