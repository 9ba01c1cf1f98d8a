export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? '' : 's'}`;
}

export function printJson(value: unknown): void {
  console.log(JSON.stringify(value, null, 2));
}
