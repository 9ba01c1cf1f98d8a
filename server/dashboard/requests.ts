import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { CatalogStatus, GroupList, ProfileList } from '../admin/catalog-schemas.js';
import { type ApiError, asApiError, call } from './api.js';
import { useFleet } from './live.js';

export interface Loaded<T> {
  value?: T | undefined;
  error?: ApiError | undefined;
}

/**
 * Loads again whenever `causes` change, and keeps the last value meanwhile. One request runs at a time, so answers
 * come in order and a burst of changes costs one more request.
 */
export function useLoaded<T>(load: () => Promise<T>, causes: readonly unknown[]): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T>>({});
  const queue = useMemo(() => ({ tail: Promise.resolve() }), []);
  useEffect(() => {
    let isWanted = true;
    queue.tail = queue.tail.then(async () => {
      try {
        if (isWanted) setLoaded({ value: await load() });
      } catch (thrown) {
        setLoaded(({ value }) => ({ value, error: asApiError(thrown) }));
      }
    });
    return () => {
      isWanted = false;
    };
  }, causes);
  return loaded;
}

/** Something that the user asked for: it runs once at a time, and its failure is kept to be shown. */
export function useAction() {
  const running = useRef(false);
  const [state, setState] = useState<{ isBusy: boolean; error?: ApiError }>({ isBusy: false });
  const run = async (work: () => Promise<unknown>) => {
    if (running.current) return;
    running.current = true;
    setState({ isBusy: true });
    const error = await work().then(() => undefined, asApiError);
    running.current = false;
    setState({ isBusy: false, error });
  };
  const forget = () => setState(({ isBusy }) => ({ isBusy }));
  return { ...state, run, forget };
}

interface CatalogAnswers {
  catalog: CatalogStatus;
  groups: GroupList;
  profiles: ProfileList;
}

/** Read again whenever the catalog changes. */
export function useCatalog<Name extends keyof CatalogAnswers>(name: Name): Loaded<CatalogAnswers[Name]> {
  return useLoaded(() => call(`/${name}`), [useFleet().catalogVersion]);
}
