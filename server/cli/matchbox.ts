import { existsSync } from 'node:fs';

/** matchbox's flags that take a value. Each means here what it does there. */
const VALUE_FLAGS = [
  'address',
  'rpc-address',
  'data-path',
  'assets-path',
  'log-level',
  'cert-file',
  'key-file',
  'ca-file',
  'key-ring-path',
  'web-cert-file',
  'web-key-file',
];
const DATA_PATH = '/var/lib/matchbox';
const ASSETS_PATH = '/var/lib/matchbox/assets';

const VARIABLES = [...VALUE_FLAGS, 'web-ssl', 'passphrase'].map((name) => name.toUpperCase().replaceAll('-', '_'));

/** Go's flag package takes one dash or two, and `-flag=false` for a flag with no value. */
function withTwoDashes(words: readonly string[], env: NodeJS.ProcessEnv): string[] {
  const respelt: string[] = [];
  for (const word of words) {
    const isValue = VALUE_FLAGS.includes(respelt.at(-1)?.slice(2) ?? '');
    const [, toggle] = /^--?web-ssl=(1|t|true|0|f|false)$/i.exec(word) ?? [];
    if (isValue || respelt.includes('--')) respelt.push(word);
    else if (toggle) env.FIRESTEEL_WEB_SSL = toggle;
    else respelt.push(/^-[a-z][a-z-]{2,}(?:=|$)/.test(word) ? `-${word}` : word);
  }
  return respelt;
}

/**
 * Reads a command line and environment that were written for matchbox. It sets the FIRESTEEL_ variables that they
 * imply, and gives the words to parse. `asMatchbox` is true if they name no command, and so mean "serve".
 */
export function fromMatchbox(
  words: readonly string[],
  env: NodeJS.ProcessEnv,
): { words: string[]; asMatchbox: boolean } {
  const inherited = VARIABLES.filter((name) => env[`MATCHBOX_${name}`]);
  for (const name of inherited) env[`FIRESTEEL_${name}`] ??= env[`MATCHBOX_${name}`];
  const respelt = withTwoDashes(words, env);
  const asksAboutProgram = respelt.some((word) => /^(?:--help|-h|--version|-V)$/.test(word));
  const asMatchbox = !asksAboutProgram && (words[0] === undefined ? inherited.length > 0 : words[0].startsWith('-'));
  if (!asMatchbox) return { words: respelt, asMatchbox };
  env.FIRESTEEL_DATA_PATH ??= DATA_PATH;
  // matchbox keeps this default whatever the data path, and does not start unless the folder is there.
  if (existsSync(ASSETS_PATH)) env.FIRESTEEL_ASSETS_PATH ??= ASSETS_PATH;
  return { words: ['serve', ...respelt], asMatchbox };
}
