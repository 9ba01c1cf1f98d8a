import type { ComponentChildren } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { href } from '../route.js';
import { Empty, Title } from './blocks.js';
import { matcher, Search, searchable } from './search.js';
import { type Column, Table } from './table.js';

interface Props<Item> {
  section: string;
  title: string;
  chosen: string | undefined;
  items: readonly Item[];
  columns: readonly Column<Item>[];
  idOf(item: Item): string;
  /** What a search looks through. */
  wordsOf(item: Item): (string | undefined)[];
  action: ComponentChildren;
  empty: ComponentChildren;
  /** The page of what is chosen. */
  children: ComponentChildren;
}

/** A section's searchable list. */
export function Index<Item extends object>({
  section,
  title,
  chosen,
  items,
  columns,
  idOf,
  wordsOf,
  action,
  empty,
  children,
}: Props<Item>) {
  const [search, setSearch] = useState('');
  const shows = useMemo(() => {
    const matches = matcher(search);
    return (item: Item) => !search || matches(searchable(wordsOf(item)));
  }, [search]);
  return (
    <div class={`split ${chosen ? 'open' : ''}`}>
      <section class="index" aria-label={title}>
        <header class="row">
          {!chosen && <Title>{title}</Title>}
          <Search label={`Search ${section}`} placeholder="Search" value={search} onInput={setSearch} />
          {action}
        </header>
        <Table
          label={title}
          items={items}
          shows={shows}
          columns={columns}
          link={(item) => href(section, idOf(item))}
          chosen={chosen && href(section, chosen)}
        >
          {items.length === 0 ? empty : <Empty icon="search" title="Nothing matches" />}
        </Table>
      </section>
      {children}
    </div>
  );
}
