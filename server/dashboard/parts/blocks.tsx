import type { ComponentChildren } from 'preact';
import { useId, useLayoutEffect, useRef } from 'preact/hooks';
import { Icon, type IconName } from './icon.js';

/** A class that sets the colour of what it is on. */
export type Tone = 'good' | 'bad' | 'warn' | 'busy' | 'new' | 'ready' | 'plain';

interface Parent {
  children?: ComponentChildren;
}

export function Badge({ tone, children }: Parent & { tone: Tone }) {
  return (
    <span class={`badge ${tone}`}>
      <span class="dot" />
      {children}
    </span>
  );
}

export function Card({ title, aside, children }: Parent & { title: string; aside?: ComponentChildren }) {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        {aside}
      </header>
      <div class="stack">{children}</div>
    </section>
  );
}

const NOTICE_ICONS: Partial<Record<Tone, IconName>> = { good: 'check', bad: 'error', warn: 'warning' };

export function Notice({ tone, role, children }: Parent & { tone: Tone; role?: 'alert' | 'status' }) {
  return (
    <div class={`notice ${tone}`} role={role}>
      <Icon name={NOTICE_ICONS[tone] ?? 'info'} />
      <div class="stack">{children}</div>
    </div>
  );
}

export function Empty({ icon, title, children }: Parent & { icon: IconName; title: string }) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/** Terms with their values. One without a value is left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }) {
  return (
    <dl class="facts">
      {Object.entries(of).map(([term, value]) =>
        value ? (
          <>
            <dt>{term}</dt>
            <dd>{value}</dd>
          </>
        ) : null,
      )}
    </dl>
  );
}

export function Chips({ of }: { of: readonly string[] }) {
  return (
    <ul class="chips">
      {of.map((text) => (
        <li class="chip mono">{text}</li>
      ))}
    </ul>
  );
}

/** Names the tab too. It takes the focus if what had it is gone or hidden. */
export function Title({ children }: { children: string }) {
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => {
    const before = document.title;
    document.title = `${children} · firesteel`;
    return () => {
      document.title = before;
    };
  }, [children]);
  useLayoutEffect(() => {
    const focused = document.activeElement;
    if (focused === document.body || !focused?.checkVisibility({ visibilityProperty: true }))
      heading.current?.focus({ preventScroll: true });
  });
  return (
    <h1 ref={heading} tabIndex={-1}>
      {children}
    </h1>
  );
}
