import type { Request, Response } from 'express';
import type { z } from 'zod';
import { STATUS } from './errors.js';

export const API_ROOT = '/api/v1';

export interface Call<Query, Body> {
  /** The path's one parameter; empty if it has none. */
  subject: string;
  query: Query;
  body: Body;
  request: Request;
  response: Response;
}

/** One operation. The router and the OpenAPI document are both made from these. */
export interface Route<Query = unknown, Body = unknown, Result = unknown> {
  /** OpenAPI's operationId. */
  name: string;
  method: 'get' | 'post' | 'put' | 'patch' | 'delete';
  /** Under the API's root, with a parameter as `{name}`. */
  path: string;
  summary: string;
  query?: z.ZodType<Query>;
  /** Optional request headers, and what each is for. */
  headers?: Record<string, string>;
  body?: z.ZodType<Body>;
  maxBodyBytes?: number;
  /** With none, the answer is 204. */
  result?: z.ZodType<Result>;
  /** Of a success; 200 unless given. */
  status?: number;
  /** For an answer that `handle` writes itself. */
  streams?: { type: string; item: z.ZodType };
  handle(call: Call<Query, Body>): NoInfer<Result> | Promise<NoInfer<Result>>;
}

/** Checks `handle` against the schemas beside it. */
export const route = <Query, Body, Result>(definition: Route<Query, Body, Result>): Route => definition;

export const PATH_PARAMETER = /\{(\w+)\}/;

export const statusOf = ({ status, result, streams }: Route) =>
  status ?? (result || streams ? STATUS.ok : STATUS.noContent);
