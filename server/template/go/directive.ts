/** One `%…` of a format. */
export interface Directive {
  verb: string;
  width?: number | undefined;
  precision?: number | undefined;
  plus?: boolean;
  minus?: boolean;
  sharp?: boolean;
  space?: boolean;
  zero?: boolean;
  /** `%#v`, in which the `#` is not the `sharp` flag. */
  goSyntax?: boolean;
}

export const PLAIN: Directive = { verb: 'v' };
