import type { BootPlan } from './boot-plan.js';
import { HEX_LABELS } from './request.js';

const hexLabels = Array.from(HEX_LABELS, ([key, label]) => `${key}=\${${label}:hexraw}`).join('&');

/**
 * Asks for the machine's own script until it gets one that boots, since iPXE retries nothing by itself.
 * `netX` is the NIC that booted, where `net0` is only the first. On BIOS `buildarch` is i386 whatever the CPU, so the
 * CPU is asked for its long mode bit.
 */
export const FIRST_SCRIPT = `#!ipxe
set firesteel-arch \${buildarch}
iseq \${buildarch} i386 && cpuid --ext 29 && set firesteel-arch x86_64 ||
:ask
chain --autofree ipxe?mac=\${netX/mac:hexhyp}&uuid=\${uuid}&${hexLabels}&arch=\${firesteel-arch} ||
echo firesteel has nothing to boot for \${netX/mac} yet, and its log says why. Asking again in 5 seconds.
sleep 5
goto ask
`;

/** A line that fails ends this script, and the first script asks again. `imgfree` drops what that attempt had loaded. */
export function ipxeScript({ kernel, initrds, commandLine }: BootPlan): string {
  const initrdLines = initrds.map(({ line }) => `initrd ${line}\n`).join('');
  return `#!ipxe\nimgfree\nkernel ${kernel.line}${commandLine && ` ${commandLine}`}\n${initrdLines}boot\n`;
}
