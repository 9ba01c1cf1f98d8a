import { claimSchema, newClaimSchema } from '../inventory/schemas.js';
import { STATUS } from './errors.js';
import { claimListSchema } from './machine-schemas.js';
import { type Route, route } from './route.js';
import type { AdminServices } from './services.js';

export function claimRoutes({ inventory: { claims } }: AdminServices): Route[] {
  return [
    route({
      name: 'listClaims',
      method: 'get',
      path: '/claims',
      summary: 'The claims, oldest first',
      result: claimListSchema,
      handle: () => ({ claims: claims.list() }),
    }),
    route({
      name: 'createClaim',
      method: 'post',
      path: '/claims',
      summary: 'Claim one available machine, now or when one appears',
      body: newClaimSchema,
      status: STATUS.created,
      result: claimSchema,
      handle: ({ body }) => claims.create(body),
    }),
    route({
      name: 'getClaim',
      method: 'get',
      path: '/claims/{name}',
      summary: 'A claim',
      result: claimSchema,
      handle: ({ subject }) => claims.get(subject),
    }),
    route({
      name: 'releaseClaim',
      method: 'delete',
      path: '/claims/{name}',
      summary: 'End a claim, and return its machine to the pool',
      handle: ({ subject }) => claims.release(subject),
    }),
  ];
}
