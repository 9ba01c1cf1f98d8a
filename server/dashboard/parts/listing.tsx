import type { ComponentChildren } from 'preact';

/** A file's text, to be read. */
export function Listing({ children }: { children: ComponentChildren }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and Safari gives the keyboard no other way in.
    <pre class="command listing" tabIndex={0}>
      {children}
    </pre>
  );
}
