import { join } from 'node:path';
import { leavesOf } from '../../../server/cluster/certificate-plan.js';
import { readRecord } from '../../../server/cluster/directory.js';
import { KUBELET_CERTIFICATE } from '../../../server/cluster/operate/node-scripts.js';
import { issueCertificate } from '../../../server/pki/certificates.js';
import { readKeyPair, toPem } from '../../../server/pki/pem-files.js';

/** A certificate starts a day back, so this one was once valid. */
const EXPIRED = { days: -0.5 };

/** The commands that leave a controller as if it had been switched on after more than a year. */
export async function expiryScript(directory, name) {
  async function expired(leaf) {
    const [cert, key] = ['crt', 'key'].map((ending) => join(directory, `tls/${leaf.authority}.${ending}`));
    return toPem(await issueCertificate(readKeyPair(cert, key, ''), { ...leaf, ...EXPIRED }));
  }
  const overwrite = (files, text) => `for file in ${files}; do [ ! -e $file ] || echo '${text}' >$file; done`;
  const lines = [];
  for (const leaf of leavesOf(readRecord(directory).cluster)) {
    const { cert, key } = await expired(leaf);
    const stem = `/etc/kubernetes/pki/*/${leaf.name}`;
    lines.push(overwrite(`${stem}.crt`, cert), overwrite(`${stem}.key`, key));
  }
  const kubelet = {
    authority: 'ca',
    commonName: `system:node:${name}`,
    organizations: ['system:nodes'],
    usages: ['client'],
  };
  const { cert, key } = await expired(kubelet);
  const containers = `ctr -n k8s.io containers list -q 'labels."io.kubernetes.container.name"~=etcd|apiserver'`;
  return [
    ...lines,
    overwrite(KUBELET_CERTIFICATE, cert + key),
    `for id in $(${containers}); do ctr -n k8s.io tasks kill --signal KILL $id; done`,
    'systemctl restart kubelet.service',
  ].join('\n');
}
