import { createHash } from 'node:crypto';
import type { Request, Response } from 'express';
import type { Logger } from 'pino';
import type { EntryEditor, Precondition, StoredEntry } from '../catalog/editor.js';
import { MAX_SOURCE_BYTES, type SourceFile } from '../source/source-file.js';
import {
  type CheckResult,
  checkResultSchema,
  type EntryDocument,
  entryDocumentSchema,
  entryTextSchema,
} from './catalog-schemas.js';
import { refuse, STATUS } from './errors.js';
import { type Route, route } from './route.js';

export interface EntryRouteOptions {
  kind: 'Group' | 'Profile';
  entries: EntryEditor;
  check(source: SourceFile): CheckResult;
  log: Logger;
}

const etagOf = (text: string) => `"${createHash('sha256').update(text).digest('base64url')}"`;

export function documentOf({ id, source: { name, text } }: StoredEntry): EntryDocument {
  return { id, file: name, text, etag: etagOf(text) };
}

/** RFC 9110 section 13.1, but a file that exists is never changed without If-Match. */
function preconditionOf(request: Request): Precondition {
  // A proxy that compresses marks the tag as weak, though the text is the same.
  const tags = request
    .get('If-Match')
    ?.split(',')
    .map((tag) => tag.trim().replace(/^W\//, ''));
  const readAgain = 'Read it again, and make your change to that version.';
  return (present) => {
    if (!present) {
      if (!tags) return;
      throw refuse(STATUS.preconditionFailed, 'the file has been removed', 'Leave If-Match out to make it anew.');
    }
    const { name, text } = present.source;
    if (request.get('If-None-Match') === '*')
      throw refuse(STATUS.preconditionFailed, `${name} exists already`, 'Choose another id.');
    if (!tags)
      throw refuse(STATUS.preconditionRequired, `${name} exists already`, 'To change it, send its ETag as If-Match.');
    if (!tags.includes('*') && !tags.includes(etagOf(text)))
      throw refuse(STATUS.preconditionFailed, `${name} has been saved since it was read`, readAgain);
  };
}

function tagged(entry: StoredEntry, response: Response): EntryDocument {
  const document = documentOf(entry);
  response.set('ETag', document.etag);
  return document;
}

/** One group or profile, as text. */
export function entryRoutes({ kind, entries, check, log }: EntryRouteOptions): Route[] {
  const noun = kind.toLowerCase();
  const path = `/${noun}s/{id}`;
  const ifMatch = { 'If-Match': 'The ETag of the version that was read. A file that exists needs it.' };
  const text = { body: entryTextSchema, maxBodyBytes: MAX_SOURCE_BYTES };
  return [
    route({
      name: `get${kind}`,
      method: 'get',
      path,
      summary: `A ${noun}'s file as it is on disk`,
      result: entryDocumentSchema,
      handle: ({ subject, response }) => tagged(entries.get(subject), response),
    }),
    route({
      name: `put${kind}`,
      method: 'put',
      path,
      summary: `Make or replace a ${noun}'s file, if the text parses`,
      headers: { ...ifMatch, 'If-None-Match': '* says that the file is meant to be new.' },
      ...text,
      result: entryDocumentSchema,
      async handle({ subject, body, request, response }) {
        const source = entries.draft(subject, body.text.replace(/^\uFEFF/, ''));
        await entries.put(subject, () => source.text, preconditionOf(request));
        log.info({ file: source.name, address: request.ip }, `${source.name} was saved through the admin API`);
        return tagged({ id: entries.idOf(source.name.slice(`${noun}s/`.length)), source }, response);
      },
    }),
    route({
      name: `delete${kind}`,
      method: 'delete',
      path,
      summary: `Remove a ${noun}'s file`,
      headers: ifMatch,
      async handle({ subject, request }) {
        const file = entries.get(subject).source.name;
        await entries.delete(subject, preconditionOf(request));
        log.info({ file, address: request.ip }, `${file} was removed through the admin API`);
      },
    }),
    route({
      name: `check${kind}`,
      method: 'post',
      path: `${path}/check`,
      summary: `Parse and render a ${noun}'s text without saving it`,
      ...text,
      result: checkResultSchema,
      handle: ({ subject, body }) => check(entries.draft(subject, body.text.replace(/^\uFEFF/, ''))),
    }),
  ];
}
