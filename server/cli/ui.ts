import { connectAdmin } from '../app/admin-client.js';
import type { ClientFlags } from './admin-flags.js';
import { printJson } from './output.js';

/** A browser does not send what follows `#`, so the token reaches no log. */
export async function ui(flags: ClientFlags): Promise<void> {
  const { claims, signInLink } = connectAdmin(flags);
  // A link that would not work is better explained here than in a browser.
  await claims.list();
  if (flags.json) printJson({ url: signInLink });
  else console.log(signInLink);
}
