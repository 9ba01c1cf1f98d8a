import type {
  Claim,
  InventoryEvent,
  MachineDetails,
  MachinePatch,
  MachineSummary,
  NewClaim,
  NewMachine,
  Step,
} from './schemas.js';

export interface StepCount extends Pick<Step, 'step' | 'outcome'> {
  count: number;
}

/**
 * What operators can do. `machine` is an id, a name, or any of a machine's MACs in any spelling. Each method checks its
 * own input and throws an InventoryError. A change is on disk when its promise resolves.
 */
export interface InventoryService {
  /** In the order of their ids. */
  list(): MachineSummary[];
  get(machine: string): MachineDetails;
  /** A machine that was only seen so far is taken over. One that has a record is a conflict. */
  add(machine: NewMachine): Promise<MachineDetails>;
  /**
   * Adds or updates, and enrolls, all of them or none. A known machine keeps what its entry does not mention. Each of
   * the error's problems has the `index` of its entry.
   */
  import(machines: readonly NewMachine[]): Promise<{ added: number; updated: number }>;
  update(machine: string, patch: MachinePatch): Promise<MachineDetails>;
  enroll(machine: string): Promise<MachineDetails>;
  /** Lets its next install, and no other, overwrite a disk that is not blank. `cancel` takes that back. */
  reinstall(machine: string, options?: { cancel?: boolean | undefined }): Promise<MachineDetails>;
  /** A claimed machine is a conflict. */
  forget(machine: string): Promise<void>;
  claims: {
    /** Oldest first. */
    list(): Claim[];
    get(name: string): Claim;
    /** Asking again for the very same claim gives it as it stands. */
    create(claim: NewClaim): Promise<Claim>;
    release(name: string): Promise<void>;
  };
  /** Changes come a moment later, each machine once however often it changed. Gives the function that ends them. */
  subscribe(listener: (event: InventoryEvent) => void): () => void;
  /** Boot steps since the server started. */
  stepCounts(): StepCount[];
}
