import express, { type RequestHandler, type Router } from 'express';
import { sendJson } from '../inventory/batches.js';
import { refuse, STATUS, validated } from './errors.js';
import { PATH_PARAMETER, type Route, statusOf } from './route.js';

const MAX_BODY_BYTES = 1024 * 1024;

function handlerOf(route: Route): RequestHandler {
  return async (request, response) => {
    if (route.body && !request.is('json'))
      throw refuse(STATUS.unsupportedType, 'the body is not marked as JSON', 'Send "Content-Type: application/json".');
    response.status(statusOf(route));
    const result = await route.handle({
      subject: String(request.params.subject ?? ''),
      query: route.query && validated(route.query, request.query, 'query'),
      body: route.body && validated(route.body, request.body, 'body'),
      request,
      response,
    });
    if (route.streams) return;
    if (route.result && result) await sendJson(response, result);
    else response.end();
  };
}

export function routerOf(routes: readonly Route[]): Router {
  const router = express.Router();
  const patternOf = (path: string) => path.replace(PATH_PARAMETER, ':subject');
  for (const route of routes) {
    const parsers = route.body ? [express.json({ limit: route.maxBodyBytes ?? MAX_BODY_BYTES, inflate: false })] : [];
    router[route.method](patternOf(route.path), ...parsers, handlerOf(route));
  }
  for (const path of new Set(routes.map(({ path }) => path))) {
    const allowed = routes.flatMap((route) => (route.path === path ? route.method.toUpperCase() : [])).join(', ');
    router.all(patternOf(path), ({ method }, response) => {
      response.set('Allow', allowed);
      throw refuse(STATUS.methodNotAllowed, `this path does not take ${method}`, `It takes ${allowed}.`);
    });
  }
  return router;
}
