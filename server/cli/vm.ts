import type { Command } from 'commander';
import type { VmFlags } from '../vm/session.js';
import { archFlag, between, flag, invalid, ipAddress, macAddress, repeated, toggle } from './flags.js';

const MIB = 1024 ** 2;
const UNITS = 'kmgt';
const UUID = /^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;
/** Less than the longest wait of Node's timers. */
const MOST_SECONDS = 1_000_000;

/** Whole MiB of `20G`, `1.5GiB` or `512 MB`, in powers of 1024 as QEMU has them. */
function mebibytes(text: string): number | undefined {
  const [, number, unit = ''] = /^(\d+(?:\.\d+)?) ?([kmgt])(?:i?b)?$/.exec(text.toLowerCase()) ?? [];
  const size = Math.floor(Number(number) * 1024 ** (UNITS.indexOf(unit) - 1));
  return Number.isSafeInteger(size * MIB) ? size : undefined;
}

const uuid = (text: string) =>
  UUID.test(text) ? text.toLowerCase() : invalid('a UUID, such as 16e7d8a7-bfa9-428b-9117-363341bb330b');
const memory = (text: string) => mebibytes(text.replace(/\d$/, '$&M')) || invalid('a number of MiB, such as 2048');
const disk = (text: string) => MIB * (mebibytes(text) || invalid('a size with its unit, such as 20G'));
// An empty one, as an unset shell variable gives, would pass without testing anything.
const someText = (text: string) => (text.trim() ? text : invalid('some text'));

export const vmFlags = () => [
  flag('--mac <mac>', 'the machine to boot as', macAddress),
  flag('--uuid <uuid>', 'its UUID (default: the one that its group selects on)', uuid),
  flag('--serial <text>', 'its serial number (default: the one that its group selects on)'),
  flag('--from <address>', 'its IP address, for cidr selectors', ipAddress),
  flag('--profile <name>', 'boot this profile, whatever the groups say', someText),
  toggle('--uefi', 'boot by UEFI in place of BIOS'),
  archFlag("the machine's architecture (default: this host's)"),
  flag('--memory <mib>', 'its memory (default: what its OS needs)', memory),
  flag('--disk <size>', 'give it an empty disk, such as 20G, and let it reboot', disk),
  toggle('--emulate', 'do not try KVM or HVF'),
  flag<string[]>('--expect <text>', 'run headless until the console shows this; may be repeated', (text, previous) =>
    repeated(someText(text), previous),
  ),
  flag('--run <command>', 'run headless, and run this over SSH as core', someText),
  flag('--timeout <seconds>', 'fail after this long (default: 600 when headless)', between(1, MOST_SECONDS)),
  toggle('--show-console', 'print the whole console of a headless run'),
];

export async function vm(flags: VmFlags, command: Command): Promise<void> {
  if ([flags.mac, flags.uuid, flags.serial, flags.profile].every((given) => given === undefined)) {
    command.error('error: name a machine with --mac, or a profile with --profile');
  }
  const [{ runVm }, { createProgress }] = await Promise.all([
    import('../vm/session.js'),
    import('./assets-progress.js'),
  ]);
  const stop = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => stop.abort());
  await runVm(flags, createProgress(process.stderr), stop);
}
