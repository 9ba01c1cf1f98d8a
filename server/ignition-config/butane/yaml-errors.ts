import { type Document, type ErrorCode, visit, type YAMLError } from 'yaml';
import { type Fault, fault } from '../../source/diagnostic.js';
import type { SourceText } from '../../source/source-file.js';

type Explanation = [message: string, hint: string];

const ALIGN = 'Line up the fields of one map, and indent every line of a value further than its field.';
const QUOTE = 'Put the value in quotes.';
const TAB: Explanation = ['this line is indented with a tab', 'Indent with spaces.'];
const MAX_SLIP_DISTANCE = 1000;
const UNKNOWN: Explanation = [
  'this is not valid YAML',
  'Check the indentation, and put text with : # { or [ in quotes.',
];

/** The library's own messages speak of its grammar, and can quote secrets. */
const EXPLANATIONS: Partial<Record<ErrorCode, Explanation>> = {
  TAB_AS_INDENT: TAB,
  BAD_INDENT: ['the indentation is wrong here, or a bracket above is not closed', ALIGN],
  BAD_DQ_ESCAPE: ['this text has an unknown escape', 'Write a backslash as \\\\, or use single quotes.'],
  BAD_SCALAR_START: ['a value cannot begin with this character', QUOTE],
  BAD_ALIAS: ['a value cannot begin with * or & alone', QUOTE],
  BLOCK_AS_IMPLICIT_KEY: ['this value holds ": "', 'Put it in quotes, or move the second field to a line of its own.'],
  MULTILINE_IMPLICIT_KEY: ["a field's name runs over several lines", 'Is a colon, or the space after it, missing?'],
  BLOCK_IN_FLOW: ['this is inside [ ] or { }', 'Close the bracket, or add the missing comma.'],
  MISSING_CHAR: ['the indentation is wrong here, or a colon, a comma or a "- " is missing', ALIGN],
};

/** Slips of pasting, which the library reports as something else, on their line or the one above. */
const SLIPS: [pattern: RegExp, explanation: Explanation][] = [
  [/^```/m, ['this is a Markdown fence', 'Remove the lines of backquotes.']],
  [/^ *\t[ \t]*[^\s#]/m, TAB],
  [/(?<=:|^ *-?)\u00a0/m, ['this is a no-break space, as web pages have', 'Type a plain space.']],
];

function slipNear(offset: number, source: SourceText): Fault | undefined {
  const start = source.text.lastIndexOf('\n', Math.max(0, offset - 1)) + 1;
  const lines = source.text
    .slice(start, start + MAX_SLIP_DISTANCE)
    .split('\n', 2)
    .join('\n');
  for (const [pattern, explanation] of SLIPS) {
    const found = lines.search(pattern);
    if (found >= 0) return fault(source.locate(start + found), ...explanation);
  }
  return undefined;
}

/** YAML 1.2 forbids this, but Butane reads it, and the library's reading is the same. */
function isTolerated({ code, message }: YAMLError): boolean {
  return code === 'MISSING_CHAR' && message.startsWith('Comments must be separated');
}

/** The library reports an open quote where it gave up, which may be far below. */
function openingQuote(document: Document.Parsed, end: number): number | undefined {
  let start: number | undefined;
  visit(document, {
    Scalar(_, { type, range }) {
      if (type?.startsWith('QUOTE') && range?.[1] === end) start = range[0];
    },
  });
  return start;
}

/** The first syntax error: the later ones are mostly its echoes. */
export function syntaxFault(document: Document.Parsed, source: SourceText): Fault | undefined {
  const errors = document.errors.filter((error) => !isTolerated(error));
  const [first] = errors.sort((one, other) => one.pos[0] - other.pos[0]);
  if (!first) return undefined;
  const [offset] = first.pos;
  const atTextFrom = (start: number) => source.locate(start + source.text.slice(start).search(/[^ ]|$/));

  const quote = first.message.startsWith('Missing closing') ? openingQuote(document, offset) : undefined;
  if (quote !== undefined) return fault(source.locate(quote), 'this quote is never closed', 'Add the closing quote.');

  const slip = slipNear(offset, source);
  if (slip) return slip;

  // A line that is indented too far continues the value above, and the library blames that.
  const runOn = errors.find(({ code, pos }) => code === 'MULTILINE_IMPLICIT_KEY' && pos[0] === offset);
  if (runOn && first.code === 'BLOCK_AS_IMPLICIT_KEY') {
    const line = source.text.lastIndexOf('\n', runOn.pos[1] - 1) + 1;
    return fault(atTextFrom(line), 'this field is indented beneath one that already has a value', ALIGN);
  }
  return fault(atTextFrom(offset), ...(EXPLANATIONS[first.code] ?? UNKNOWN));
}
