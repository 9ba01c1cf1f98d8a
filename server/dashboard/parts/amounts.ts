const MIB = 2 ** 20;
export const GIB = 2 ** 30;
export const GB = 1e9;
const TB = 1e12;

const whole = new Intl.NumberFormat('en');
const rounded = new Intl.NumberFormat('en', { maximumFractionDigits: 1 });

export const number = whole.format;

export const counted = (count: number, noun: string) => `${number(count)} ${noun}${count === 1 ? '' : 's'}`;

export const memorySize = (bytes: number) =>
  bytes < GIB ? `${rounded.format(bytes / MIB)} MiB` : `${rounded.format(bytes / GIB)} GiB`;

/** In powers of ten, as on a disk's own label. */
export const diskSize = (bytes: number) =>
  bytes < TB ? `${rounded.format(bytes / GB)} GB` : `${rounded.format(bytes / TB)} TB`;
