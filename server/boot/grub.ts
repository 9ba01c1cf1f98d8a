import { unescape as percentDecode } from 'node:querystring';
import { type BootImage, kernelWords } from '../model/boot-words.js';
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
/** No variable of GRUB's holds these, so they are what the request said, and else empty, as an unset one is in iPXE. */
const LABELS = ['uuid', 'hostname', 'domain', 'serial'];

/** Profiles that were written for matchbox's /grub use GRUB's own variables, with or without braces. */
const VARIABLE = /(\$\{[^${}]*\}|\$(?:net|grub)_\w+)/;
const GRUB_OWN = /^\$\{?((?:net|grub)_\w+)\}?$/;

/** Fedora's signed GRUB has `test` and lacks `true`. */
export const FOR_EVER = 'while [ 1 = 1 ]; do';

const quoted = (text: string) => text.replace(/[\\"$]/g, '\\$&');

/** Writes what stands for an iPXE variable such as `${net0/mac:hexhyp}`, inside double quotes. */
function translated(variable: string, { labels }: BootRequest, profile: Profile): string {
  if (GRUB_OWN.test(variable)) return variable.replace(GRUB_OWN, (_, name) => `\${${name}}`);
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
function grubPath({ url }: BootImage, request: BootRequest, profile: Profile): string {
  // Users of matchbox's /grub write GRUB's own notation, since matchbox passes a path on as it is.
  if (url.startsWith('(')) return url;
  const origin = request.origin();
  const absolute = /^\w+:\/\//.test(url) ? url : `${origin}/${url.replace(/^\/+/, '')}`;
  const [, written = '', host, path = ''] = /^(\w+):\/\/([^/]*)(.*)$/s.exec(absolute) ?? [];
  const scheme = written.toLowerCase();
  const overTftp = (server = '') => `(tftp,${server})${percentDecode(path.replace(/[?#].*/s, ''))}`;
  if (request.tftpServer && absolute.startsWith(`${origin}/`)) return overTftp(request.tftpServer);
  if (scheme === 'tftp') return overTftp(host);
  if (scheme === 'http') return `(http,${host})${path}`;
  const hint = 'Put the file under assets/, and name it as /assets/….';
  throw fault(profile.locate(['boot']), `GRUB cannot fetch ${url} over ${scheme}`, hint);
}

/** iPXE packs an image that is followed by a path into the initramfs. Linux refuses what GRUB 2.06's `newc:` packs. */
function refusePacking({ initrds }: BootPlan, profile: Profile): void {
  const packed = initrds.find(({ args }) => args.length > 0);
  if (!packed) return;
  const hint = 'Pack the file into an initrd of its own, with cpio.';
  throw fault(profile.locate(['boot', 'initrd']), `GRUB cannot pack "${packed.line}" as iPXE does`, hint);
}

/**
 * The arguments as the kernel reads them, less their quotes: GRUB would escape those, and it quotes an argument that
 * holds a space by itself. `initrd=` names an image in iPXE's memory, and GRUB passes its images another way.
 */
function kernelArguments(commandLine: string, profile: Profile): string[] {
  const words = kernelWords(commandLine);
  const mangled = words.find((word) => /['\\]/.test(word));
  if (mangled) {
    const message = `GRUB would give the kernel ${mangled} with a backslash before each ' and \\`;
    throw fault(
      profile.locate(['boot', 'args']),
      message,
      'Leave them out. Put double quotes around a value with spaces.',
    );
  }
  return words.map((word) => word.replaceAll('"', '')).filter((word) => word !== '' && !word.startsWith('initrd='));
}

const indented = (lines: string) => lines.replace(/(?<=^|\n)/g, '  ');

function retried(lines: string, complaint: string): string {
  return `${FOR_EVER}\n${indented(`${lines}\necho "${complaint} Trying again in 5 seconds."\nsleep 5`)}\ndone`;
}

/** A GRUB config that boots the plan. Throws a Fault. */
export function grubConfig(plan: BootPlan, request: BootRequest, profile: Profile): string {
  refusePacking(plan, profile);
  const word = (text: string) =>
    `"${text
      .split(VARIABLE)
      .map((piece, index) => (index % 2 ? translated(piece, request, profile) : quoted(piece)))
      .join('')}"`;
  const args = kernelArguments([...plan.kernel.args, plan.commandLine(request)].join(' '), profile);
  const linux = [grubPath(plan.kernel, request, profile), ...args].map(word);
  const initrds = plan.initrds.map((image) => word(grubPath(image, request, profile)));
  // GRUB goes on after a line that fails, and a kernel without its initrd would panic.
  const boot = initrds.length > 0 ? `initrd ${initrds.join(' ')}\nif [ "$?" = 0 ]; then boot; fi` : 'boot';
  // Once a kernel is loaded it stays: GRUB 2.06 would start a second one without its arguments.
  const attempt = `linux ${linux.join(' ')}
if [ "$?" = 0 ]; then
${indented(retried(boot, 'The initrd could not be loaded, or the kernel did not start.'))}
fi`;
  // The first config asks again by itself, and so sees a profile that has been mended.
  return `${request.tftpServer ? attempt : retried(attempt, 'The kernel could not be loaded.')}\n`;
}
