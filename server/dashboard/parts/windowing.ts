import { useLayoutEffect, useRef, useState } from 'preact/hooks';

/** Rows drawn beyond each edge, so that a turn of the wheel shows no gap. */
const SPARE_ROWS = 6;

/** Which of `count` rows of one height can be seen in the scrolling element `frame`. Only those are drawn. */
export function useWindowing(count: number, rowHeight: number) {
  const frame = useRef<HTMLDivElement>(null);
  const [top, setTop] = useState(0);
  const [pageRows, setPageRows] = useState(Math.ceil(innerHeight / rowHeight));

  useLayoutEffect(() => {
    const element = frame.current;
    if (!element) return;
    const measure = () => {
      setTop(Math.floor(element.scrollTop / rowHeight));
      setPageRows(Math.ceil(element.clientHeight / rowHeight));
    };
    const sizes = new ResizeObserver(measure);
    sizes.observe(element);
    element.addEventListener('scroll', measure, { passive: true });
    return () => sizes.disconnect();
  }, [rowHeight]);

  const first = Math.max(0, Math.min(top, count - pageRows) - SPARE_ROWS);
  return { frame, pageRows, first, end: Math.min(count, first + pageRows + 2 * SPARE_ROWS) };
}
