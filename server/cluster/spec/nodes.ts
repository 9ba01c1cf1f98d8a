import { isIPv4 } from 'node:net';
import { isHostAddress, isHostName } from '../../dhcp/addresses.js';
import { bootWords, wordsOf } from '../../model/boot-words.js';
import { installDisk } from '../../model/install.js';
import { parseMac } from '../../model/mac.js';
import { didYouMean } from '../../source/suggest.js';
import { type ClusterNode, CONTROLLER_LABEL, CONTROLLER_TAINT, type Taint } from '../cluster.js';
import { type Discovery, type KnownMachine, machinesByMac } from '../discovery.js';
import { checkValue, labelsOf, taintsOf } from './labels.js';
import { dnsName } from './networks.js';
import type { Place } from './place.js';
import type { ClusterFields, NodeFields } from './schema.js';

const INSTALL_DISK = '/dev/sda';
const ZONE_LABEL = 'topology.kubernetes.io/zone';

export interface PlacedNode {
  node: ClusterNode;
  place: Place;
}

function macsOf({ mac, claim }: NodeFields, place: Place): string[] {
  const written = [mac ?? []].flat();
  if (claim !== undefined && written.length > 0)
    place.refuse('this node has both "mac" and "claim"', 'Keep one of them.');
  if (claim === undefined && written.length === 0) place.refuse('this node has no "mac"', 'Give it one, or a "claim".');
  return written.flatMap((text, index) => {
    const hint = 'Write one like 52:54:00:a1:9c:ae.';
    return parseMac(text) ?? place.at('mac', index).refuse(`"${text}" is not a MAC address`, hint) ?? [];
  });
}

function nameOf(fields: NodeFields, place: Place): string {
  const name = fields.name ?? fields.claim;
  if (name === undefined) place.refuse('this node has no "name"', 'Give it one, such as "w1".');
  else if (!isHostName(name) || name !== name.toLowerCase()) {
    const hint = 'Give it a "name" of up to 63 lower-case letters, digits, hyphens and dots.';
    place.at(fields.name === undefined ? 'claim' : 'name').refuse(`"${name}" cannot be a node's name`, hint);
  }
  return name ?? '';
}

/** An address under "domain" is taken for what it is. */
function addressesOf(fields: NodeFields, place: Place): Pick<ClusterNode, 'domain' | 'ip'> {
  const [domainText, ipText] = [fields.domain?.trim(), fields.ip?.trim()];
  const domainIsAddress = ipText === undefined && isIPv4(domainText ?? '');
  const ip = domainIsAddress ? domainText : ipText;
  if (ip !== undefined && !(isIPv4(ip) && isHostAddress(ip))) {
    const message = `"${ip}" is not an IPv4 address that other machines can reach`;
    place
      .at(domainIsAddress ? 'domain' : 'ip')
      .refuse(message, 'Write one like 192.0.2.21, or give a name as "domain".');
  }
  if (domainText === undefined || domainIsAddress) return { ip };
  const hint = 'Write one like node1.example.com.';
  return { ip, domain: dnsName(domainText) ?? place.at('domain').refuse(`"${domainText}" is not a DNS name`, hint) };
}

function checkDisk(disk: string | null | undefined, place: Place): void {
  installDisk(disk ?? undefined, () => place.at('install_disk').location(), place.findings);
}

function argumentsOf({ kernel_args }: NodeFields | ClusterFields, place: Place): string[] {
  return bootWords(kernel_args, [...place.path, 'kernel_args'], place.locate, place.findings);
}

function storageOf(own: NodeFields, all: ClusterFields, kernelArgs: string[], place: Place) {
  checkDisk(own.install_disk, place);
  const chosen = own.install_disk === undefined ? all.install_disk : own.install_disk;
  const root = kernelArgs
    .flatMap(wordsOf)
    .findLast((word) => word.startsWith('root='))
    ?.slice('root='.length);
  if (root === undefined) {
    const usual = all.kubeconfig === undefined ? INSTALL_DISK : undefined;
    return { installDisk: chosen === undefined ? usual : chosen?.trim() };
  }
  const here = place.at('kernel_args');
  if (all.os.name !== 'flatcar')
    here.refuse(`${all.os.name} cannot boot from the network with root=`, 'Use "install_disk" instead.');
  else if (chosen)
    here.refuse(`this node has both root=${root} and an "install_disk"`, 'Give it "install_disk": null.');
  return { root };
}

/** No two nodes may share a name, a MAC or an address. */
function checkDistinct(nodes: readonly PlacedNode[]): void {
  const owners = new Map<string, PlacedNode>();
  for (const placed of nodes) {
    const { node, place } = placed;
    const fields = { claim: [node.claim], name: [node.name], mac: node.macs, domain: [node.domain], ip: [node.ip] };
    for (const [field, values] of Object.entries(fields)) {
      for (const value of values.filter(Boolean)) {
        const first = owners.get(`${field} ${value}`);
        if (!first) owners.set(`${field} ${value}`, placed);
        else {
          const hint = `"${first.node.name}" has it on line ${first.place.at(field).location().line}. Give each node its own.`;
          place.at(field).refuse(`the ${field === 'mac' ? 'MAC address' : field} "${value}" is given twice`, hint);
        }
      }
    }
  }
}

export function nodesOf(all: ClusterFields, discovery: Discovery, spec: Place): PlacedNode[] {
  const machines = machinesByMac(discovery);
  const claims = new Map(discovery.claims.map((claim) => [claim.name, claim]));
  const claimsByMachine = new Map(discovery.claims.map((claim) => [claim.machine, claim.name]));
  const sharedArgs = argumentsOf(all, spec);
  checkDisk(all.install_disk, spec);

  function claimed(name: string, place: Place): KnownMachine | undefined {
    const claim = claims.get(name);
    if (!claim) {
      const hint =
        didYouMean(name, claims.keys()) ?? `Make it first: firesteel claims create ${name} --profile PROFILE`;
      return place.refuse(`there is no claim "${name}"`, hint);
    }
    const message = `the claim "${name}" is pending${claim.reason ? `: ${claim.reason}` : ''}`;
    return (
      machines.get(claim.machine ?? '') ?? place.refuse(message, 'Enroll a machine that fits it, and render again.')
    );
  }

  function read(role: ClusterNode['role'], own: NodeFields, place: Place): PlacedNode {
    const isController = role === 'controller';
    const machine = own.claim === undefined ? undefined : claimed(own.claim, place.at('claim'));
    const macs = macsOf(own, place);
    const holder = macs.map((mac) => claimsByMachine.get(machines.get(mac)?.id ?? '')).find(Boolean);
    if (holder)
      place
        .at('mac')
        .refuse(
          `the claim "${holder}" holds this machine`,
          `Write "claim": "${holder}" in place of "mac", or release it.`,
        );
    const { domain, ip } = addressesOf(own, place);
    const labels = labelsOf(own.labels, place.at('labels'));
    const zone = own.zone ?? labels[ZONE_LABEL] ?? machine?.zone;
    checkValue(zone ?? '', 'a zone', place.at('zone'));
    if ((labels[ZONE_LABEL] ?? zone) !== zone)
      place.at('zone').refuse(`the label ${ZONE_LABEL} names another zone`, 'Keep one of them.');
    const usualTaints: Taint[] =
      isController && all.taint_controllers !== false ? [{ key: CONTROLLER_TAINT, effect: 'NoSchedule' }] : [];
    const kernelArgs = [...sharedArgs, ...argumentsOf(own, place)];
    const node: ClusterNode = {
      name: nameOf(own, place),
      role,
      macs: machine?.macs ?? [...new Set(macs)],
      domain,
      ip: ip ?? (isController && !domain ? machine?.address : undefined),
      claim: own.claim,
      zone,
      labels: { ...labels, ...(zone && { [ZONE_LABEL]: zone }), ...(isController && { [CONTROLLER_LABEL]: 'true' }) },
      taints: taintsOf(own.taints, usualTaints, place.at('taints')),
      ...storageOf(own, all, kernelArgs, place),
      kernelArgs,
      snippets: [...(all.snippets ?? []), ...(own.snippets ?? [])],
    };
    if (isController && own.domain === undefined && !node.ip && (machine || own.claim === undefined)) {
      place.refuse(
        'a controller needs a "domain" or an "ip"',
        "etcd's members find each other by it, so it must not change.",
      );
    }
    if (isController && !node.installDisk && !node.root) {
      place.warn(
        `${node.name} runs from RAM, so a reboot loses its copy of etcd`,
        'Give controllers an "install_disk".',
      );
    }
    return { node, place };
  }

  const nodes = [
    ...(all.controllers ?? []).map((own, index) => read('controller', own, spec.at('controllers', index))),
    ...(all.workers ?? []).map((own, index) => read('worker', own, spec.at('workers', index))),
  ];
  checkDistinct(nodes);
  return nodes;
}
