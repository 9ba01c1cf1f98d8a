import { createRequire } from 'node:module';
import { z } from 'zod';
import { errorSchema } from './catalog-schemas.js';
import { API_ROOT, PATH_PARAMETER, type Route, route, statusOf } from './route.js';

const JSON_TYPE = 'application/json';

/** OpenAPI 3.1 takes JSON Schema 2020-12 as it is. */
function jsonSchema(schema: z.ZodType, io: 'input' | 'output') {
  const { $schema, ...rest } = z.toJSONSchema(schema, { io });
  return rest;
}

function parametersOf({ path, query, headers = {} }: Route) {
  const text = { type: 'string' };
  const subject = PATH_PARAMETER.exec(path)?.[1];
  const fields = query ? (jsonSchema(query, 'input').properties ?? {}) : {};
  return [
    ...(subject ? [{ name: subject, in: 'path', required: true, schema: text }] : []),
    ...Object.entries(fields).map(([name, schema]) => ({ name, in: 'query', schema })),
    ...Object.entries(headers).map(([name, description]) => ({ name, in: 'header', description, schema: text })),
  ];
}

function operationOf(route: Route) {
  const { name, summary, body, streams } = route;
  const result = streams?.item ?? route.result;
  return {
    operationId: name,
    summary,
    parameters: parametersOf(route),
    requestBody: body && {
      required: true,
      content: { [JSON_TYPE]: { schema: jsonSchema(body, 'input') } },
    },
    responses: {
      [statusOf(route)]: {
        description: 'Done.',
        content: result && { [streams?.type ?? JSON_TYPE]: { schema: jsonSchema(result, 'output') } },
      },
      default: { $ref: '#/components/responses/Error' },
    },
  };
}

function documentOf(routes: readonly Route[]) {
  const paths: Record<string, object> = {};
  for (const route of routes) paths[route.path] = { ...paths[route.path], [route.method]: operationOf(route) };
  const content = { [JSON_TYPE]: { schema: jsonSchema(errorSchema, 'output') } };
  return {
    openapi: '3.1.0',
    info: { title: 'firesteel admin API', version: createRequire(import.meta.url)('../../package.json').version },
    servers: [{ url: API_ROOT }],
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: 'http', scheme: 'bearer' } },
      responses: { Error: { description: 'What is wrong, and the remedy.', content } },
    },
  };
}

/** The routes, and one more that describes them all. */
export function withOpenApi(routes: readonly Route[]): Route[] {
  const all: Route[] = [
    ...routes,
    route({
      name: 'getOpenApi',
      method: 'get',
      path: '/openapi.json',
      summary: 'This document',
      result: z.looseObject({ openapi: z.string() }),
      handle: () => documentOf(all),
    }),
  ];
  return all;
}
