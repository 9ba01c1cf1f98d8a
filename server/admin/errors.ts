import type { ErrorRequestHandler } from 'express';
import type { Logger } from 'pino';
import type { z } from 'zod';
import { BadRequest } from '../boot/request.js';
import { Refusal, type RefusalReason } from '../catalog/editor-files.js';
import { InventoryError } from '../inventory/errors.js';
import { error, Fault, isError } from '../source/diagnostic.js';
import type { ErrorBody } from './catalog-schemas.js';

export const STATUS = {
  ok: 200,
  created: 201,
  noContent: 204,
  badRequest: 400,
  unauthorized: 401,
  notFound: 404,
  methodNotAllowed: 405,
  conflict: 409,
  preconditionFailed: 412,
  tooLarge: 413,
  unsupportedType: 415,
  preconditionRequired: 428,
  internal: 500,
  unavailable: 503,
  full: 507,
};

const MOST_DIAGNOSTICS = 100;

type Problem = ErrorBody['diagnostics'][number];

/** A Fault that knows its HTTP status. */
export class ApiFault extends Fault {
  readonly status: number;

  constructor(status: number, diagnostics: Problem | readonly Problem[]) {
    super(diagnostics);
    this.status = status;
  }
}

export const refuse = (status: number, message: string, hint?: string) =>
  new ApiFault(status, error(undefined, message, hint));

/** Throws an ApiFault. */
export function validated<T>(schema: z.ZodType<T>, value: unknown, part: 'body' | 'query'): T {
  const { data, error: flaw } = schema.safeParse(value);
  if (!flaw) return data;
  const hint = '/api/v1/openapi.json describes each request.';
  const problemOf = (issue: z.core.$ZodIssue): Problem => {
    const { message } = (issue.code === 'invalid_key' && issue.issues[0]) || issue;
    const [field, step] = issue.path;
    const index = field === 'machines' && typeof step === 'number' ? step : undefined;
    // A query's lists are repeated keys, whose places mean nothing.
    const path = part === 'query' ? issue.path.slice(0, 1) : issue.path;
    return { ...error(undefined, `${path.join('.') || `the ${part}`}: ${message}`, hint), index };
  };
  throw new ApiFault(STATUS.badRequest, flaw.issues.slice(0, MOST_DIAGNOSTICS).map(problemOf));
}

const REFUSALS: Record<RefusalReason | InventoryError['reason'], number> = {
  invalid: STATUS.badRequest,
  absent: STATUS.notFound,
  blocked: STATUS.conflict,
  conflict: STATUS.conflict,
  full: STATUS.full,
};

/** Undefined for what is no fault of the client's or the operator's. */
function asApiFault(thrown: unknown): ApiFault | undefined {
  if (thrown instanceof ApiFault) return thrown;
  if (thrown instanceof Refusal) return new ApiFault(REFUSALS[thrown.reason], thrown.diagnostics);
  if (thrown instanceof InventoryError) {
    const problems = thrown.problems.map((problem): Problem => ({ severity: 'error', ...problem }));
    return new ApiFault(REFUSALS[thrown.reason], problems);
  }
  if (thrown instanceof Fault)
    return new ApiFault(thrown instanceof BadRequest ? STATUS.badRequest : STATUS.unavailable, thrown.diagnostics);
  // These are express's own. Its parser's message quotes the body, so that one is not passed on.
  const { status = STATUS.internal, type, limit, message } = thrown as Error & Record<string, never>;
  if (type === 'entity.parse.failed') return refuse(status, 'the body is not a JSON object', 'Check its quoting.');
  if (type === 'entity.too.large') return refuse(status, `the body is over ${limit} bytes long`, 'Send less at once.');
  return status < STATUS.internal ? refuse(status, message, 'Correct the request.') : undefined;
}

export function answerErrors(log: Logger): ErrorRequestHandler {
  return (thrown, request, response, _next) => {
    const known = asApiFault(thrown);
    if (!known) log.error({ err: thrown }, `the admin API failed at ${request.method} ${request.route?.path}`);
    if (response.headersSent) return void response.destroy();
    const { status, diagnostics } = known ?? refuse(STATUS.internal, 'the server failed', 'Its log has the cause.');
    const { message = '', hint } = diagnostics.find(isError) ?? diagnostics[0] ?? {};
    const body: ErrorBody = { message, hint, diagnostics: diagnostics.slice(0, MOST_DIAGNOSTICS) };
    response.status(status).json(body);
  };
}
