import { deepStrictEqual } from 'node:assert';
import fc from 'fast-check';
import t from 'tap';
import { readMachineTable } from '../../server/cli/machines-csv.js';
import { machinesCsv } from '../../server/cli/machines-export.js';
import { exactSize, parseSize } from '../../server/cli/machines-sizes.js';
import { inertJson } from '../../server/cli/output.js';
import { alignedLines } from '../../server/cli/table.js';
import { attempt, Fault, formatDiagnostic } from '../../server/source/diagnostic.js';
import { macOf } from '../support/data.js';
import { holds } from '../support/property.js';

const read = (text) => readMachineTable(Buffer.from(text), 'm.csv').rows.map(({ machine }) => machine);
const errorsIn = (text) =>
  attempt(() => read(text))
    .diagnostics?.map(formatDiagnostic)
    .join('\n');

const CLEAN = 'name,mac,rack\na,52:54:00:00:00:0a,r1\nb,52:54:00:00:00:0b,Zürich\n';
const MACHINES = [
  { name: 'a', macs: [macOf(10)], labels: { rack: 'r1' } },
  { name: 'b', macs: [macOf(11)], labels: { rack: 'Zürich' } },
];

t.test('a file as spreadsheets save it reads as a clean one', async (t) => {
  const variants = {
    clean: CLEAN,
    'BOM and CRLF': `\ufeff${CLEAN.replaceAll('\n', '\r\n')}`,
    'CR, and mixed': CLEAN.replace('\n', '\r').replace('\n', '\r\n'),
    semicolons: CLEAN.replaceAll(',', ';'),
    'Unicode text': Buffer.from(`\ufeff${CLEAN.replaceAll(',', '\t').replaceAll('\n', '\r\n')}`, 'utf16le'),
    'sep= line': `sep=;\n${CLEAN.replaceAll(',', ';')}`,
    'title rows': `MAC addresses,,\n"Hall 2, ""east""; 2027",,\n,,\n${CLEAN}`,
    'blank rows and a note': `\n${CLEAN.replaceAll('\n', '\n,,\n\n')}# checked\n`,
    'empty columns': CLEAN.replace(/^.+$/gm, ',$&,,'),
    'quotes and spaces': CLEAN.replace(/[^,\n]+/g, ' "$&" '),
    'other headings': CLEAN.replace('name,mac,rack', 'Host Name,MAC-Address,RACK '),
    'header again': CLEAN.replace('b,', 'name,mac,rack\nb,'),
    'MAC spellings': CLEAN.replace('52:54:00:00:00:0a', '="52540000000A"').replace(
      '52:54:00:00:00:0b',
      "'5254.0000.000b",
    ),
    'empty cells between tabs': CLEAN.replaceAll(',', '\t\t'),
  };
  for (const [name, text] of Object.entries(variants)) t.same(read(text), MACHINES, name);
});

t.test('columns', async (t) => {
  const text = `Name,Hostname,MAC 1,MAC 2,BMC MAC,Serial,RAM (GB),Disk size,CPUs,Arch,Virtual,Enrolled,Labels,label:Tier,Größe U
a,a.lan,"${macOf(1)}, ${macOf(2)}",525400123456,${macOf(4)},S1,64,"1,92 TB",0.8E+01,AMD64,FALSE,No,"role=db; note=a, b",Gold,2`;
  t.same(read(text.replace('Größe', 'Höhe')), [
    {
      name: 'a',
      macs: [macOf(1), macOf(2), '52:54:00:12:34:56'],
      enrolled: false,
      labels: { hostname: 'a.lan', bmc_mac: macOf(4), role: 'db', note: 'a, b', Tier: 'Gold', hohe_u: '2' },
      capacity: { architecture: 'x86_64', cpus: 8, memoryBytes: 2 ** 36, diskBytes: 1.92e12, virtual: false },
    },
  ]);
  t.match(errorsIn(text), /row 1: the heading "Größe U" cannot name a label/);
});

t.test('errors name the row and the cause', async (t) => {
  for (const number of ['5.254E+11', '5,25E+11', '525400000000', '1122334455', '525400123456.0', '525,400,123,456'])
    t.match(errorsIn(`Title\n\nmac\n"${number}"`), /^m.csv: row 4: mac: .* a spreadsheet turned/, number);
  t.match(
    errorsIn(
      `name,mac,memory,note\na,${macOf(1)},,"two\nlines"\nb,nope\nc\nd e,${macOf(2)}\nf,${macOf(3)},64\nA,${macOf(1)}\ng,${macOf(4)},,x,y`,
    )
      .split('\n')
      .filter((line) => line.startsWith('m.csv')),
    [
      'row 3: mac: "nope" is not a MAC',
      'row 4: there is no MAC',
      'row 5: name "d e" must be',
      'row 6: memory: "64" is not a size',
      'row 8: "y" is under no heading',
      `row 7: ${macOf(1)} is in row 2 too`,
      'row 7: A is in row 2 too',
      'nothing was imported',
    ],
  );
  t.match(errorsIn(`mac,note\n${macOf(1)},"open\n${macOf(2)},x\n`), /row 2: a quotation mark is not closed/);
  t.match(errorsIn('mac,Rack,rack\n'), /"rack" is the heading of two columns/);
  t.match(errorsIn(Buffer.from(CLEAN, 'latin1')), /row 3: the text is not UTF-8/);
  t.match(errorsIn(`a,${macOf(1)}\nname,mac\nz,${macOf(2)}`), /row 1 is above the header/);
  t.match(errorsIn('PK\x03\x04'), /workbook/);
  for (const text of ['', `a,${macOf(1)}\n`]) t.match(errorsIn(text), /no row has a heading "mac"/);
});

const TRICKY = [...'=+-@\'",;|# \t\r\n\x1b\x9b\u202e\u200b\ufffd\u00a0é\\', 'u0041', 'mac', '1'];
const anyText = fc.string({ unit: fc.constantFrom(...TRICKY), minLength: 1, maxLength: 6 });
const labelText = anyText.filter((text) => !/\p{Cc}/u.test(text));
const bytes = fc.oneof(
  fc.nat(),
  fc.nat(999).map((n) => n * 2 ** 30),
  fc.maxSafeNat(),
);
const machine = fc.record({
  zone: labelText,
  labels: fc.dictionary(fc.constantFrom('Rack', 'rack', 'memory', 'a/b', 'constructor'), labelText, {
    minKeys: 1,
    noNullPrototype: true,
  }),
  enrolled: fc.boolean(),
  capacity: fc.record({ memoryBytes: bytes, diskBytes: bytes }, { noNullPrototype: true }),
  serial: anyText,
});

holds(
  t,
  'an export has no formula or control character, and reads as the same machines',
  fc.property(fc.array(machine, { maxLength: 4 }), (made) => {
    const machines = made.map((fields, n) => ({ macs: [macOf(n), macOf(n + 9)], localBoot: 'auto', ...fields }));
    const csv = machinesCsv(machines);
    const cells = csv.match(/"(?:[^"]|"")*"|[^,\n]+/g);
    if (cells.some((cell) => /^"?\s*[=+\-@]|[\p{Cc}\u202e]|^[^"].*;/u.test(cell))) return false;
    deepStrictEqual(
      read(csv),
      machines.map(({ serial, ...rest }) => rest),
    );
  }),
);

holds(
  t,
  'any text gives machines or a Fault',
  fc.property(fc.array(fc.oneof(anyText, fc.constantFrom('mac,name\n', macOf(1), '\n', ',', '\0'))), (parts) => {
    const result = attempt(() => read(parts.join('')));
    return result instanceof Fault || result.every(({ macs }) => macs.length > 0);
  }),
);

holds(
  t,
  'a size reads back exactly',
  fc.property(
    bytes,
    fc.constantFrom('memory', 'disk'),
    (size, medium) => parseSize(exactSize(size, medium), medium) === size,
  ),
);

t.test('tables align, and neither they nor JSON steer a terminal', async (t) => {
  t.same(
    alignedLines([
      ['東京', 'a'],
      ['e\u0301', 'b'],
      ['\x1b', 'c'],
    ]),
    ['東京    a', 'e\u0301       b', '\\u001b  c'],
  );
  t.equal(inertJson('\x1b\x9b\u202e'), '"\\u001b\\u009b\\u202e"');
});
