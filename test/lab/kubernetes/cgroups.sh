#!/bin/bash
# cgroups.sh NAME: makes a cgroup of that name in each hierarchy and prints their folders. When its input closes, as it
# does however the test ends, it removes them and all below them.
set -eu
trap '' INT TERM HUP PIPE
made=()

remove() {
  for _ in $(seq 300); do
    left=0
    for folder in "${made[@]}"; do
      [ ! -d "$folder" ] || find "$folder" -depth -type d -exec rmdir {} + 2>/dev/null || left=1
    done
    [ "$left" = 1 ] || return 0
    sleep 0.2
  done
  return 1
}
trap remove EXIT

if [ -f /sys/fs/cgroup/cgroup.controllers ]; then
  # In version 2 a cgroup that holds processes, as this one's does, cannot pass controllers down.
  mkdir "/sys/fs/cgroup/$1"
  made+=("/sys/fs/cgroup/$1")
else
  while IFS=: read -r _ controllers own; do
    parent=/sys/fs/cgroup/${controllers#name=}${own%/}
    [ -n "$controllers" ] && [ -d "$parent" ] || continue
    mkdir "$parent/$1"
    made+=("$parent/$1")
    if [ "$controllers" = cpuset ]; then
      for setting in cpus mems; do cat "$parent/cpuset.$setting" >"$parent/$1/cpuset.$setting"; done
    fi
  done </proc/self/cgroup
fi
echo "${made[@]}"
cat >/dev/null
