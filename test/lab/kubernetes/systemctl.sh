#!/bin/bash
# Stands in for systemd on a node, for the units that firesteel renders: it reads Wants, ExecStartPre, ExecStart and
# PathExists from their files. `systemctl boot` is what enables the kubelet; a unit's output goes to /var/log/UNIT.
setting() { sed -n "s/^$2=//p" "/etc/systemd/system/$1" 2>/dev/null; }

start() {
  local wanted line
  for wanted in $(setting "$1" Wants); do
    [ "$(setting "$wanted" Type)" != oneshot ] || (start "$wanted")
  done
  while read -r line; do $line; done < <(setting "$1" ExecStartPre)
  # shellcheck disable=SC2046
  exec $(setting "$1" ExecStart)
}

set -f
case $1 in
  boot)
    until [ -e "$(setting kubelet.path PathExists)" ]; do sleep 0.2; done
    while true; do
      (start kubelet.service) >>/var/log/kubelet.service 2>&1 &
      echo $! >/run/kubelet.pid
      wait $!
      sleep 1
    done
    ;;
  restart) [ ! -e /run/kubelet.pid ] || kill "$(cat /run/kubelet.pid)" 2>/dev/null || true ;;
  daemon-reload) ;;
  *) exit 1 ;;
esac
