// What the routes of machines, claims and events add to the inventory's own schemas. A browser project may import types.
import { z } from 'zod';
import { claimSchema, eventSchema, MACHINE_STATES, machineSchema, newMachineSchema } from '../inventory/schemas.js';
import { entryDocumentSchema } from './catalog-schemas.js';

const MAX_IMPORTED = 100_000;

const state = z.enum(MACHINE_STATES, `must be one of ${MACHINE_STATES.join(', ')}`);
const oneOrMore = <T extends z.ZodType>(schema: T) => z.preprocess((value) => [value].flat(), z.array(schema));
const count = z.coerce.number().int().nonnegative();

/** The query of GET /machines */
export const machineQuerySchema = z.strictObject({
  search: z.string().optional().describe('Words, each of which must be in a name, MAC, serial, address or label.'),
  state: oneOrMore(state).optional().describe('Any of these.'),
  label: oneOrMore(z.string().regex(/^[^=]+=/, 'write key=value'))
    .optional()
    .describe('All of these, as key=value.'),
  view: z.enum(['full', 'light']).optional(),
  offset: count.optional(),
  limit: count.optional(),
});
export type MachineQuery = z.infer<typeof machineQuerySchema>;

const lightMachineSchema = machineSchema.pick({
  id: true,
  state: true,
  name: true,
  zone: true,
  address: true,
  group: true,
  profile: true,
  lastSeen: true,
});
export type LightMachine = z.infer<typeof lightMachineSchema>;

const listFields = {
  total: z.int().describe('How many pass the filters, whatever the limit.'),
  counts: z.record(state, z.int()).describe('How many of each state pass the other filters.'),
};
const fullListSchema = z.object({ machines: z.array(machineSchema), ...listFields });
const lightListSchema = z.object({ machines: z.array(lightMachineSchema), ...listFields });
export const machineListSchema = z.union([fullListSchema, lightListSchema]);
/** GET /machines */
export type MachineList = z.infer<typeof fullListSchema>;
/** GET /machines?view=light */
export type LightMachineList = z.infer<typeof lightListSchema>;

/** POST /machines/import */
export const importSchema = z.strictObject({ machines: z.array(newMachineSchema).max(MAX_IMPORTED) });
export const importResultSchema = z.object({ added: z.int(), updated: z.int(), unchanged: z.int() });
export type ImportResult = z.infer<typeof importResultSchema>;

/** POST /machines/{machine}/assign */
export const assignmentSchema = z.strictObject({
  profile: z.string().min(1),
  group: z.string().min(1).optional().describe("The new group's id. The default is the machine's name or MAC."),
});
export type Assignment = z.infer<typeof assignmentSchema>;
export const assignmentResultSchema = z.object({ group: entryDocumentSchema });
export type AssignmentResult = z.infer<typeof assignmentResultSchema>;

/** GET /claims */
export const claimListSchema = z.object({ claims: z.array(claimSchema) });
export type ClaimList = z.infer<typeof claimListSchema>;

/** The data of each event of GET /events. The event's name is its type. */
export const adminEventSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('reset') }).describe('Comes first, and after events were dropped: read the lists again.'),
  z.object({ type: z.literal('catalog') }).describe('A group, profile or template changed.'),
  ...eventSchema.options,
]);
export type AdminEvent = z.infer<typeof adminEventSchema>;
