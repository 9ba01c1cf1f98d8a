import { isMap, RequestText, type Variables } from '../template/template.js';
import { BadRequest, type BootRequest } from './request.js';
import { isInert } from './request-text.js';

/** In double quotes, a shell and systemd both keep a line break as part of the value. */
function operatorsValue(text: string): string {
  return /[\r\n]|\\$|^["']/.test(text) ? `"${text.replace(/["$\\`]/g, '\\$&')}"` : text;
}

/** Variables as `OUTER_INNER=value` lines. As in matchbox, lists and nulls are left out. Throws a BadRequest. */
export function envFile(variables: Variables, request: BootRequest, prefix = ''): string {
  const lines = Object.entries(variables).map(([key, value]) => {
    const name = `${prefix}${key}`.toUpperCase().replace(/[\s=]/g, '_');
    if (isMap(value)) return envFile(value, request, `${name}_`);
    if (!(value instanceof RequestText))
      return typeof value === 'object' ? '' : `${name}=${operatorsValue(String(value))}\n`;
    if (/^[\w.-]*$/.test(key) && isInert(value.text, request)) return `${name}=${value.text}\n`;
    throw new BadRequest('a label holds characters that an env file could read as syntax');
  });
  return lines.join('');
}
