/** Past these, what comes is dropped, and a real client asks again. */
const MOST_WAITING = { ofClient: 64, ofSource: 8192, inAll: 32_768 };
/** Node reads 32 datagrams of a socket in each turn. To handle fewer lets it read a flood faster than it answers. */
const CLIENTS_OF_SOURCE_PER_TURN = 16;

/**
 * Hands items to `handle` so that a flood delays only its own sender. Sources take turns, and so do the clients of one
 * source, such as a relay or 0.0.0.0. Each client's items stay in order, and no rate is imposed while there is time.
 */
export function createFairQueue<T>(handle: (item: T) => void) {
  const sources = new Map<string, { waiting: number; clients: Map<string, T[]> }>();
  let waiting = 0;
  let next: NodeJS.Immediate | undefined;

  function turn(): void {
    const due: T[] = [];
    for (const [name, source] of sources) {
      let left = Math.min(source.clients.size, CLIENTS_OF_SOURCE_PER_TURN);
      source.waiting -= left;
      for (const [client, items] of source.clients) {
        if (left-- === 0) break;
        due.push(...items.splice(0, 1));
        source.clients.delete(client);
        if (items.length > 0) source.clients.set(client, items);
      }
      if (source.waiting === 0) sources.delete(name);
    }
    waiting -= due.length;
    next = waiting > 0 ? setImmediate(turn) : undefined;
    for (const item of due) handle(item);
  }

  return {
    add(sourceName: string, client: string, item: T): void {
      const source = sources.get(sourceName) ?? { waiting: 0, clients: new Map<string, T[]>() };
      const items = source.clients.get(client) ?? [];
      const { ofClient, ofSource, inAll } = MOST_WAITING;
      if (items.length >= ofClient || source.waiting >= ofSource || waiting >= inAll) return;
      items.push(item);
      source.clients.set(client, items);
      sources.set(sourceName, source);
      source.waiting++;
      waiting++;
      next ??= setImmediate(turn);
    },
    /** Drops what is waiting. */
    clear(): void {
      clearImmediate(next);
      sources.clear();
      [waiting, next] = [0, undefined];
    },
  };
}
