import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fault } from '../source/diagnostic.js';
import { byChecksum, type DownloaderOptions, downloadTo } from './downloader.js';
import { CHECKSUM_SUFFIX, type NodeProgram } from './kubernetes-layout.js';
import { sha256Of } from './records.js';

/** Kubernetes publishes the sum alone, and the CNI plugins a line of sha256sum. */
const sumIn = (text: string) => /^[0-9a-f]{64}(?=\s|$)/.exec(text)?.[0];

/** Brings a program and then its checksum, so that a wrong checksum is never kept. */
export async function downloadProgram(program: NodeProgram, options: DownloaderOptions): Promise<void> {
  const { root, remote, signal } = options;
  const url = remote.locate(program.url, 'stable');
  const sumUrl = url + CHECKSUM_SUFFIX;

  async function ofProgram() {
    const sum = sumIn((await remote.document(sumUrl)).toString());
    if (!sum) throw fault(undefined, `${sumUrl} holds no SHA-256`, 'Check the mirror, and any proxy on the way.');
    return byChecksum(url, sum, sumUrl);
  }

  async function objection(file: string): Promise<string | undefined> {
    const fits = sumIn(await readFile(file, 'latin1')) === (await sha256Of(join(root, program.path), signal));
    return fits ? undefined : `it is not the SHA-256 of ${program.path}`;
  }

  await downloadTo(program.path, ofProgram, options);
  const ofSum = { url: sumUrl, proof: `the SHA-256 of ${program.path}`, objection };
  await downloadTo(program.path + CHECKSUM_SUFFIX, async () => ofSum, options);
}
