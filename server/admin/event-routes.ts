import type { EventStream } from './event-stream.js';
import { adminEventSchema } from './machine-schemas.js';
import { type Route, route } from './route.js';
import type { AdminServices } from './services.js';

/** A checkout of many files is one event. */
const CATALOG_SETTLE_MS = 50;

export function eventRoutes({ catalog, inventory }: AdminServices, stream: EventStream): Route[] {
  let isSettling = false;
  function changed(): void {
    if (isSettling) return;
    isSettling = true;
    setTimeout(() => {
      isSettling = false;
      stream.send({ type: 'catalog' });
    }, CATALOG_SETTLE_MS).unref();
  }
  for (const folder of catalog.folders) folder.listen({ changed });

  // With no reader, the inventory has nobody to describe its changes to.
  let unsubscribe: (() => void) | undefined;
  return [
    route({
      name: 'streamEvents',
      method: 'get',
      path: '/events',
      summary: 'Changes to machines, claims and the catalog, as server-sent events',
      streams: { type: 'text/event-stream', item: adminEventSchema },
      handle({ response }) {
        stream.attach(response);
        unsubscribe ??= inventory.subscribe((event) => stream.send(event));
        response.on('close', () => {
          if (stream.readers > 0) return;
          unsubscribe?.();
          unsubscribe = undefined;
        });
      },
    }),
  ];
}
