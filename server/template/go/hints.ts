import { didYouMean } from '../../source/suggest.js';
import { BUILTINS } from './functions.js';

export const MUSTACHE_HINT = 'This looks like Mustache, which is used for a file whose name ends in .mustache.';
export const LITERAL_BRACES_HINT = 'To keep braces as text, write {{"{{"}}.';

const ACTION_WORDS = ['if', 'else', 'end', 'range', 'with', 'define', 'template', 'block', 'break', 'continue'];

const SPRIG_FUNCTIONS = new Set(
  `add add1 append b64dec b64enc cat coalesce concat contains date default dict dig div empty env fail first fromJson
  fromYaml get has hasKey hasPrefix hasSuffix include indent int join keys kindIs last list lookup lower max merge min
  mod mul nindent now quote randAlphaNum regexMatch regexReplaceAll repeat replace required seq set sha256sum sortAlpha
  split splitList squote sub substr ternary title toJson toPrettyJson toString toYaml tpl trim trimAll trimPrefix
  trimSuffix trunc uniq until upper uuidv4 values`.split(/\s+/),
);

const INSTEAD: ReadonlyMap<string, string> = new Map([
  ['default', 'Write or (index . "name") "default".'],
  ['quote', 'Write printf "%q".'],
  ['include', 'Write {{template "name" .}}.'],
  ['hasKey', 'Write {{if index . "name"}}.'],
  ['join', 'Write {{range $i, $item := .list}}{{if $i}},{{end}}{{$item}}{{end}}.'],
]);

const FROM_OTHER_LANGUAGES: ReadonlyMap<string, string> = new Map([
  ...['endif', 'endfor', 'endrange', 'endwith', 'fi'].map((word) => [word, 'Write {{end}}.'] as const),
  ...['elif', 'elsif', 'elseif'].map((word) => [word, 'Write {{else if …}}.'] as const),
  ...['for', 'each'].map((word) => [word, 'Write {{range .list}}.'] as const),
]);

/** `standsAlone` if the name is all that its action holds, as a Mustache variable is. */
export function unknownFunctionHint(name: string, standsAlone: boolean): string {
  const known = FROM_OTHER_LANGUAGES.get(name);
  if (known) return known;
  if (standsAlone) return `A variable starts with a dot: {{.${name}}}. ${MUSTACHE_HINT}`;
  const all = `The functions are ${[...BUILTINS.keys()].join(', ')}.`;
  if (SPRIG_FUNCTIONS.has(name)) return `It belongs to Sprig and Helm, not to Go. ${INSTEAD.get(name) ?? all}`;
  return didYouMean(name, [...BUILTINS.keys(), ...ACTION_WORDS]) ?? `A variable starts with a dot: .${name}. ${all}`;
}
