import { gunzipSync } from 'node:zlib';
import { shellQuoted } from '../../../server/source/shell.js';
import { PAUSE_IMAGE } from './images.js';

const CONTAINERD_CONFIG = `version = 2
disabled_plugins = ["io.containerd.snapshotter.v1.aufs", "io.containerd.snapshotter.v1.btrfs"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${PAUSE_IMAGE}"
restrict_oom_score_adj = true
disable_apparmor = true
# The real image of CoreDNS has a file capability for port 53.
enable_unprivileged_ports = true
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
base_runtime_spec = "/etc/containerd/base.json"
`;
/** Nothing answers there. */
const NO_DNS = 'nameserver 192.0.2.1\noptions timeout:1 attempts:1\n';
const LEND_USR = '{"destination":"/usr","type":"bind","source":"/usr","options":["rbind","rprivate"]},';

const write = (path, contents, mode = 0o644) =>
  `printf %s ${shellQuoted(Buffer.from(contents).toString('base64'))} | base64 -d | install -D -m ${mode.toString(8)} /dev/stdin ${shellQuoted(path)}`;

function contentsOf({ source, compression }) {
  const [, isBase64, data] = /^data:[^,]*?(;base64)?,(.*)$/s.exec(source);
  const bytes = isBase64 ? Buffer.from(data, 'base64') : Buffer.from(decodeURIComponent(data));
  return compression ? gunzipSync(bytes) : bytes;
}

/** What stands in for Ignition: its files, units and SSH keys, as commands. */
function ignite({ storage, systemd, passwd }) {
  const keys = passwd.users.find(({ name }) => name === 'core').sshAuthorizedKeys;
  return [
    ...(storage?.files ?? []).map(({ path, contents, mode }) => write(path, contentsOf(contents), mode)),
    ...(systemd?.units ?? []).flatMap(({ name, contents }) =>
      contents ? write(`/etc/systemd/system/${name}`, contents) : [],
    ),
    write('/home/core/.ssh/authorized_keys', `${keys.join('\n')}\n`),
  ].join('\n');
}

/** Makes an OS of a machine's root, applies an Ignition config, and starts what the OS would start. */
export const bootScript = ({ ignition, hosts }) => `set -eu
export PATH=/usr/local/bin:/usr/sbin:/usr/bin
tar -C /run/lab/debian --exclude=./usr/share --exclude=./usr/lib/cni --exclude=./var -c . | tar -C / --keep-directory-symlink -x
rm -rf /etc/ssh/ssh_host_* /etc/resolv.conf /etc/hosts /etc/hostname /etc/kubernetes /etc/cni /etc/machine-id /usr/sbin/modprobe
for name in iptables{,-save,-restore} ip6tables{,-save,-restore}; do ln -sf xtables-nft-multi /usr/sbin/$name; done
ln -s /usr/bin/true /usr/sbin/modprobe
install /run/lab/systemctl.sh /usr/local/bin/systemctl
${write('/usr/local/bin/journalctl', '#!/bin/sh\ntail -n 200 /var/log/kubelet.service\n', 0o755)}
${write('/etc/hosts', hosts)}
${write('/etc/resolv.conf', NO_DNS)}
${write('/run/systemd/resolve/resolv.conf', NO_DNS)}
${write('/etc/sudoers', 'Defaults secure_path=/usr/local/bin:/usr/sbin:/usr/bin\ncore ALL=(ALL) NOPASSWD: ALL\n', 0o440)}
${write('/etc/pam.d/sudo', ['auth', 'account', 'session'].map((kind) => `${kind} required pam_permit.so\n`).join(''))}
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
useradd --create-home --password '*' --shell /bin/bash core
id sshd >/dev/null 2>&1 || useradd --system sshd
mkdir -p /run/sshd /var/run
${ignite(ignition)}
[ ! -e /etc/hostname ] || hostname --file /etc/hostname
echo "127.0.1.1 $(hostname)" >>/etc/hosts
echo 1 >/proc/sys/net/ipv4/ip_forward

ssh-keygen -q -t ed25519 -N '' -f /etc/ssh/ssh_host_ed25519_key
/usr/sbin/sshd -f /dev/null -h /etc/ssh/ssh_host_ed25519_key -E /var/log/sshd -o PasswordAuthentication=no

if [ -e /etc/systemd/system/kubelet.path ]; then
  ${write('/etc/containerd/config.toml', CONTAINERD_CONFIG)}
  ctr oci spec | tr -d ' \\n' | sed -E 's|"mounts":\\[|&${LEND_USR}|; s|"rlimits":\\[[^]]*\\],||' >/etc/containerd/base.json
  containerd >/var/log/containerd 2>&1 &
  until [ -S /run/containerd/containerd.sock ]; do sleep 0.1; done
  ctr -n k8s.io images import /run/lab/images.tar >/dev/null
  systemctl boot &
fi
echo booted
sleep infinity &
wait $!
`;
