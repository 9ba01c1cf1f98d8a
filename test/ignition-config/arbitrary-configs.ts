// Ignition configs that are mostly right and sometimes subtly wrong. Written from the spec and not from the schema
// table, so that a mistake in the table shows.
import fc from 'fast-check';

export const mostly = (good, bad) =>
  fc.oneof({ weight: 14, arbitrary: fc.constantFrom(...good) }, { weight: 1, arbitrary: fc.constantFrom(...bad) });

/** A record that has each of `needed` nearly always, and each of `extras` now and then. */
export function some(needed, extras = {}) {
  const field = ([name, arbitrary], present, absent) => [
    name,
    fc.oneof({ weight: absent, arbitrary: fc.constant(undefined) }, { weight: present, arbitrary }),
  ];
  const fields = [
    ...Object.entries(needed).map((entry) => field(entry, 40, 1)),
    ...Object.entries(extras).map((entry) => field(entry, 1, 2)),
  ];
  return fc
    .record(Object.fromEntries(fields))
    .map((all) => Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined)));
}

export const few = (arbitrary, maxLength = 2) => fc.array(arbitrary, { minLength: 1, maxLength });
const pieces = (...all) => fc.array(fc.constantFrom(...all), { maxLength: 6 }).map((parts) => parts.join(''));
const rarely = (usual, odd) => fc.oneof({ weight: 4, arbitrary: usual }, { weight: 1, arbitrary: odd });

export const flag = fc.oneof(
  { weight: 60, arbitrary: fc.boolean() },
  { weight: 1, arbitrary: fc.constantFrom(null, 'true', 1) },
);
const count = mostly([0, 1, 2, 500], [-1, 1.5, '1', null]);
const word = fc.constantFrom('a', 'b', 'c', 'd', 'e', 'f', 'g', '');
const words = few(word);
const path = mostly(
  ['/a', '/b', '/c', '/d', '/e', '/var/a', '/a/b', '/etc/systemd/system/a.service', '/é'],
  ['', 'a', '/', '/a/', '//a', '/a/../b', '/a/.', '/a/..b', '/etc/systemd/system/a.service.d/a.conf'],
);
const device = mostly(['/dev/sda', '/dev/sdb', '/dev/sdc', '/dev/sdd', '/dev/mapper/a'], ['', 'sda', '/dev/sda/']);
const label = mostly(
  ['a', 'b', 'c', 'root', 'boot'],
  ['', 'a:b', ...[11, 12, 13, 16, 17, 36, 37, 47, 48].map((n) => 'x'.repeat(n)), 'é'.repeat(7)],
);
const guid = mostly(['0FC63DAF-8483-4772-8e79-3d69d8477de4', ''], ['0FC63DAF', 'x']);

export const oddUrl = fc
  .tuple(
    fc.constantFrom(
      'http://',
      'HTTPS://',
      'http:',
      's3://b/k?',
      'arn:aws:s3:',
      'data:',
      'data:,',
      'data:;base64,',
      'data:text/plain',
      '',
    ),
    pieces(
      ...'a/:@%?#, ;="+é\n',
      '%41',
      '%zz',
      '80',
      '[::1]',
      'YQ==',
      'YWJj',
      ';base64',
      ';a=b',
      'x-a/b',
      'versionId=',
      '::',
      'accesspoint/',
    ),
  )
  .map((parts) => parts.join(''));
const url = rarely(
  mostly(
    ['http://a/1', 'https://u:p@b:8443/2?q#f', 'http://[fd00::1]/3', 'data:,a%20b', 'tftp://a/b', 's3://b/k'],
    ['', 'gs://b/k', 'arn:aws:s3:::b/k', 'oem:///a'],
  ),
  oddUrl,
);
const webUrl = mostly(['http://a', 'https://b', 'http://c:7500'], ['', 'a', 'tftp://a', 'http://a b']);
const hash = mostly([`sha512-${'a'.repeat(128)}`, `sha256-${'0'.repeat(64)}`], ['', 'sha512', 'sha512-ab', 'md5-a']);

export const fetchOptions = {
  compression: mostly(['', 'gzip'], ['xz']),
  verification: some({ hash }),
  httpHeaders: fc.array(some({ name: word }, { value: word }), { maxLength: 2 }),
};

export const oddUnit = pieces(
  ...[
    '[Unit]\n',
    '[Install]\n',
    '[A',
    ']',
    'A=b',
    'A',
    '=',
    '\n',
    '\n',
    '\r\n',
    ' ',
    '\\',
    '\\\n',
    '#',
    ';',
    '\u00a0',
    'é',
  ],
  ...['x'.repeat(2044), 'x'.repeat(2100), '# filler\n'.repeat(240)],
);
const unitText = rarely(
  fc.constantFrom('', '[Unit]\nA=b\n', '[Service]\nA=b \\\n c\n[Install]\nWantedBy=x\n'),
  oddUnit.map((text) => `[Unit]\n${text}`),
);

const owner = fc.oneof(some({ id: count }), some({ name: word }), some({}, { id: count, name: word }));
const node = { overwrite: flag, user: owner, group: owner };
const mode = mostly([0, 0o644, 0o755, 0o4755, 644, 755], [-1, 0o10000, '0644']);
const extent = mostly([0, 1, 10, 11, 20, 9000], [null]);
export const tang = some(
  { url: webUrl, thumbprint: mostly(['t'], ['']) },
  { advertisement: mostly(['{}', ''], ['{']) },
);

/** The config's sections, each a partial config. `sugar` adds fields to the records that Butane extends. */
export function sections(sugar = {}) {
  const resource = fc.oneof(some({ source: url }), some({ source: url }, fetchOptions), ...(sugar.resources ?? []));
  const partition = some(
    { number: fc.integer({ min: 0, max: 6 }) },
    {
      label,
      sizeMiB: extent,
      startMiB: extent,
      guid,
      typeGuid: guid,
      shouldExist: mostly([true], [false]),
      resize: flag,
      wipePartitionEntry: flag,
    },
  );
  const custom = some(
    { pin: mostly(['tpm2', 'sss'], ['', 'pkcs11']), config: mostly(['{}'], ['']) },
    { needsNetwork: flag },
  );
  const clevis = some(
    {},
    { tang: few(tang), tpm2: flag, threshold: count, custom: rarely(custom, some({}, { needsNetwork: flag })) },
  );
  const storage = {
    disks: few(some({ device, partitions: few(partition, 3) }, { wipeTable: flag })),
    raid: few(
      some(
        { name: word, level: mostly(['raid1', '0', 'linear', '10'], ['', 'raid7']), devices: few(device) },
        { spares: count, options: words },
      ),
    ),
    filesystems: few(
      some(
        { device, format: mostly(['ext4', 'xfs', 'vfat', 'swap', 'btrfs', 'none'], ['', 'ntfs']) },
        { path, label, uuid: word, wipeFilesystem: flag, options: words, mountOptions: words, ...sugar.filesystem },
      ),
    ),
    files: few(some({ path }, { ...node, mode, contents: resource, append: few(resource) })),
    directories: few(some({ path }, { ...node, mode })),
    links: few(some({ path, target: rarely(path, fc.constantFrom('..', '../b')) }, { ...node, hard: flag })),
    luks: few(
      some(
        { name: mostly(['a', 'b', 'c'], ['', 'a/b']), device },
        {
          label,
          keyFile: resource,
          clevis,
          cex: some({ enabled: flag }),
          options: words,
          openOptions: words,
          discard: flag,
          wipeVolume: flag,
        },
      ),
    ),
    ...sugar.storage,
  };
  const dropin = some(
    { name: mostly(['a.conf', 'b.conf', 'c.conf'], ['', 'a']) },
    { contents: unitText, ...sugar.unit },
  );
  const unit = some(
    { name: mostly(['a.service', 'b.timer', 'c.mount', 'd@.service', 'd@1.service'], ['', 'a', 'a.conf']) },
    { enabled: flag, mask: flag, contents: unitText, dropins: few(dropin), ...sugar.unit },
  );
  const user = some(
    { name: word },
    { sshAuthorizedKeys: words, groups: words, uid: count, shouldExist: flag, homeDir: word, ...sugar.user },
  );
  return [
    ...Object.entries(storage).map(([name, list]) => fc.record({ storage: fc.record({ [name]: list }) })),
    fc.record({ systemd: fc.record({ units: few(unit, 3) }) }),
    fc.record({
      passwd: some({ users: few(user) }, { groups: few(some({ name: word }, { gid: count, shouldExist: flag })) }),
    }),
    fc.record({ kernelArguments: some({}, { shouldExist: words, shouldNotExist: words }) }),
    fc.record({
      ignition: some(
        {},
        {
          config: some({}, { merge: few(resource), replace: rarely(resource, some({}, fetchOptions)) }),
          security: some({ tls: some({ certificateAuthorities: few(resource) }) }),
          proxy: some({}, { httpProxy: webUrl, httpsProxy: webUrl, noProxy: words }),
          timeouts: some({}, { httpTotal: count, httpResponseHeaders: count }),
        },
      ),
    }),
    ...(sugar.sections ?? []),
  ];
}

export function joined(parts) {
  const config = {};
  for (const part of parts)
    for (const [name, section] of Object.entries(part)) config[name] = { ...config[name], ...section };
  return config;
}

export function ignitionConfigs(versions) {
  return fc
    .tuple(fc.constantFrom(...versions), few(fc.oneof(...sections()), 3))
    .map(([version, parts]) => joined([{ ignition: { version } }, ...parts]));
}
