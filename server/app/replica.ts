// A server that is one of several on a shared store.
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import type { BootService } from '../boot/boot-service.js';
import { type Mirror, mirrorCatalog } from '../catalog/mirror.js';
import { openInventory } from '../inventory/inventory.js';
import { error, errorCode, Fault, fault } from '../source/diagnostic.js';
import { lockFolder } from '../store/writer-lock.js';
import type { ServeFlags } from './serve-settings.js';
import { complainTo, type State } from './state.js';
import { MIRROR_FOLDER, statePathOf } from './state-path.js';
import { openSharedStore } from './store-settings.js';

const FOLDER_MODE = 0o700;

export interface Replica extends State {
  mirror: Mirror;
  /** The same service, except that it starts no install while this replica may be out of date. */
  guard(boot: BootService): BootService;
}

async function claimFolder(folder: string): Promise<() => Promise<void>> {
  try {
    await mkdir(folder, { recursive: true, mode: FOLDER_MODE });
    return await lockFolder(folder);
  } catch (thrown) {
    if (!errorCode(thrown)) throw thrown;
    const message = `a replica needs a state folder that it can write (${errorCode(thrown)})`;
    throw fault({ file: folder }, message, 'Choose one on a local disk with --state-path.');
  }
}

/** A machine may have been installed through another replica. Its disk is safe even so, as an installer must ask first. */
function holdingInstalls(boot: BootService, isCurrent: () => boolean): BootService {
  const hint = 'The machine asks again, and goes on once etcd is back.';
  const diagnostics = [error(undefined, 'no install starts while this replica is out of touch with etcd', hint)];
  return {
    ...boot,
    answer(resource, request) {
      const answer = boot.answer(resource, request);
      if (answer.outcome !== 'served' || answer.localBoot || !answer.profile.install) return answer;
      const leadsToInstaller = resource === 'ipxe' || resource === 'grub' || request.stage;
      if (!leadsToInstaller || isCurrent()) return answer;
      return { outcome: 'held', group: answer.group, profile: answer.profile, diagnostics };
    },
  };
}

/** Throws a Fault. */
export async function openReplica(flags: ServeFlags, log: Logger): Promise<Replica> {
  const [folder, onError] = [statePathOf(flags), complainTo(log)];
  const closers: (() => unknown)[] = [await claimFolder(folder)];
  async function close(): Promise<void> {
    for (const closer of closers.toReversed()) await closer();
  }

  let replica: Replica | undefined;
  function onContact(trouble: Error | undefined): void {
    if (!replica) return;
    if (trouble) {
      const hint = trouble instanceof Fault ? trouble.diagnostics[0]?.hint : undefined;
      log.error({ hint }, `cut off, so writes are refused and no install starts: ${trouble.message}`);
    } else {
      log.info('etcd is back, and this replica is up to date');
      replica.inventory.bindSoon();
    }
  }

  try {
    const store = await openSharedStore(flags, onContact);
    closers.push(store.close);
    const mirror = await mirrorCatalog({ store, root: join(folder, MIRROR_FOLDER), onError });
    closers.push(mirror.close);
    const inventory = await openInventory({ store, catalog: mirror.catalog, onError });
    closers.push(inventory.close);
    const guard = (boot: BootService) => holdingInstalls(boot, () => store.isCurrent() && mirror.isCurrent());
    replica = { store, mirror, inventory, guard, close };
    return replica;
  } catch (thrown) {
    await close();
    throw thrown;
  }
}
