import type { ErrorCode, YAMLError } from 'yaml';
import { type Fault, fault } from '../../source/diagnostic.js';
import type { SourceText } from '../../source/source-file.js';

type Explanation = [message: string, hint: string];

const ALIGN = 'Line up the fields of one map, and indent every line of a value further than its field.';
const QUOTE = 'Put the value in quotes.';
const UNKNOWN: Explanation = [
  'this is not valid YAML',
  'Check the indentation, and put text with : # { or [ in quotes.',
];

/** The library's own messages speak of its grammar, and can quote secrets. */
const EXPLANATIONS: Partial<Record<ErrorCode, Explanation>> = {
  TAB_AS_INDENT: ['this line is indented with a tab', 'Indent with spaces.'],
  BAD_INDENT: ['the indentation is wrong here, or a bracket is not closed', ALIGN],
  BAD_DQ_ESCAPE: ['this text has an unknown escape', 'Write a backslash as \\\\, or use single quotes.'],
  BAD_SCALAR_START: ['a value cannot begin with this character', QUOTE],
  BLOCK_AS_IMPLICIT_KEY: ['a second ": " follows here', `If it is part of the value, put that in quotes. ${ALIGN}`],
  MULTILINE_IMPLICIT_KEY: ["a field's name runs over several lines", 'Is a colon, or the space after it, missing?'],
  BLOCK_IN_FLOW: ['this is inside [ ] or { }', 'Close the bracket, or add the missing comma.'],
  MISSING_CHAR: ['a quote, colon, comma, bracket or "- " is missing here', ALIGN],
};

/** YAML 1.2 forbids these, but Butane reads them, and the library's reading is the same. */
function isTolerated({ code, message }: YAMLError): boolean {
  return code === 'MISSING_CHAR' && message.startsWith('Comments must be separated');
}

/** The first syntax error: the later ones are mostly its echoes. */
export function syntaxFault(errors: readonly YAMLError[], source: SourceText): Fault | undefined {
  const [first] = errors.filter((error) => !isTolerated(error)).sort((one, other) => one.pos[0] - other.pos[0]);
  return first && fault(source.locate(first.pos[0]), ...(EXPLANATIONS[first.code] ?? UNKNOWN));
}
