import { buildConfig, localFiles } from '../ignition-config/index.js';
import { fault, formatDiagnostic } from '../source/diagnostic.js';
import { MAX_SOURCE_BYTES, readSourceFile, SourceFile } from '../source/source-file.js';
import { wholeFile } from '../source/spans.js';

export interface IgnitionBuildOptions {
  filesDir?: string | undefined;
  strict?: boolean | undefined;
  pretty?: boolean | undefined;
}

const RAW_IGNITION = /\.(?:ign|ignition)$/i;

async function readStandardInput(): Promise<SourceFile> {
  const at = { file: '<stdin>' };
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    size += chunk.length;
    if (size > MAX_SOURCE_BYTES) {
      throw fault(at, 'the input is larger than 16 MiB', 'Serve large contents from assets/ by URL.');
    }
    chunks.push(chunk);
  }
  try {
    return new SourceFile(at.file, new TextDecoder('utf-8', { fatal: true }).decode(Buffer.concat(chunks)));
  } catch {
    throw fault(at, 'the input is not UTF-8 text', 'Save it as UTF-8.');
  }
}

/** Checks a Butane or Ignition file, `-` being standard input, and prints Ignition JSON. Throws a Fault. */
export async function ignitionBuild(file: string, { filesDir, strict, pretty }: IgnitionBuildOptions): Promise<void> {
  const { config, warnings } = buildConfig(wholeFile(file === '-' ? await readStandardInput() : readSourceFile(file)), {
    format: RAW_IGNITION.test(file) ? 'ignition' : 'butane',
    files: filesDir ? localFiles(filesDir) : undefined,
    strict,
  });
  for (const warning of warnings) process.stderr.write(`${formatDiagnostic(warning)}\n`);
  process.stdout.write(`${JSON.stringify(config, undefined, pretty ? 2 : undefined)}\n`);
}
