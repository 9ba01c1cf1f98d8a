import { printable } from '../source/diagnostic.js';

/** JSON.stringify leaves DEL, the C1 controls and those that reverse text as they are. */
export function inertJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(/[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g, printable);
}

export function printJson(value: unknown): void {
  console.log(inertJson(value, 2));
}
