import type { ComponentChildren } from 'preact';
import { href } from '../route.js';
import { Title } from './blocks.js';
import { Icon } from './icon.js';

interface Props {
  section: string;
  title: string;
  badge?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

/** What was chosen from a list. */
export function Detail({ section, title, badge, actions, children }: Props) {
  return (
    <article class="page detail" aria-label={title}>
      <header class="heading">
        <a class="button bare" href={href(section)} aria-label={`Back to ${section}`} title={`Back to ${section}`}>
          <Icon name="back" />
        </a>
        <Title>{title}</Title>
        {badge}
        <div class="row push">{actions}</div>
      </header>
      {children}
    </article>
  );
}
