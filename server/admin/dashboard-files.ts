import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { extname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { RequestHandler } from 'express';

const FOLDER = fileURLToPath(new URL('../dashboard', import.meta.url));
const LIBRARIES = ['preact', 'preact/hooks', 'preact/jsx-runtime'];

// Addresses are relative, so that a reverse proxy can put the dashboard under a path.
const libraryPath = (name: string) => `libraries/${name}.js`;
const IMPORT_MAP = JSON.stringify({
  imports: Object.fromEntries(LIBRARIES.map((name) => [name, `./${libraryPath(name)}`])),
});

const digestOf = (text: string) => createHash('sha256').update(text).digest('base64');

const HEADERS = {
  'Content-Security-Policy': [
    "default-src 'none'",
    `script-src 'self' 'sha256-${digestOf(IMPORT_MAP)}'`,
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join('; '),
  'Cache-Control': 'no-cache',
  'Referrer-Policy': 'no-referrer',
  'X-Content-Type-Options': 'nosniff',
};

/** Each module is named up front, which spares the browser a round trip for each level of imports. */
function page(paths: readonly string[]): string {
  const links = (rel: string, extension: string) =>
    paths.filter((path) => extname(path) === extension).map((path) => `<link rel="${rel}" href="${path}">`);
  return [
    '<!doctype html>',
    '<html lang="en">',
    '<meta charset="utf-8">',
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    '<meta name="color-scheme" content="light dark">',
    '<title>firesteel</title>',
    '<link rel="icon" href="dashboard/static/icon.svg">',
    ...links('stylesheet', '.css'),
    `<script type="importmap">${IMPORT_MAP}</script>`,
    ...links('modulepreload', '.js'),
    '<script type="module" src="dashboard/main.js"></script>',
    '<noscript>The dashboard needs JavaScript.</noscript>',
  ].join('\n');
}

/** By path, without the first slash. */
function readFiles(): Map<string, string> {
  const { resolve } = createRequire(import.meta.url);
  const files = new Map(LIBRARIES.map((name) => [libraryPath(name), readFileSync(resolve(name), 'utf8')]));
  for (const name of readdirSync(FOLDER, { recursive: true, encoding: 'utf8' }).filter(extname).sort()) {
    files.set(`dashboard/${name}`, readFileSync(join(FOLDER, name), 'utf8'));
  }
  return files.set('', page([...files.keys()]));
}

/** Serves the dashboard's page, scripts and styles. They hold no data, so they need no token. */
export function dashboardFiles(): RequestHandler {
  let files: Map<string, string> | undefined;
  return (request, response, next) => {
    if (request.method !== 'GET' && request.method !== 'HEAD') return next();
    files ??= readFiles();
    const text = files.get(request.path.slice(1));
    if (text === undefined) return next();
    response
      .set({ ...HEADERS, ETag: `"${digestOf(text)}"` })
      .type(extname(request.path) || 'html')
      .send(text);
  };
}
