import { createContext } from 'preact';
import { useContext, useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';

/** `#/section/id?query`. It is all in the fragment, so the server has one page to serve. */
export interface Route {
  section: string;
  id: string | undefined;
  query: URLSearchParams;
}

type Query = Record<string, string | number | undefined>;

export function href(section: string, id?: string, query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)]]));
  return `#/${section}${id === undefined ? '' : `/${encodeURIComponent(id)}`}${pairs.length ? `?${new URLSearchParams(pairs)}` : ''}`;
}

/** The address of a file's editor, if it has one. */
export function editorFor(file = '', query?: Query): string | undefined {
  const [, section, id] = /^(groups|profiles)\/(.+)\.json$/.exec(file) ?? [];
  return section && href(section, id, query);
}

export function go(address: string): void {
  location.hash = address;
}

export function routeOf(hash: string): Route {
  const [, section = 'machines', id, query] = /^#\/([^/?]+)(?:\/([^?]+))?\/?(?:\?(.*))?$/.exec(hash) ?? [];
  // Unlike decodeURIComponent, this takes a stray % as it is.
  const decoded = id && new URLSearchParams(`id=${id.replace(/[+&]/g, encodeURIComponent)}`).get('id');
  return { section, id: decoded ?? undefined, query: new URLSearchParams(query) };
}

const present = () => ({ hash: location.hash, route: routeOf(location.hash) });

/** Whether the page on show holds text that is not saved. */
export const Unsaved = createContext({ current: false });

export function useUnsaved(isUnsaved: boolean) {
  const unsaved = useContext(Unsaved);
  useLayoutEffect(() => {
    unsaved.current = isUnsaved;
    return () => {
      unsaved.current = false;
    };
  });
  return unsaved;
}

/** The route on show. A move away from unsaved text is `held` until the user has answered. */
export function useRoute() {
  const unsaved = useRef(false);
  const [shown, setShown] = useState(present);
  const [isHeld, setHeld] = useState(false);
  const latest = useRef(shown);

  const follow = () => {
    setHeld(false);
    latest.current = present();
    setShown(latest.current);
  };
  /** Puts the address back, unless the move was followed. */
  const close = () => {
    setHeld(false);
    if (location.hash !== latest.current.hash) history.pushState(null, '', latest.current.hash);
  };

  useEffect(() => {
    const listening = new AbortController();
    const moved = () => {
      const [from, to] = [latest.current.route, routeOf(location.hash)];
      if (unsaved.current && (from.section !== to.section || from.id !== to.id)) setHeld(true);
      else follow();
    };
    addEventListener('hashchange', moved, listening);
    addEventListener('beforeunload', (event) => unsaved.current && event.preventDefault(), listening);
    return () => listening.abort();
  }, []);

  return { route: shown.route, unsaved, held: isHeld ? { follow, close } : undefined };
}
