#!/bin/bash
# machine.sh FOLDER: pid 1 of a node, in namespaces of its own. Its root is a copy-on-write view of this host's, kept in
# memory. FOLDER has an empty `root`, a list `binds` of "SOURCE<tab>TARGET" lines, and `boot.sh`, which runs at the end.
set -eu
folder=$1
mount -t tmpfs tmpfs "$folder/root"
cd "$folder/root"
mkdir upper work merged
mount -t overlay overlay -o "lowerdir=/,upperdir=$PWD/upper,workdir=$PWD/work" merged
cd merged

for private in run tmp opt home dev var/lib var/log usr/local; do mount -t tmpfs -o mode=755 tmpfs "$private"; done
chmod 1777 tmp
mkdir dev/pts dev/shm
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx
ln -s /proc/self/fd dev/fd
for stream in 0:stdin 1:stdout 2:stderr; do ln -s "fd/${stream%:*}" "dev/${stream#*:}"; done
cp -a /dev/{null,zero,full,random,urandom,tty,kmsg} dev/
mount -t proc proc proc
mount -t sysfs -o ro sysfs sys

if [ -f /sys/fs/cgroup/cgroup.controllers ]; then
  mount -t cgroup2 cgroup2 sys/fs/cgroup
  mkdir sys/fs/cgroup/init
  echo 0 >sys/fs/cgroup/init/cgroup.procs
else
  mount -t tmpfs tmpfs sys/fs/cgroup
  while IFS=: read -r _ controllers _; do
    name=${controllers#name=}
    [ -n "$name" ] && [ -d "/sys/fs/cgroup/$name" ] || continue
    mkdir "sys/fs/cgroup/$name"
    [ "$name" = "$controllers" ] || controllers=none,$controllers
    mount -t cgroup -o "$controllers" cgroup "sys/fs/cgroup/$name"
  done </proc/self/cgroup
fi

# A kubelet sets these, and no namespace holds them in. The boot id is the host's too.
mkdir run/sysctl
for setting in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_maxkeys,keys/root_maxbytes,random/boot_id}; do
  cat "/proc/sys/${setting/boot_id/uuid}" >"run/sysctl/${setting##*/}"
  mount --bind "run/sysctl/${setting##*/}" "proc/sys/$setting"
done

while IFS=$'\t' read -r source target; do
  if [ -d "$source" ]; then mkdir -p "./$target"; else mkdir -p "./${target%/*}" && touch "./$target"; fi
  mount --bind -o ro "$source" "./$target"
done <"$folder/binds"
cp "$folder/boot.sh" run/boot.sh

pivot_root . mnt
umount --lazy /mnt
mount --make-rshared /
exec bash /run/boot.sh
