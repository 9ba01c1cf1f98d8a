import type { SourceFile } from '../../source/source-file.js';
import type { Span } from '../../source/spans.js';
import type { Variables } from '../template.js';
import { compileTemplates } from './compile.js';
import { parseTemplates } from './parse.js';
import { Rendering } from './rendering.js';
import { Scope } from './scope.js';
import { MAIN } from './syntax.js';

export interface GoTemplate {
  /** Gives at least one span. Throws a Fault. */
  render(variables: Variables): Span[];
}

/** Go's text/template with `missingkey=error`, as matchbox uses it. Throws a Fault. */
export function parseGoTemplate(file: SourceFile): GoTemplate {
  const main = compileTemplates(parseTemplates(file)).get(MAIN);
  return {
    render(variables) {
      const rendering = new Rendering(file);
      main?.(variables, new Scope(rendering, variables, variables, 0));
      const { spans } = rendering.output;
      return spans.length > 0 ? spans : [{ text: '', kind: 'source', file, offset: 0 }];
    },
  };
}
