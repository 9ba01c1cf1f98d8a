import { shellQuoted } from '../source/shell.js';
import { HARDWARE_FUNCTION } from './hardware-function.js';

export const KEY_PATH = '/etc/firesteel/flatcar-key';

export interface InstallerSettings {
  origin: string;
  /** The machine's labels. */
  query: string;
  profile: string;
  disk: string;
  hasConfig: boolean;
  kernelArgs: readonly string[];
  /** Left out for Fedora CoreOS, whose live system holds all that it installs. */
  flatcar?: { channel: string; base: string; release: string; hasOwnKey: boolean } | undefined;
}

const REPORTING = String.raw`say() { printf 'firesteel: %s\n' "$*"; }

# Tries until the server has answered, for an hour at least. Fails if it refused.
tell() {
  what=$1 tries=0
  shift
  while [ $((tries += 1)) -le 720 ]; do
    status=$(curl -sSg -m 30 -o "$work/answer" -w '%{http_code}' --data-urlencode "token=$token" "$@" \
      "$origin/report/$what?$query")
    case $status in 2*) return 0 ;; [34]*) return 1 ;; esac
    sleep 5
  done
  return 1
}

begin() {
  tell begin --data-urlencode "profile=$profile" --data-urlencode "disk=$wanted" \
    --data-urlencode "hardware=$(hardware)" && return
  say "the server does not let this install begin, and nothing was written: $(cat "$work/answer")"
  exit 1
}

fail() {
  say "the install failed: $1"
  tell failed --data-urlencode "reason=$1"
  exit 1
}`;

/**
 * Partition tables, file systems, RAID, LVM, LUKS and ZFS all keep a mark near one end of a disk. Anything there counts,
 * known or not. Erased flash reads as 0xFF.
 */
const DISK_CHECKS = String.raw`is_blank() {
  { head -c 5242880 "$disk" && tail -c 1048576 "$disk"; } >"$work/ends" || fail "$wanted cannot be read"
  [ -s "$work/ends" ] || fail "$wanted has no medium"
  LC_ALL=C tr -d '\000\377' <"$work/ends" >"$work/marks" && [ ! -s "$work/marks" ] &&
    [ -z "$(wipefs "$disk" 2>/dev/null)" ]
}

# The live system may have assembled the old RAID arrays and volumes, which then hold the disk.
let_go() {
  lsblk -nrpo TYPE,NAME "$disk" 2>/dev/null | tac | while read -r kind name; do
    case $kind in lvm | crypt) dmsetup remove "$name" ;; raid*) mdadm --stop "$name" ;; esac
  done
}`;

const words = (list: readonly string[]) => list.map(shellQuoted).join(' ');

function fedoraSteps({ hasConfig, kernelArgs }: InstallerSettings): string {
  const options = [
    'coreos-installer install "$disk" --offline',
    ...(hasConfig ? ['--ignition-file "$work/config.ign"'] : []),
    ...kernelArgs.map((arg) => `--append-karg ${shellQuoted(arg)}`),
  ];
  return `install_system() {\n  ${options.join(' ')}\n}\n\nset_kernel_arguments() { :; }`;
}

/** Flatcar's GRUB reads grub.cfg on the OEM partition, and adds `linux_append` to the command line. */
function flatcarArguments(kernelArgs: readonly string[]): string {
  if (kernelArgs.length === 0) return 'set_kernel_arguments() { :; }';
  const line = `set linux_append="$linux_append ${kernelArgs.join(' ').replace(/[\\"$]/g, '\\$&')}"`;
  return String.raw`set_kernel_arguments() {
  oem=$(lsblk -nrpo NAME "$disk" | xargs blkid -t LABEL=OEM -o device | head -n 1)
  mkdir "$work/oem" || return
  mount "$oem" "$work/oem" || return
  printf '\n%s\n' ${shellQuoted(line)} >>"$work/oem/grub.cfg" && umount "$work/oem"
}`;
}

function flatcarSteps(settings: InstallerSettings, flatcar: NonNullable<InstallerSettings['flatcar']>): string {
  const { channel, base, release, hasOwnKey } = flatcar;
  const options = [
    `flatcar-install -d "$disk" ${words(['-C', channel])} -V "$version" -b "$origin"${shellQuoted(base)}`,
    ...(settings.hasConfig ? ['-i "$work/config.ign"'] : []),
    ...(hasOwnKey ? [`-k ${KEY_PATH}`] : []),
  ];
  return `install_system() {
  version=${shellQuoted(release)}
  if grep -qx 'ID=flatcar' /etc/os-release; then
    case $version in
      # An image that was brought by hand. flatcar-install would look the bare word up.
      current*) version=./$version ;;
      *) version=$(sed -n 's/^VERSION_ID=//p' /etc/os-release | tr -d '"') ;;
    esac
  fi
  ${options.join(' ')}
}

${flatcarArguments(settings.kernelArgs)}`;
}

/** The config comes first, so that no arming is used up while the server holds it back. */
const FETCH_CONFIG = `until status=$(curl -sSg -m 60 -o "$work/config.ign" -w '%{http_code}' "$origin/ignition?$query") &&
  [ "$status" = 200 ]; do
  case $status in [34]*) begin && fail "the server answered $status for the machine's config" ;; esac
  say "waiting for the machine's config"
  sleep 5
done`;

const MAIN = `begin

# A disk may appear late, and its links later still.
for pause in 1 2 3 4; do [ -e "$wanted" ] || sleep "$pause"; done
[ -e "$wanted" ] || fail "there is no disk $wanted"
disk=$(readlink -f "$wanted")

if grep -qx may-wipe "$work/answer"; then
  let_go
else
  is_blank || fail "$wanted is not blank, and was left as it is. To wipe it, run: firesteel machines reinstall"
fi

say "installing to $wanted"
install_system >"$work/log" 2>&1
status=$?
cat "$work/log"
[ "$status" = 0 ] || fail "the install program ended with status $status: $(tail -n 3 "$work/log" | tail -c 230)"
note=
set_kernel_arguments || note='the kernel arguments could not be written to the disk'
sync

say "installed to $wanted. $note"
tell 'done' --data-urlencode "reason=$note" --data-urlencode "hardware=$(hardware)"
systemctl reboot`;

/** The token is made on the machine, so that the public port serves no secret. */
export function installerScript(settings: InstallerSettings): string {
  const { origin, query, profile, disk, hasConfig, flatcar } = settings;
  const values = Object.entries({ origin, query, profile, wanted: disk });
  const header = `#!/bin/sh
# Installs this machine once. It writes to a disk that is blank, or when the server says that it may.
# shellcheck disable=SC1003,SC1112,SC2016 # What is in single quotes is meant as text.
${values.map(([name, value]) => `${name}=${shellQuoted(value)}`).join('\n')}
work=$(mktemp -d) || exit
token=$(head -c 32 /dev/urandom | sha256sum | cut -c 1-64)`;
  const steps = flatcar ? flatcarSteps(settings, flatcar) : fedoraSteps(settings);
  return `${[header, HARDWARE_FUNCTION, REPORTING, DISK_CHECKS, steps, ...(hasConfig ? [FETCH_CONFIG] : []), MAIN].join('\n\n')}\n`;
}
