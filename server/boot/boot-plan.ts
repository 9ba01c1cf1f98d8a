import { unescape as percentDecode } from 'node:querystring';
import { type BootImage, parseBootImage, wordsOf } from '../model/boot-words.js';
import type { Group } from '../model/group.js';
import type { OsImage, OsName } from '../model/os.js';
import type { Profile } from '../model/profile.js';
import { Fault, fault } from '../source/diagnostic.js';
import { BadRequest, type BootRequest, queryOf, STAGE_KEY, type Stage } from './request.js';

/** What a loader must fetch and pass to the kernel, in iPXE's notation. */
export interface BootPlan {
  kernel: BootImage;
  initrds: readonly BootImage[];
  /** Throws a BadRequest. */
  commandLine(request: BootRequest): string;
}

/** What a profile's `os` stands for. */
export interface LiveSystem {
  name: OsName;
  image: OsImage;
  stage: Stage;
}

/** COMMAND_LINE_SIZE on x86 and arm64, less the NUL. The kernel silently drops the rest. */
const MAX_COMMAND_LINE = 2047;
/** What the arguments of an `os` profile must leave for this server's URL and the machine's labels. */
const ROOM_FOR_REQUEST = 300;

// What each request fills in. No argument can hold a control character of its own.
const ORIGIN = '\x01';
const QUERY = '\x02';

const CONFIG_URL = '.config.url=';

const FIRST_BOOT: Record<OsName, string[]> = {
  flatcar: ['flatcar.first_boot=1'],
  'fedora-coreos': ['ignition.firstboot', 'ignition.platform.id=metal'],
  'container-linux': ['coreos.first_boot=yes'],
};

const assetPath = (path: string) => `/assets/${path}`;

/** The path under the assets folder that an image's URL names, if it names one outright. */
export function assetNamedBy(url: string): string | undefined {
  const path = /^\/?assets\/([^?$]+)(?:\?|$)/.exec(url)?.[1];
  return path && percentDecode(path);
}

function systemArgs({ name, image, stage }: LiveSystem, own: readonly string[]): string[] {
  const args = [...FIRST_BOOT[name]];
  const sets = (setting: string) => own.some((arg) => arg.includes(setting));
  if (image.rootfs && !sets('coreos.live.rootfs_url=')) {
    args.unshift(`coreos.live.rootfs_url=${ORIGIN}${assetPath(image.rootfs)}`);
  }
  if (!sets(CONFIG_URL)) {
    args.push(
      `${name === 'container-linux' ? 'coreos' : 'ignition'}.config.url=${ORIGIN}/ignition?${QUERY}${STAGE_KEY}=${stage}`,
    );
  }
  return args;
}

/** Under UEFI the kernel loads only the images that `initrd=` names, and panics without them. */
function withInitrdArgs(args: readonly string[], kernel: BootImage, initrds: readonly BootImage[]): string[] {
  const words = args.flatMap(wordsOf);
  const isInitrd = (word: string) => word.startsWith('initrd=');
  const named = [...kernel.args, ...words].filter(isInitrd).flatMap((word) => word.slice('initrd='.length).split(','));
  // initrd.magic is iPXE's name for all images in one.
  if (named.includes('initrd.magic')) return words;
  // A later image overrides an earlier one, so the names must come in the images' own order.
  let next = words.findLastIndex(isInitrd) + 1;
  for (const { name, args } of initrds.toReversed()) {
    if (words.includes(`initrd=${name}`)) next = words.indexOf(`initrd=${name}`);
    // An image with arguments is a file for iPXE to pack.
    else if (args.length === 0 && !named.includes(name)) words.splice(next, 0, `initrd=${name}`);
  }
  return words;
}

function filledIn(line: string): BootPlan['commandLine'] {
  const pieces = line.split(new RegExp(`([${ORIGIN}${QUERY}])`));
  if (pieces.length === 1) return () => line;
  const wideBytes = Buffer.byteLength(line) - line.length;
  return (request) => {
    const origin = request.origin();
    let filled = '';
    for (const piece of pieces) {
      if (piece === QUERY) filled += request.labels.size > 0 ? `${queryOf(request.labels)}&` : '';
      else filled += piece === ORIGIN ? origin : piece;
    }
    if (filled.length + wideBytes <= MAX_COMMAND_LINE) return filled;
    throw new BadRequest('the labels are too long for a kernel command line');
  };
}

/** Undefined if the profile names no kernel. Throws a Fault. */
export function bootPlan(group: Group, profile: Profile, system: LiveSystem | undefined): BootPlan | undefined {
  const errors = [...profile.scriptErrors, ...group.scriptErrors];
  if (errors.length > 0) throw new Fault(errors);
  const kernel = system ? parseBootImage(assetPath(system.image.kernel)) : profile.kernel;
  if (!kernel) return undefined;
  const args = [...profile.args, ...group.kernelArgs];
  const initrds = [...profile.initrds];
  if (system?.stage === 'install' && args.some((arg) => arg.includes(CONFIG_URL))) {
    const hint = 'Remove that argument: firesteel gives the live system a config that installs it.';
    throw fault(
      profile.locate(['install'], 'key'),
      'a kernel argument names a config, so nothing would be installed',
      hint,
    );
  }
  if (system) {
    args.unshift(...systemArgs(system, args));
    const name = system.name === 'fedora-coreos' ? '--name main ' : '';
    initrds.unshift(parseBootImage(name + assetPath(system.image.initrd)));
  }
  const line = withInitrdArgs(args, kernel, initrds).join(' ');
  const most = MAX_COMMAND_LINE - (system ? ROOM_FOR_REQUEST : 0);
  if (Buffer.byteLength(line) <= most) return { kernel, initrds, commandLine: filledIn(line) };
  const at = group.kernelArgs.length > 0 ? group.locate(['kernel_args']) : profile.locate(['boot', 'args']);
  throw fault(
    at,
    `the kernel arguments come to more than ${most} bytes`,
    'The kernel would drop the rest. Shorten them.',
  );
}
