import type { BootImage } from '../model/boot-words.js';
import type { Profile } from '../model/profile.js';
import { fault } from '../source/diagnostic.js';
import type { BootPlan } from './boot-plan.js';
import { type BootRequest, queryValue } from './request.js';

/** What GRUB calls the things that iPXE's variables hold. */
const GRUB_VARIABLES = new Map([
  ['mac', 'net_default_mac'],
  ['ip', 'net_default_ip'],
  ['next-server', 'net_default_server'],
  ['buildarch', 'grub_cpu'],
]);
/** GRUB cannot tell these, so they are what the request said, and else empty, as an unset variable is in iPXE. */
const LABELS = ['uuid', 'hostname', 'domain', 'serial'];

const IPXE_VARIABLE = /(\$\{[^${}]*\})/;

const quoted = (text: string) => text.replace(/[\\"$]/g, '\\$&');

/** Writes what stands for an iPXE variable such as `${net0/mac:hexhyp}`, inside double quotes. */
function translated(variable: string, { labels }: BootRequest, profile: Profile): string {
  const [name = '', format] = variable.slice(2, -1).replace(/^.*\//, '').split(':');
  const sent = labels.get(name === 'buildarch' ? 'arch' : name);
  if (name === 'mac' && sent) return sent.replaceAll(':', format === 'hexhyp' ? '-' : format === 'hexraw' ? '' : ':');
  const own = GRUB_VARIABLES.get(name);
  if (own && (sent === undefined || name !== 'buildarch')) return `\${${own}}`;
  if (own || LABELS.includes(name))
    return format === 'hexraw' ? Buffer.from(sent ?? '').toString('hex') : queryValue(sent ?? '');
  const hint = `Write the value itself, or use one of ${[...GRUB_VARIABLES.keys(), ...LABELS].join(', ')}.`;
  throw fault(profile.locate(['boot']), `GRUB has nothing like iPXE's ${variable}`, hint);
}

/** GRUB names a server as a device: `(http,host)/path`. */
function grubPath({ url }: BootImage, origin: string, profile: Profile): string {
  // Users of matchbox's /grub write GRUB's own notation, since matchbox passes a path on as it is.
  if (url.startsWith('(')) return url;
  const absolute = url.includes('://') ? url : `${origin}/${url.replace(/^\/+/, '')}`;
  const [, scheme = '', host, path] = /^(\w+):\/\/([^/]*)(.*)$/.exec(absolute) ?? [];
  if (scheme === 'http' || scheme === 'tftp') return `(${scheme},${host})${path}`;
  throw fault(profile.locate(['boot']), `GRUB cannot fetch ${url} over ${scheme}`, 'Serve it over plain HTTP.');
}

/**
 * The arguments as the kernel reads them, less their quotes: GRUB would escape those, and it quotes an argument that
 * holds a space by itself. `initrd=` names an image in iPXE's memory, and GRUB passes its images another way.
 */
function kernelArguments(commandLine: string): string[] {
  const words = commandLine.match(/(?:[^ "]|"[^"]*"?)+/g) ?? [];
  return words.filter((word) => !word.startsWith('initrd=')).map((word) => word.replaceAll('"', ''));
}

/** A GRUB config that boots the plan. Throws a Fault. */
export function grubConfig(plan: BootPlan, request: BootRequest, profile: Profile): string {
  const word = (text: string) =>
    `"${text
      .split(IPXE_VARIABLE)
      .map((piece, index) => (index % 2 ? translated(piece, request, profile) : quoted(piece)))
      .join('')}"`;
  const path = (image: BootImage) => word(grubPath(image, request.origin(), profile));
  const args = kernelArguments([...plan.kernel.args, plan.commandLine(request)].join(' '));
  // GRUB goes on after a line that fails, and a kernel without its initrd would panic.
  const initrd =
    plan.initrds.length > 0 ? `initrd ${plan.initrds.map(path).join(' ')}\n  if [ "$?" = 0 ]; then boot; fi` : 'boot';
  return `while true; do
  linux ${[path(plan.kernel), ...args.map(word)].join(' ')}
  ${initrd}
  echo "The kernel or its initrd could not be loaded. Trying again in 5 seconds."
  sleep 5
done
`;
}
