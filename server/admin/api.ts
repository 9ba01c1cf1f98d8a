import express, { type Express } from 'express';
import type { Registry } from 'prom-client';
import { catalogRoutes } from './catalog-routes.js';
import { createCatalogStatus } from './catalog-status.js';
import { claimRoutes } from './claim-routes.js';
import { dashboardFiles } from './dashboard-files.js';
import { answerErrors, refuse, STATUS } from './errors.js';
import { eventRoutes } from './event-routes.js';
import { EventStream } from './event-stream.js';
import { requireToken, safeHeaders } from './guards.js';
import { machineRoutes } from './machine-routes.js';
import { withOpenApi } from './openapi.js';
import { API_ROOT } from './route.js';
import { routerOf } from './router.js';
import type { AdminServices } from './services.js';

export interface AdminApi {
  handler: Express;
  /** Ends the event streams, which would never end by themselves. */
  close(): void;
}

export function createAdminApi(services: AdminServices, token: string): AdminApi {
  const status = createCatalogStatus(services);
  const stream = new EventStream();
  const routes = withOpenApi([
    ...machineRoutes(services),
    ...claimRoutes(services),
    ...catalogRoutes(services, status),
    ...eventRoutes(services, stream),
  ]);
  let metrics: Promise<Registry> | undefined;

  // express would hash each answer for an ETag, and no answer of the API is kept.
  const app = express().disable('x-powered-by').disable('etag');
  app.use(safeHeaders);
  app.use(dashboardFiles());
  app.use(requireToken(token));
  app.use(API_ROOT, routerOf(routes));
  app.get('/metrics', async (_request, response) => {
    metrics ??= import('./metrics.js').then(({ createMetrics }) => createMetrics(services, status, stream));
    const registry = await metrics;
    response.type(registry.contentType).end(await registry.metrics());
  });
  app.use(() => {
    throw refuse(STATUS.notFound, 'there is no such route', `${API_ROOT}/openapi.json lists them.`);
  });
  app.use(answerErrors(services.log));
  return { handler: app, close: () => stream.close() };
}
