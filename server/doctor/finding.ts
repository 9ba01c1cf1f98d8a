import { type Diagnostic, headline } from '../source/diagnostic.js';

export type Topic = 'interface' | 'privileges' | 'ports' | 'data' | 'state' | 'loaders' | 'assets' | 'lan';

export interface Finding {
  topic: Topic;
  /** A `fault` keeps machines from booting. A `warning` may. */
  status: 'ok' | 'warning' | 'fault';
  message: string;
  hint?: string | undefined;
}

export const ok = (topic: Topic, message: string): Finding => ({ topic, status: 'ok', message });

export function doubt(topic: Topic, message: string, hint: string): Finding {
  return { topic, status: 'warning', message, hint };
}

export function findingOf(topic: Topic, diagnostic: Diagnostic, status?: Finding['status']): Finding {
  return {
    topic,
    status: status ?? (diagnostic.severity === 'error' ? 'fault' : 'warning'),
    message: headline({ ...diagnostic, severity: 'error' }),
    hint: diagnostic.hint,
  };
}
