import type { Logger } from 'pino';
import type { BootService } from '../boot/boot-service.js';
import type { AssetIndex } from '../boot/references.js';
import type { RendererOptions } from '../boot/renderer.js';
import type { Editor } from '../catalog/editor.js';
import type { InventoryService } from '../inventory/service.js';
import type { Sources } from '../inventory/view.js';

/** What the admin API is a front for. */
export interface AdminServices extends RendererOptions {
  images: AssetIndex;
  editor: Editor;
  boot: BootService;
  inventory: InventoryService & Sources;
  /** The boot port as machines reach it, for the URLs in an explanation. */
  bootOrigin: string;
  log: Logger;
}
