const CIRCLE = 'M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 1 0 0-12.5';

const PATHS = {
  again: 'M13.25 8a5.25 5.25 0 1 1-1.7-3.87L13.25 5.75M13.25 2.5v3.25H10',
  ascending: 'M8 12.5v-9M4.5 7L8 3.5L11.5 7',
  back: 'M13 8H3M7 4L3 8l4 4',
  check: 'M3.5 8.5l3 3l6-7',
  claim: 'M4 2.25h8v11.5L8 11l-4 2.75z',
  cross: 'M4.5 4.5l7 7M11.5 4.5l-7 7',
  dark: 'M13.5 9.5A5.75 5.75 0 1 1 6.5 2.5a5 5 0 0 0 7 7',
  descending: 'M8 3.5v9M4.5 9L8 12.5L11.5 9',
  error: `${CIRCLE}M8 4.75v3.75M8 11.1v.1`,
  file: 'M3.5 1.75h5.5l3.5 3.5v9h-9zM9 1.75v3.5h3.5',
  info: `${CIRCLE}M8 11.25V7.5M8 4.9v.1`,
  leave: 'M6.5 2.5h-4v11h4M6.5 8h7.5M11 5l3 3l-3 3',
  light:
    'M8 5.25a2.75 2.75 0 1 0 0 5.5a2.75 2.75 0 1 0 0-5.5M8 1.25v1.25M8 13.5v1.25M1.25 8h1.25M13.5 8h1.25M3.2 3.2l.9.9M11.9 11.9l.9.9M3.2 12.8l.9-.9M11.9 4.1l.9-.9',
  machine: 'M2 2.5h12v4.5H2zM2 9h12v4.5H2zM4.5 4.75h.1M4.5 11.25h.1',
  pause: 'M6 4.5v7M10 4.5v7',
  search: 'M7 2.25a4.75 4.75 0 1 0 0 9.5a4.75 4.75 0 1 0 0-9.5M10.5 10.5l3.25 3.25',
  warning: 'M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1',
};

export type IconName = keyof typeof PATHS;

/** Decoration only: what holds it must say the same in words. */
export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
