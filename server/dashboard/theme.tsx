import { useLayoutEffect, useState } from 'preact/hooks';
import { Icon } from './parts/icon.js';

const KEY = 'firesteel.theme';

const systemTheme = () => (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light');

export function applyTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? '';
}

/** Only a choice against the system's is kept, so that switching back follows the system again. */
export function ThemeButton() {
  const [theme, setTheme] = useState(() => localStorage.getItem(KEY) ?? systemTheme());
  const other = theme === 'dark' ? 'light' : 'dark';
  useLayoutEffect(applyTheme, [theme]);
  const flip = () => {
    if (other === systemTheme()) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, other);
    setTheme(other);
  };
  const label = `Switch to ${other} colours`;
  return (
    <button type="button" class="button bare" aria-label={label} title={label} onClick={flip}>
      <Icon name={other} />
    </button>
  );
}
