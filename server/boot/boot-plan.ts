import { type BootImage, parseBootImage, wordsOf } from '../model/boot-words.js';
import type { Group } from '../model/group.js';
import type { OsImage, OsName } from '../model/os.js';
import type { Profile } from '../model/profile.js';
import { Fault, fault } from '../source/diagnostic.js';

/** What a loader must fetch and pass to the kernel, in iPXE's notation. */
export interface BootPlan {
  kernel: BootImage;
  initrds: readonly BootImage[];
  commandLine: string;
}

/** What an `os` stands for on one request. */
export interface LiveSystem {
  name: OsName;
  image: OsImage;
  origin: string;
  /** Undefined for a machine with no config, since Ignition would end its boot on the 404. */
  ignitionUrl: string | undefined;
}

/** COMMAND_LINE_SIZE on x86 and arm64, less the NUL. The kernel silently drops the rest. */
export const MAX_COMMAND_LINE = 2047;

const FIRST_BOOT: Record<OsName, string[]> = {
  flatcar: ['flatcar.first_boot=1'],
  'fedora-coreos': ['ignition.firstboot', 'ignition.platform.id=metal'],
  'container-linux': ['coreos.first_boot=yes'],
};

const assetPath = (path: string) => `/assets/${path}`;

function systemArgs({ name, image, origin, ignitionUrl }: LiveSystem, own: readonly string[]): string[] {
  const args = [...FIRST_BOOT[name]];
  const sets = (setting: string) => own.some((arg) => arg.includes(setting));
  if (image.rootfs && !sets('coreos.live.rootfs_url='))
    args.unshift(`coreos.live.rootfs_url=${origin}${assetPath(image.rootfs)}`);
  if (ignitionUrl && !sets('.config.url='))
    args.push(`${name === 'container-linux' ? 'coreos' : 'ignition'}.config.url=${ignitionUrl}`);
  return args;
}

/** Under UEFI the kernel loads only the images that `initrd=` names, and panics without them. */
function withInitrdArgs(args: readonly string[], kernel: BootImage, initrds: readonly BootImage[]): string[] {
  const words = args.flatMap(wordsOf);
  const named = [...kernel.args, ...words].flatMap((word) =>
    word.startsWith('initrd=') ? word.slice(7).split(',') : [],
  );
  // An image with arguments is a file for iPXE to pack, and initrd.magic is iPXE's name for all images in one.
  if (named.includes('initrd.magic')) return words;
  const lacking = initrds.filter(({ name, args }) => args.length === 0 && !named.includes(name));
  // A later image overrides an earlier one, so the names must come in the images' own order.
  let next = words.length;
  for (const image of initrds.toReversed()) {
    const at = words.indexOf(`initrd=${image.name}`);
    if (at >= 0) next = at;
    else if (lacking.includes(image)) {
      next = Math.min(next, words.findLastIndex((word) => word.startsWith('initrd=')) + 1);
      words.splice(next, 0, `initrd=${image.name}`);
    }
  }
  return words;
}

/** Undefined if the profile names no kernel. Throws a Fault. */
export function bootPlan(group: Group, profile: Profile, system: LiveSystem | undefined): BootPlan | undefined {
  if (profile.scriptErrors.length + group.scriptErrors.length > 0) {
    throw new Fault([...profile.scriptErrors, ...group.scriptErrors]);
  }
  const kernel = system ? parseBootImage(assetPath(system.image.kernel)) : profile.kernel;
  if (!kernel) return undefined;
  const own = [...profile.args, ...group.kernelArgs];
  const initrds = [...profile.initrds];
  if (system) {
    initrds.unshift(
      parseBootImage(`${system.name === 'fedora-coreos' ? '--name main ' : ''}${assetPath(system.image.initrd)}`),
    );
  }
  const commandLine = withInitrdArgs(system ? [...systemArgs(system, own), ...own] : own, kernel, initrds).join(' ');
  if (Buffer.byteLength(commandLine) > MAX_COMMAND_LINE) {
    const at = group.kernelArgs.length > 0 ? group.locate(['kernel_args']) : profile.locate(['boot', 'args']);
    throw fault(
      at,
      `the kernel arguments come to more than ${MAX_COMMAND_LINE} bytes`,
      'The kernel would drop the rest. Shorten them.',
    );
  }
  return { kernel, initrds, commandLine };
}
