// What operators give the inventory and get from it. The admin API's OpenAPI document is made from these.
import { z } from 'zod';
import { parseMac } from '../model/mac.js';
import { isOperatorsLabel, LOCAL_BOOT_METHODS } from '../model/machine.js';

export const MAX_MACS = 32;
export const MAX_DEVICES = 64;
export const MAX_FACT_LENGTH = 128;
export const MAX_LABELS = 64;
const MAX_VALUE_LENGTH = 256;

const time = z.iso.datetime();
const amount = z.int().nonnegative();
const fact = z.string().max(MAX_FACT_LENGTH);
const architecture = z.enum(['x86_64', 'arm64']);
const localBoot = z.enum(LOCAL_BOOT_METHODS).describe('How an installed machine is sent to its disk.');

const mac = z
  .string()
  .refine((text) => parseMac(text) !== undefined, 'is not a MAC address such as 52:54:00:a1:9c:ae')
  .overwrite((text) => parseMac(text) ?? text);
const name = z
  .string()
  .regex(/^[a-z0-9][\w.-]{0,252}$/i, 'must be letters, digits and _ . - with a letter or digit first');
const machineName = name.refine((text) => !parseMac(text), 'could be taken for a MAC address');
const text = z
  .string()
  .min(1, 'is empty')
  .max(MAX_VALUE_LENGTH, `is longer than ${MAX_VALUE_LENGTH} characters`)
  .refine((value) => !/[\p{Cc}\u2028\u2029]/u.test(value), 'holds a line break or another control character');
const labelKey = z
  .string()
  .regex(/^[a-z0-9][\w./-]{0,127}$/i, "is not a label's name: use letters, digits and _ . / -")
  .refine(isOperatorsLabel, 'is a name that firesteel keeps for itself');
const labelsOf = <T extends z.ZodType>(value: T) =>
  z.record(labelKey, value).refine((labels) => Object.keys(labels).length <= MAX_LABELS, `are more than ${MAX_LABELS}`);
const macs = z.array(mac).min(1, 'names no MAC address').max(MAX_MACS, `are more than ${MAX_MACS}`);

const hardwareSchema = z
  .object({
    cpus: amount,
    cpuModel: fact.optional(),
    memoryBytes: amount,
    virtual: z.boolean().optional(),
    product: fact.optional(),
    disks: z
      .array(
        z.object({
          name: fact,
          bytes: amount,
          rotational: z.boolean(),
          model: fact.optional(),
          link: fact.optional().describe('Its name under /dev/disk/by-id.'),
        }),
      )
      .max(MAX_DEVICES),
    nics: z.array(z.object({ name: fact, mac: z.string() })).max(MAX_DEVICES),
  })
  .describe('As the machine reported it.');

const capacitySchema = z
  .strictObject({
    architecture: architecture.optional(),
    cpus: amount.optional(),
    memoryBytes: amount.optional(),
    diskBytes: amount.optional().describe('Of the largest disk.'),
    virtual: z.boolean().optional(),
  })
  .describe('What claims go by. What an operator states comes before what the machine reports.');

export const STEP_KINDS = ['offer', 'loader', 'script', 'kernel', 'ignition', 'install', 'done', 'failed'] as const;
export const STEP_OUTCOMES = ['ok', 'local', 'absent', 'held', 'refused', 'failed'] as const;

const stepSchema = z.object({
  step: z.enum(STEP_KINDS),
  outcome: z
    .enum(STEP_OUTCOMES)
    .describe('local: sent to its disk. absent: nothing is set up. held: a fault is in the way. refused: bad request.'),
  at: time,
  lastAt: time,
  count: amount.describe('How many times in a row, from `at` to `lastAt`.'),
  detail: z.string().optional().describe('What was served, or the reason why nothing was.'),
  group: z.string().optional(),
  profile: z.string().optional(),
  selector: z.string().optional().describe('Why the group matched: its selector then. Empty if it took every machine.'),
});

const bootSchema = z.object({
  startedAt: time,
  outcome: z.enum(['started', 'done', 'local', 'failed']).describe('failed: its last step did not go through.'),
  steps: z.array(stepSchema),
});

const installSchema = z.object({
  state: z.enum(['installing', 'installed', 'failed']),
  at: time,
  profile: z.string(),
  disk: z.string(),
  reason: z.string().optional(),
});

export const MACHINE_STATES = [
  'discovered',
  'registered',
  'available',
  'assigned',
  'claimed',
  'armed',
  'installing',
  'installed',
  'failed',
] as const;

export const machineSchema = z.object({
  id: z.string().describe('Its first MAC address.'),
  state: z
    .enum(MACHINE_STATES)
    .describe(
      'discovered: only seen. registered: an operator described it. available: enrolled, and free for a claim. assigned: a group names it. armed: its next install may wipe the disk.',
    ),
  macs: z.array(z.string()),
  name: z.string().optional(),
  zone: z.string().optional(),
  labels: z.record(z.string(), z.string()).describe('Set by operators.'),
  enrolled: z.boolean(),
  localBoot,
  armedAt: time.optional(),
  install: installSchema.optional(),
  claim: z.string().optional(),
  group: z.string().optional().describe('The group that selects it now; `claim/NAME` for a claim.'),
  profile: z.string().optional(),
  uuid: z.string().optional(),
  serial: z.string().optional(),
  vendor: z.string().optional(),
  firmware: z.enum(['bios', 'uefi']).optional(),
  architecture: architecture.optional(),
  address: z.string().optional(),
  capacity: capacitySchema,
  firstSeen: time.optional(),
  lastSeen: time.optional(),
  lastStep: stepSchema.optional(),
});

export const machineDetailsSchema = machineSchema.extend({
  sent: z.record(z.string(), z.string()).describe('The labels with which it last asked for its script.'),
  hardware: hardwareSchema.optional(),
  boots: z.array(bootSchema).describe('Newest first.'),
});

export const newMachineSchema = z.strictObject({
  macs,
  name: machineName.optional(),
  zone: text.optional(),
  labels: labelsOf(text).optional(),
  localBoot: localBoot.optional(),
  capacity: capacitySchema.optional(),
  enrolled: z.boolean().optional().describe('Whether claims may take it. An import enrolls unless this is false.'),
});

export const machinePatchSchema = z
  .strictObject({
    macs: macs.optional().describe('All of its MACs.'),
    name: machineName.nullable().optional(),
    zone: text.nullable().optional(),
    labels: labelsOf(text.nullable()).optional().describe('Merged into its labels.'),
    localBoot: localBoot.optional(),
    capacity: capacitySchema.nullable().optional(),
    enrolled: z.boolean().optional(),
  })
  .describe('What is left out stays as it is, and null removes.');

const requirementsSchema = z.strictObject({
  labels: z.record(z.string().max(MAX_FACT_LENGTH), text).optional().describe("Operators' labels, `zone` or `name`."),
  architecture: architecture.optional(),
  minCpus: amount.optional(),
  minMemoryBytes: amount.optional(),
  minDiskBytes: amount.optional().describe('Of one disk.'),
  virtual: z.boolean().optional().describe('True for a virtual machine, false for a physical one.'),
});

export const newClaimSchema = z.strictObject({ name, profile: text, requirements: requirementsSchema.optional() });

export const claimSchema = z.object({
  name: z.string(),
  profile: z.string(),
  requirements: requirementsSchema,
  state: z.enum(['pending', 'bound']),
  machine: z.string().optional().describe("The machine's id."),
  machineName: z.string().optional(),
  reason: z.string().optional().describe('Why it is pending, or why its machine does not boot the profile yet.'),
  createdAt: time,
  boundAt: time.optional(),
});

export const eventSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('machine'), machine: machineSchema }),
  z.object({ type: z.literal('machine-removed'), id: z.string() }),
  z.object({ type: z.literal('claim'), claim: claimSchema }),
  z.object({ type: z.literal('claim-removed'), name: z.string() }),
]);

export type Hardware = z.infer<typeof hardwareSchema>;
export type Capacity = z.infer<typeof capacitySchema>;
export type Step = z.infer<typeof stepSchema>;
export type Boot = z.infer<typeof bootSchema>;
export type Install = z.infer<typeof installSchema>;
export type MachineState = (typeof MACHINE_STATES)[number];
export type MachineSummary = z.infer<typeof machineSchema>;
export type MachineDetails = z.infer<typeof machineDetailsSchema>;
export type NewMachine = z.infer<typeof newMachineSchema>;
export type MachinePatch = z.infer<typeof machinePatchSchema>;
export type Requirements = z.infer<typeof requirementsSchema>;
export type NewClaim = z.infer<typeof newClaimSchema>;
export type Claim = z.infer<typeof claimSchema>;
export type InventoryEvent = z.infer<typeof eventSchema>;
