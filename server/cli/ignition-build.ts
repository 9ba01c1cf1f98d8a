import { buildConfig, localFiles } from '../ignition-config/index.js';
import { attempt, type Diagnostic, Fault, fault, formatDiagnostic, warning } from '../source/diagnostic.js';
import { MAX_SOURCE_BYTES, readSourceFile, SourceFile } from '../source/source-file.js';
import { wholeFile } from '../source/spans.js';
import { readAtMost } from './input.js';

export interface IgnitionBuildOptions {
  filesDir?: string | undefined;
  strict?: boolean | undefined;
  pretty?: boolean | undefined;
}

const RAW_IGNITION = /\.(?:ign|ignition)$/i;

async function readStandardInput(): Promise<SourceFile> {
  const at = { file: '<stdin>' };
  const bytes = await readAtMost(process.stdin, MAX_SOURCE_BYTES, at.file, 'Serve large contents from assets/ by URL.');
  try {
    return new SourceFile(at.file, new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch {
    throw fault(at, 'the input is not UTF-8 text', 'Save it as UTF-8.');
  }
}

function checkNoTemplate({ name, text }: SourceFile): Diagnostic[] {
  if (!text.includes('{{')) return [];
  const hint = '`firesteel validate` checks templates, and `firesteel explain MAC` prints what one gives a machine.';
  return [warning({ file: name }, 'this looks like a template, and only a group can fill one in', hint)];
}

/** Checks a Butane or Ignition file, `-` being standard input, and prints Ignition JSON. Throws a Fault. */
export async function ignitionBuild(file: string, { filesDir, strict, pretty }: IgnitionBuildOptions): Promise<void> {
  const source = file === '-' ? await readStandardInput() : readSourceFile(file);
  const format = RAW_IGNITION.test(file) ? 'ignition' : 'butane';
  const built = attempt(() =>
    buildConfig(wholeFile(source), { format, files: filesDir ? localFiles(filesDir) : undefined, strict }),
  );
  if (built instanceof Fault) throw new Fault([...built.diagnostics, ...checkNoTemplate(source)]);
  for (const doubt of built.warnings) process.stderr.write(`${formatDiagnostic(doubt)}\n`);
  process.stdout.write(`${JSON.stringify(built.config, undefined, pretty ? 2 : undefined)}\n`);
}
