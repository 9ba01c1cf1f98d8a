import { Fault, error as problem } from '../../source/diagnostic.js';
import type { ClusterNode } from '../cluster.js';
import { NODE_PATHS } from '../node/paths.js';
import type { NodePlan } from './node-plan.js';
import { parseSurvey, type Survey, surveyScript, WRONG_NODE } from './node-scripts.js';
import { type Pins, withBlankKnownHosts } from './pins.js';
import { judgeKeyChange, type MachineHistory, type PinRecord, provisionedAt } from './provisioning.js';
import type { Ssh, SshResult } from './ssh.js';
import { NotYet, type Progress } from './waiting.js';

export interface FleetOptions {
  ssh: Ssh;
  pins: Pins;
  progress: Pick<Progress, 'did'>;
  /** Undefined where there is no inventory, or it does not know the machine. */
  machineOf(node: ClusterNode): Promise<MachineHistory | undefined>;
  isAlive(node: ClusterNode): Promise<boolean>;
  /** The nodes whose new host key the operator vouches for. */
  vouchedFor?: readonly string[] | undefined;
  /** Pins nothing, and talks only to nodes that are pinned. */
  readOnly?: boolean;
}

/** The machine is not, or may not be, the node. Nothing is sent to it. */
export class Distrust extends Fault {
  /** The message and the hint, without the node's name. */
  readonly reason: string;

  constructor(node: string, message: string, hint: string) {
    super(problem(undefined, `${node}: ${message}`, hint));
    this.reason = `${message}. ${hint}`;
  }
}

export type Fleet = ReturnType<typeof createFleet>;

function outputOf(host: string, result: Exclude<SshResult, { outcome: 'other-key' }>): string {
  if (result.outcome === 'unreachable') {
    const advice = /Permission denied/.test(result.error) ? ' Load its key with ssh-add, or give --ssh-identity.' : '';
    throw new NotYet(`no SSH at ${host}: ${result.error}${advice}`);
  }
  if (result.status === WRONG_NODE) throw new NotYet(`${host} is no longer this node`);
  if (result.status !== 0)
    throw new NotYet(`a command failed on ${host}: ${result.error || `status ${result.status}`}`);
  return result.output;
}

/** The nodes, over SSH. Each method throws NotYet or Distrust. */
export function createFleet({ ssh, pins, progress, machineOf, isAlive, vouchedFor, readOnly }: FleetOptions) {
  const vouched = new Set(vouchedFor);
  const hosts = new Map<string, string>();

  async function hostFor(node: ClusterNode): Promise<string> {
    const host = node.ip ?? node.domain ?? (await machineOf(node))?.address ?? pins.read(node.name)?.address;
    if (!host) throw new NotYet('the spec gives no ip or domain for it, and no inventory has seen it boot');
    hosts.set(node.name, host);
    return host;
  }

  const targetOf = ({ name, role }: ClusterNode, host: string) => ({
    host,
    alias: name,
    urgent: role === 'controller',
  });
  const pinned = (node: ClusterNode, host: string, script: string) =>
    ssh({ ...targetOf(node, host), knownHostsFile: pins.fileOf(node.name), learn: false }, script);

  function identified(plan: NodePlan, host: string, output: string): Survey {
    const survey = parseSurvey(output);
    const ca = survey.certificates.get(NODE_PATHS.clientCa);
    if (ca && !plan.ca.replace(/\s/g, '').includes(ca.raw.toString('base64'))) {
      const hint = 'Use the folder that it was bootstrapped from, or provision it again.';
      throw new Distrust(plan.node.name, `${host} belongs to a cluster with another CA`, hint);
    }
    if (survey.marker === plan.marker) return survey;
    if (survey.marker) throw new NotYet(`${host} is another node (${survey.marker}): check its address and MAC`);
    throw new NotYet(`${host} answers, but is an installer or was not booted with this node's config`);
  }

  /** A key is pinned only once the machine behind it has shown itself to be the node: an installer has its own. */
  async function meet(plan: NodePlan, host: string, why: string): Promise<Survey> {
    const { node } = plan;
    const [result, knownHosts] = await withBlankKnownHosts((knownHostsFile) =>
      ssh({ ...targetOf(node, host), knownHostsFile, learn: true }, surveyScript(plan)),
    );
    if (result.outcome === 'other-key') throw new NotYet(`ssh would not take the host key of ${host}`);
    const survey = identified(plan, host, outputOf(host, result));
    const record = { pinnedAt: new Date().toISOString(), provisionedAt: provisionedAt(node, await machineOf(node)) };
    await pins.write(node.name, { ...record, address: host }, knownHosts);
    vouched.delete(node.name);
    progress.did(node.name, why);
    return survey;
  }

  async function meetAgain(plan: NodePlan, host: string, pin: PinRecord): Promise<Survey> {
    const { node } = plan;
    if (vouched.has(node.name)) return meet(plan, host, 'pinned its new host key, as told');
    const machine = await machineOf(node);
    const verdict = judgeKeyChange({ node, pin, machine, stillAlive: machine !== undefined && (await isAlive(node)) });
    if ('wait' in verdict) throw new NotYet(verdict.wait);
    if ('accept' in verdict) return meet(plan, host, `pinned its new host key, since ${verdict.accept}`);
    const hint = `If you provisioned it again, run "cluster bootstrap" with --accept-new-host-key ${node.name}. If not, another machine may have its address.`;
    throw new Distrust(node.name, `the host key at ${host} has changed, and ${verdict.refuse}`, hint);
  }

  return {
    async survey(plan: NodePlan): Promise<Survey> {
      const { node } = plan;
      const host = await hostFor(node);
      const pin = pins.read(node.name);
      if (!pin && readOnly) throw new NotYet('cluster bootstrap has not reached it yet');
      if (!pin) return meet(plan, host, 'pinned its host key');
      // Read first: what the inventory said before the old key answered cannot explain a later key.
      const at = readOnly ? undefined : provisionedAt(node, await machineOf(node));
      const result = await pinned(node, host, surveyScript(plan));
      if (result.outcome === 'other-key') {
        if (readOnly) throw new Distrust(node.name, `the host key at ${host} has changed`, 'Run "cluster bootstrap".');
        return meetAgain(plan, host, pin);
      }
      const survey = identified(plan, host, outputOf(host, result));
      vouched.delete(node.name);
      if (at && at !== pin.provisionedAt) await pins.update(node.name, { ...pin, provisionedAt: at });
      return survey;
    },

    /** Runs a script on a node that was surveyed, under its pinned key. */
    async run({ node }: NodePlan, script: string): Promise<string> {
      const host = hosts.get(node.name) ?? (await hostFor(node));
      const result = await pinned(node, host, script);
      if (result.outcome === 'other-key') throw new NotYet(`the host key at ${host} has changed`);
      return outputOf(host, result);
    },
  };
}
