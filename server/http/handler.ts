import type { RequestListener } from 'node:http';
import type { AssetLibrary } from '../assets/library.js';
import type { ReportDesk } from '../boot/reports.js';
import { serveAssets } from './assets.js';
import { type BootFilesOptions, bootEndpoints } from './boot-files.js';
import { serveLoaders } from './loaders.js';
import { reportEndpoints } from './reports.js';
import { sendText } from './respond.js';

const ASSETS = '/assets/';
const PAGES = new Map([
  ['/', 'firesteel, serving the matchbox API'],
  ['/healthz', 'ok'],
]);

/** All that the boot port answers, in the order in which it is tried. Express would make a request several times dearer. */
export function createHandler(
  options: BootFilesOptions & { assets: AssetLibrary; takeReport: ReportDesk },
): RequestListener {
  const endpoints = bootEndpoints(options);
  const reports = reportEndpoints(options);
  const assets = serveAssets(options);
  const loaders = serveLoaders(options);

  return (message, response) => {
    const url = message.url ?? '/';
    const mark = url.indexOf('?');
    const written = mark < 0 ? url : url.slice(0, mark);
    // shim doubles the leading slash.
    const path = written.startsWith('//') ? written.replace(/^\/+/, '/') : written;
    const query = mark < 0 ? '' : url.slice(mark + 1);
    try {
      const report = message.method === 'POST' && reports.get(path);
      if (report) return report(message, response, query);
      if (message.method !== 'GET' && message.method !== 'HEAD') {
        response.setHeader('Allow', 'GET, HEAD');
        return sendText(response, 405, 'Only GET and HEAD are served here.');
      }
      const endpoint = endpoints.get(path);
      if (endpoint) endpoint(message, response, query);
      else if (path.startsWith(ASSETS)) assets(message, response, path.slice(ASSETS.length));
      else if (PAGES.has(path)) sendText(response, 200, PAGES.get(path) ?? '');
      else if (!loaders(message, response, path)) sendText(response, 404, 'There is no such page.');
    } catch (err) {
      options.log.error({ err, path }, `a request for ${path} met a bug in firesteel: ${(err as Error).message}`);
      if (response.headersSent) response.destroy();
      else sendText(response, 503, "This cannot be served. The server's log says why.");
    }
  };
}
