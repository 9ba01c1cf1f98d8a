import type { ComponentChildren, TargetedKeyboardEvent } from 'preact';
import { useId, useLayoutEffect, useMemo, useState } from 'preact/hooks';
import { go } from '../route.js';
import { Icon } from './icon.js';
import { useWindowing } from './windowing.js';

const ROW_HEIGHT = 52;
const HEAD_HEIGHT = 36;
const DIGITS = 12;

export interface Column<Item> {
  title: string;
  /** Classes for its width, and for the least room in which it shows. */
  layout?: string;
  order(item: Item): string | number;
  cell(item: Item): ComponentChildren;
}

/** Sorts node2 before node10 by plain comparison, which is many times quicker than a collator. */
export const naturally = (text: string) => text.toLowerCase().replace(/\d+/g, (run) => run.padStart(DIGITS, '0'));

interface Props<Item extends object> {
  label: string;
  /** An item that changes must be a new object. */
  items: readonly Item[];
  /** The same function for as long as it means the same. */
  shows(item: Item): boolean;
  columns: readonly Column<Item>[];
  /** The address that a row opens. It also tells rows apart. */
  link(item: Item): string;
  chosen: string | undefined;
  /** Shown in place of no rows. */
  children: ComponentChildren;
}

/** Each item's key is worked out once. */
function sorterFor<Item extends object>({ order }: Column<Item>, sign: number) {
  const keys = new WeakMap<Item, string | number>();
  return (items: readonly Item[]) =>
    items
      .map((item) => {
        const key = keys.get(item) ?? order(item);
        keys.set(item, key);
        return { item, key };
      })
      .sort((a, b) => (a.key < b.key ? -sign : a.key > b.key ? sign : 0))
      .map(({ item }) => item);
}

/** Any number of rows, as one stop for Tab: the arrow keys move among them, and Enter opens one. */
export function Table<Item extends object>({ label, items, shows, columns, link, chosen, children }: Props<Item>) {
  const id = useId();
  const [sort, setSort] = useState({ column: columns[0], sign: 1 });
  const sorter = useMemo(() => sort.column && sorterFor(sort.column, sort.sign), [sort]);
  const sorted = useMemo(() => sorter?.(items) ?? items, [sorter, items]);
  const rows = useMemo(() => sorted.filter(shows), [sorted, shows]);
  const { frame, pageRows, first, end } = useWindowing(rows.length, ROW_HEIGHT);
  // Kept by address, so that it stays with its row while others come and go.
  const [cursor, setCursor] = useState(chosen);
  const active = useMemo(() => Math.max(0, cursor ? rows.findIndex((row) => link(row) === cursor) : 0), [rows, cursor]);

  useLayoutEffect(() => {
    frame.current?.scrollTo(0, 0);
  }, [shows, sort]);

  const onKeyDown = (event: TargetedKeyboardEvent<HTMLTableElement>) => {
    if (event.target !== event.currentTarget || !frame.current) return;
    const leap = Math.max(1, pageRows - 2);
    const moves = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: leap,
      PageUp: -leap,
      Home: -Infinity,
      End: Infinity,
      Enter: 0,
    };
    const move = new Map(Object.entries(moves)).get(event.key);
    const index = Math.max(0, Math.min(rows.length - 1, active + (move ?? 0)));
    const row = rows[index];
    if (move === undefined || !row) return;
    event.preventDefault();
    setCursor(link(row));
    if (event.key === 'Enter') go(link(row));
    const { scrollTop, clientHeight } = frame.current;
    const lowest = HEAD_HEIGHT + (index + 1) * ROW_HEIGHT - clientHeight;
    frame.current.scrollTop = Math.min(index * ROW_HEIGHT, Math.max(scrollTop, lowest));
  };

  const heads = columns.map((column) => {
    const direction = column === sort.column ? (sort.sign > 0 ? 'ascending' : 'descending') : undefined;
    return (
      <th scope="col" class={column.layout} aria-sort={direction}>
        <button type="button" onClick={() => setSort({ column, sign: direction === 'ascending' ? -1 : 1 })}>
          {column.title}
          {direction && <Icon name={direction} />}
        </button>
      </th>
    );
  });

  const drawn = rows.slice(first, end).map((row, offset) => {
    const [index, address] = [first + offset, link(row)];
    const open = ({ ctrlKey, metaKey }: MouseEvent) => {
      setCursor(address);
      if (!ctrlKey && !metaKey && getSelection()?.isCollapsed) go(address);
    };
    return (
      <tr
        key={address}
        id={`${id}-${index}`}
        aria-rowindex={index + 2}
        aria-selected={address === chosen}
        class={`${address === chosen ? 'chosen' : ''} ${index === active ? 'active' : ''}`}
        style={{ top: `${index * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` }}
        onClick={open}
      >
        {columns.map(({ layout, cell }) => (
          <td class={layout}>{cell(row)}</td>
        ))}
      </tr>
    );
  });

  return (
    <div class="card table-frame" ref={frame} tabIndex={-1}>
      {rows.length === 0 ? (
        children
      ) : (
        <table
          class="table"
          // biome-ignore lint/a11y/noNoninteractiveElementToInteractiveRole: ARIA in HTML allows a table to be a grid.
          role="grid"
          tabIndex={0}
          aria-label={label}
          aria-rowcount={rows.length + 1}
          aria-activedescendant={active >= first && active < end ? `${id}-${active}` : undefined}
          onKeyDown={onKeyDown}
        >
          <thead>
            <tr aria-rowindex={1} style={{ height: `${HEAD_HEIGHT}px` }}>
              {heads}
            </tr>
          </thead>
          <tbody style={{ height: `${rows.length * ROW_HEIGHT}px` }}>{drawn}</tbody>
        </table>
      )}
    </div>
  );
}
