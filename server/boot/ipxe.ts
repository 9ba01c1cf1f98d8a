import type { BootPlan } from './boot-plan.js';
import { LEAVE_SETTING } from './local-boot.js';
import { type BootRequest, HEX_LABELS, PLATFORM_KEY, VENDOR_KEY } from './request.js';

const hexLabels = Array.from(HEX_LABELS, ([key, label]) => `${key}=\${${label}:hexraw}`).join('&');
/** `netX` is the NIC that booted, where `net0` is only the first. */
const QUERY = `mac=\${netX/mac:hexhyp}&uuid=\${uuid}&${hexLabels}&arch=\${firesteel-arch}`;
const FACTS = `${VENDOR_KEY}=\${manufacturer:hexraw}&${PLATFORM_KEY}=\${platform}`;
/** Five minutes. */
export const TRIES_BEFORE_LEAVING = 60;

/**
 * Asks for the machine's own script until it gets one that boots, since older iPXE retries nothing by itself.
 * On BIOS `buildarch` is i386 whatever the CPU, so the CPU is asked for its long mode bit.
 *
 * DHCP cannot see a serial number, so a group that selects on one draws strangers here too. They must get to their own
 * disks in the end, and a script cannot tell a 404 from a 503: hence the question to /unmatched.
 */
export const FIRST_SCRIPT = `#!ipxe
set firesteel-arch \${buildarch}
iseq \${buildarch} i386 && cpuid --ext 29 && set firesteel-arch x86_64 ||
:ask
chain --autofree ipxe?${QUERY}&${FACTS} ||
isset \${${LEAVE_SETTING}} && goto leave ||
echo firesteel has nothing to boot for \${netX/mac} yet, and its log says why. Asking again in 5 seconds.
sleep 5
inc firesteel-tries
iseq \${firesteel-tries} ${TRIES_BEFORE_LEAVING} || goto ask
clear firesteel-tries
imgfetch unmatched?${QUERY} || goto ask
echo No group selects this machine, so it goes on to its next boot device.
:leave
exit 1
`;

/** What stands before and after the kernel's arguments, joined once. */
const frames = new WeakMap<BootPlan, readonly [string, string]>();

/** A line that fails ends this script, and the first script asks again. `imgfree` drops what that attempt had loaded. */
function frameOf(plan: BootPlan): readonly [string, string] {
  const frame = [
    ['#!ipxe', 'imgfree', `kernel ${plan.kernel.line}`].join('\n'),
    ['', ...plan.initrds.map(({ line }) => `initrd ${line}`), 'boot', ''].join('\n'),
  ] as const;
  frames.set(plan, frame);
  return frame;
}

export function ipxeScript(plan: BootPlan, request: BootRequest): string {
  const frame = frames.get(plan) ?? frameOf(plan);
  const commandLine = plan.commandLine(request);
  return `${frame[0]}${commandLine && ' '}${commandLine}${frame[1]}`;
}
