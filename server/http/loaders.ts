// What UEFI HTTP boot asks for: the loaders that TFTP has at its root, and then GRUB's first config.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Logger } from 'pino';
import type { AssetLibrary } from '../assets/library.js';
import { isKnownLoader } from '../assets/loaders.js';
import { firstGrubConfig, isFirstGrubConfig } from '../boot/grub-first-config.js';
import { createGrubWatch } from '../boot/grub-watch.js';
import { serveAssets } from './assets.js';
import { plainAddress } from './boot-request.js';
import { send, TEXT } from './respond.js';

const LOADER_PATH = /^\/[^/]+\.(?:efi|k*pxe)$/i;
const LOST_GRUB = "Debian 12's signed GRUB has no HTTP. Choose PXE over IPv4 in the machine's boot order.";

export interface LoadersOptions {
  assets: AssetLibrary;
  macOf(address: string): string | undefined;
  log: Logger;
}

/** Gives a function that answers a request if its path is one of these, and says whether it was. */
export function serveLoaders(options: LoadersOptions) {
  const { assets, macOf, log } = options;
  const grubWatch = createGrubWatch({ ...options, hint: LOST_GRUB });
  const sendLoader = serveAssets({
    ...options,
    shelf: {
      prefix: '/',
      step: 'loader',
      open: (name) => assets.openLoader(name),
      // shim looks for lists of revoked and extra certificates beside itself.
      isOptional: (name) => !isKnownLoader(name),
      onSent: grubWatch.sent,
    },
  });

  return (message: IncomingMessage, response: ServerResponse, path: string): boolean => {
    if (LOADER_PATH.test(path)) {
      sendLoader(message, response, path.slice(1));
      return true;
    }
    if (!isFirstGrubConfig(path)) return false;
    const address = plainAddress(message.socket.remoteAddress);
    grubWatch.heardFrom(address);
    send(response, 200, TEXT, firstGrubConfig(plainAddress(message.socket.localAddress)));
    log.info({ step: 'first-script', mac: macOf(address), address }, "sent GRUB's first config");
    return true;
  };
}
