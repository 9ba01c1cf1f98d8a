// What is run on a node, as root. It needs only a POSIX shell, coreutils, find, sed, curl and systemd's two tools.
import { createHash, X509Certificate } from 'node:crypto';
import { posix } from 'node:path';
import { shellQuoted } from '../../source/shell.js';
import type { NodeFile } from '../node/delivery.js';
import { INSTALL_UNIT, KUBELET_UNIT } from '../node/kubelet.js';
import { NODE_PATHS } from '../node/paths.js';
import { CHECKSUM_ANNOTATION } from '../objects.js';
import type { NodePlan } from './node-plan.js';

/** What a node says of itself. */
export interface Survey {
  /** Empty on an installer, and on a machine that firesteel did not set up. */
  marker: string;
  bootId: string;
  /** The SHA-256 of each of the plan's files that it has, by path. */
  digests: Map<string, string>;
  certificates: Map<string, X509Certificate>;
  /** By static pod: the revision in its file, whether its probe passes, and if not the end of its log. */
  pods: Map<string, { revision: string; healthy: boolean; log: string }>;
  /** The static pods that were started after their files were written. A pod starts only once its forerunner is gone. */
  started: Set<string>;
  hasEtcdData: boolean;
  kubeletError: string;
}

export const KUBELET_CERTIFICATE = posix.join(NODE_PATHS.kubeletCertificates, 'kubelet-client-current.pem');
export const WRONG_NODE = 42;

const LONGEST_LINE = 400;
const TOKEN_SECRET = /\b([a-z0-9]{6})\.[a-z0-9]{16}\b/g;
/** klog's and the runtime's prefixes: the level, time, process and source line. */
const LOG_PREFIX = /^(?:\S+ std(?:out|err) [FP] )?(?:[IWEF]\d{4} [\d:.]+ +\d+ \S+\] )?/;

export const digestOf = (contents: string) => createHash('sha256').update(contents).digest('hex');

const words = (texts: readonly string[]) => texts.map(shellQuoted).join(' ');
const MARKER = `"$(head -n 1 ${NODE_PATHS.mark} 2>/dev/null)"`;

/** Holds no secret, and prints none: of a file with a key in it, only the certificate is read. */
export function surveyScript(plan: NodePlan): string {
  const files = plan.files.map(({ path }) => path);
  const certificates = [...files.filter((path) => path.endsWith('.crt')), KUBELET_CERTIFICATE];
  const pods = plan.pods.map(({ name, path, healthUrl }) => {
    return `pod ${words([name, path, healthUrl, `/var/log/pods/kube-system_${name}-${plan.node.name}_`])} &`;
  });
  return `
echo marker ${MARKER}
[ ${MARKER} = ${shellQuoted(plan.marker)} ] || exit 0
echo boot "$(cat /proc/sys/kernel/random/boot_id)"
sha256sum ${words([...files, NODE_PATHS.bootstrapKubeconfig])} 2>/dev/null | sed 's/^/digest /'
for file in ${words(certificates)}; do
  [ -f "$file" ] && echo certificate "$file" "$(sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/{/-----/!p;/END/q;}' "$file" | tr -d '\\r\\n')"
done
[ -d ${NODE_PATHS.etcdData}/member ] && echo etcd-data
pod() {
  [ -f "$2" ] || return
  revision=$(sed -n 's|.*${CHECKSUM_ANNOTATION}: *"*\\([0-9a-f]*\\).*|\\1|p' "$2")
  [ -z "$(find "$4"* -prune -newer "$2" 2>/dev/null)" ] || echo started "$1"
  if curl --silent --fail --insecure --noproxy '*' --max-time 5 --output /dev/null "$3"; then
    echo pod "$1" "\${revision:--}" healthy
  else
    printf '%s\\n' "pod $1 \${revision:--} sick $(tail -n 1 "$(ls -t "$4"*/*/*.log | head -n 1)" | cut -c -2000)"
  fi 2>/dev/null
}
${pods.join('\n')}
wait
printf 'kubelet %s\\n' "$(journalctl --unit ${KUBELET_UNIT} --unit ${INSTALL_UNIT} --boot --lines 200 --output cat 2>/dev/null | grep -E '^[EF][0-9]{4} |^[Ee]rror|^curl:|^sha256sum:|^There is no' | tail -n 1 | cut -c -2000)"`;
}

const logLine = (line: string) => line.replace(LOG_PREFIX, '').replace(TOKEN_SECRET, '$1.…').slice(0, LONGEST_LINE);

export function parseSurvey(output: string): Survey {
  const survey: Survey = {
    marker: '',
    bootId: '',
    digests: new Map(),
    certificates: new Map(),
    pods: new Map(),
    started: new Set(),
    hasEtcdData: false,
    kubeletError: '',
  };
  for (const line of output.split('\n')) {
    const [key, ...fields] = line.split(' ');
    const [first = '', second = '', third = '', ...rest] = fields;
    if (key === 'marker') survey.marker = fields.join(' ').slice(0, LONGEST_LINE);
    if (key === 'boot') survey.bootId = first;
    if (key === 'digest') survey.digests.set(third, first);
    if (key === 'started') survey.started.add(first);
    if (key === 'etcd-data') survey.hasEtcdData = true;
    if (key === 'kubelet') survey.kubeletError = logLine(fields.join(' '));
    if (key === 'pod')
      survey.pods.set(first, { revision: second, healthy: third === 'healthy', log: logLine(rest.join(' ')) });
    if (key === 'certificate') {
      try {
        survey.certificates.set(first, new X509Certificate(Buffer.from(second, 'base64')));
      } catch {
        // A damaged certificate counts as none, and so is replaced.
      }
    }
  }
  return survey;
}

/** Stops unless the machine is the node. */
export const guarded = (plan: NodePlan, script: string) =>
  `set -eu\n[ ${MARKER} = ${shellQuoted(plan.marker)} ] || exit ${WRONG_NODE}\n${script}`;

export const restartScript = (plan: NodePlan) => guarded(plan, `systemctl restart --no-block ${KUBELET_UNIT}`);

/**
 * All files are written beside their places, under names that the kubelet passes over, and then renamed in order.
 * printf is part of the shell, so no process has a secret among its arguments.
 */
export function deliveryScript(
  plan: NodePlan,
  files: readonly Omit<NodeFile, 'restarts'>[],
  restarts: readonly string[],
): string {
  const draftOf = (path: string) => `${shellQuoted(posix.join(posix.dirname(path), `.${posix.basename(path)}.`))}$$`;
  const drafts = files.map(({ path }) => draftOf(path)).join(' ');
  const lines = [
    'umask 077',
    `clean() { rm -f ${drafts}; }`,
    'trap clean EXIT',
    "trap '' HUP PIPE",
    ...files.flatMap(({ path, contents, mode }) => [
      `mkdir -p ${shellQuoted(posix.dirname(path))}`,
      `printf %s ${Buffer.from(contents).toString('base64')} | base64 -d >${draftOf(path)}`,
      `chmod ${mode.toString(8)} ${draftOf(path)}`,
    ]),
    `sync ${drafts}`,
    ...files.map(({ path }) => `mv -f ${draftOf(path)} ${shellQuoted(path)}`),
    ...(restarts.length > 0 ? ['systemctl daemon-reload', `systemctl restart --no-block ${words(restarts)}`] : []),
  ];
  return guarded(plan, lines.join('\n'));
}
