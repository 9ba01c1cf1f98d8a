import { type Diagnostic, error, type Location, warning } from '../../source/diagnostic.js';
import type { JsonPath, Locator } from '../../source/json.js';

/** A place in the spec. All places of one spec share a list of findings, so that one run reports them all. */
export class Place {
  readonly findings: Diagnostic[];
  readonly locate: Locator;
  readonly path: JsonPath;

  constructor(locate: Locator, findings: Diagnostic[] = [], path: JsonPath = []) {
    this.locate = locate;
    this.findings = findings;
    this.path = path;
  }

  at(...steps: JsonPath): Place {
    return new Place(this.locate, this.findings, [...this.path, ...steps]);
  }

  location(): Location {
    return this.locate(this.path);
  }

  refuse(message: string, hint: string): undefined {
    this.findings.push(error(this.location(), message, hint));
  }

  warn(message: string, hint: string): void {
    this.findings.push(warning(this.location(), message, hint));
  }
}
