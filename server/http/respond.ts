import type { ServerResponse } from 'node:http';

export const TEXT = 'text/plain; charset=utf-8';

export function send(response: ServerResponse, status: number, type: string, body: string | Buffer): void {
  response.writeHead(status, ['Content-Type', type, 'Content-Length', String(Buffer.byteLength(body))]);
  response.end(body);
}

export function sendText(response: ServerResponse, status: number, text: string): void {
  send(response, status, TEXT, `${text}\n`);
}
