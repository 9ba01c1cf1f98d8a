/** Defines `hardware`, which prints one fact a line, with tabs between its fields. */
export const HARDWARE_FUNCTION = String.raw`fact() { (IFS=$(printf '\t') && printf '%s\n' "$*"); }
text_of() { cat "$@" 2>/dev/null | head -n 1 | tr -d '\t'; }

link_to() {
  for link in /dev/disk/by-id/*; do
    [ "$(readlink -f "$link")" != "/dev/$1" ] || { echo "$link" && return; }
  done
}

is_virtual() {
  if command -v systemd-detect-virt >/dev/null; then
    systemd-detect-virt --quiet --vm
  else
    grep -qw hypervisor /proc/cpuinfo
  fi
}

hardware() {
  fact cpus "$(grep -c '^processor' /proc/cpuinfo)" "$(sed -n 's/^model name[^:]*: //p' /proc/cpuinfo | head -n 1)"
  fact memory "$(sed -n 's/^MemTotal: *\([0-9]*\).*/\1/p' /proc/meminfo)"
  if is_virtual; then fact virtual yes; else fact virtual no; fi
  if [ -d /sys/firmware/efi ]; then fact firmware uefi; else fact firmware bios; fi
  fact system "$(text_of /sys/class/dmi/id/sys_vendor)" "$(text_of /sys/class/dmi/id/product_name)"
  for node in /sys/block/*; do
    [ -e "$node/device" ] || continue
    case $(text_of "$node/removable")$(text_of "$node/hidden") in *1*) continue ;; esac
    name=$(basename "$node")
    fact disk "$name" "$(text_of "$node/size")" "$(text_of "$node/queue/rotational")" \
      "$(text_of "$node/device/model")" "$(link_to "$name")"
  done
  for node in /sys/class/net/*; do
    [ -e "$node/device" ] || continue
    # The USB link to a board's management controller has the same address on many boards.
    case $(readlink -f "$node/device") in */usb*) bus=usb ;; *) bus=other ;; esac
    fact nic "$(basename "$node")" "$(text_of "$node/bonding_slave/perm_hwaddr" "$node/address")" "$bus"
  done
}`;
