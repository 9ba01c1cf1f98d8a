/** A controller, as far as the order of restarts goes. */
export interface ControllerState {
  name: string;
  reachable: boolean;
  /** It has all the files that it should have. */
  current: boolean;
  /** It has never been given its static pods, or a certificate that it has has expired. */
  useless: boolean;
  etcdHealthy: boolean;
  apiHealthy: boolean;
  /** Its pods are older than its files. */
  restarting: boolean;
  /** All of its pods run from its files, and are healthy. */
  settled: boolean;
}

export interface Turn {
  /** The controllers that get their files now. */
  update: string[];
  /** Why the others that lack files do not. */
  held?: string;
}

const namesOf = (states: readonly ControllerState[]) => states.map(({ name }) => name);

/** Who may be restarted now, so that what works keeps working. */
export function nextTurn(controllers: readonly ControllerState[]): Turn {
  const reachable = controllers.filter((each) => each.reachable);
  const behind = reachable.filter(({ current }) => !current);
  const majority = Math.floor(controllers.length / 2) + 1;
  const votes = (states: readonly ControllerState[]) =>
    states.filter((each) => each.etcdHealthy && !each.useless).length;

  // etcd starts only when most of its members do, so those that serve nothing never wait for each other.
  const isAllDown = reachable.length >= majority && !reachable.some(({ apiHealthy }) => apiHealthy);
  const idle = behind.filter(({ useless }) => useless);
  if (idle.length > 0) return { update: namesOf(idle), held: `its turn comes after ${namesOf(idle).join(', ')}` };
  if (isAllDown && !reachable.some(({ restarting, current, etcdHealthy }) => restarting || (current && etcdHealthy)))
    return { update: namesOf(behind) };

  const isDead = ({ etcdHealthy, apiHealthy }: ControllerState) => !etcdHealthy && !apiHealthy;
  const health = ({ etcdHealthy, apiHealthy, settled }: ControllerState) => +etcdHealthy + +apiHealthy + +settled;
  const [next] = behind.toSorted(
    (a, b) => +isDead(b) - +isDead(a) || +b.restarting - +a.restarting || health(a) - health(b),
  );
  if (!next) return { update: [] };
  const go = { update: [next.name], held: `its turn comes after ${next.name}` };
  const others = controllers.filter((each) => each !== next);
  // It may look dead only because another's restart has cost etcd its majority.
  if (isDead(next) && !others.some(({ restarting, current }) => restarting && current)) return go;
  const busy = others.find(
    (each) => each.reachable && (each.current ? !each.settled : each.restarting && !next.restarting),
  );
  if (busy) return { update: [], held: `it is not restarted until ${busy.name} is healthy` };
  // One or two members cannot keep a majority through a restart, whatever is done.
  if (votes(others) < Math.min(majority, others.length)) {
    const down = namesOf(others.filter((each) => votes([each]) === 0)).join(', ');
    return { update: [], held: `etcd would lose its majority, since it is not healthy on ${down}` };
  }
  return go;
}
