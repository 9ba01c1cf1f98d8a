import type { ErrorBody } from '../admin/catalog-schemas.js';
import { keptToken } from './token.js';

const API_ROOT = 'api/v1';

export const STATUS = { unreachable: 0, unauthorized: 401, notFound: 404, preconditionFailed: 412 };

export class ApiError extends Error {
  readonly status: number;
  readonly diagnostics: ErrorBody['diagnostics'];

  constructor(status: number, diagnostics: ErrorBody['diagnostics']) {
    super(diagnostics[0]?.message);
    this.status = status;
    this.diagnostics = diagnostics;
  }
}

const failure = (status: number, message: string, hint?: string) =>
  new ApiError(status, [{ severity: 'error', message, hint }]);

export const asApiError = (thrown: unknown) =>
  thrown instanceof ApiError
    ? thrown
    : failure(STATUS.unreachable, 'the server did not answer', 'Check that it runs, then try again.');

/** `/machines/ID/more`, with the id kept to one segment. */
export const pathOf = (collection: string, id: string, more = '') => `/${collection}/${encodeURIComponent(id)}${more}`;

interface Options {
  method?: 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  body?: object;
  headers?: Record<string, string>;
  signal?: AbortSignal;
}

export async function send(path: string, { body, headers, ...options }: Options = {}): Promise<Response> {
  const token = keptToken() ?? '';
  // `fetch` throws at what cannot be a header, and that would pass for a lost connection.
  if (!/^[!-~]+$/.test(token)) throw failure(STATUS.unauthorized, 'that is not a token');
  const response = await fetch(`${API_ROOT}${path}`, {
    ...options,
    // Also spares one request from waiting for another's lock on the browser's cache.
    cache: 'no-store',
    headers: { ...headers, Authorization: `Bearer ${token}`, ...(body && { 'Content-Type': 'application/json' }) },
    body: body && JSON.stringify(body),
  });
  if (response.ok) return response;
  // A proxy in between may answer with a page of its own.
  const refusal: Partial<ErrorBody> = await response.json().catch(() => ({}));
  if (refusal.diagnostics) throw new ApiError(response.status, refusal.diagnostics);
  throw failure(response.status, `the server answered with status ${response.status}`);
}

export async function call<Result>(path: string, options?: Options): Promise<Result> {
  return (await send(path, options)).json();
}
