// What the catalog's routes take and give. A browser project may import types from here, so nothing of Node's is.
import { z } from 'zod';

const diagnosticSchema = z.object({
  severity: z.enum(['error', 'warning']),
  file: z.string().optional(),
  line: z.int().optional().describe('Counts from 1.'),
  column: z.int().optional().describe('Counts from 1, in UTF-16 code units.'),
  message: z.string(),
  hint: z.string().optional(),
});
export type ApiDiagnostic = z.infer<typeof diagnosticSchema>;

/** The body of every answer with a status of 400 or more. */
export const errorSchema = z.object({
  message: z.string(),
  hint: z.string().optional(),
  diagnostics: z
    .array(diagnosticSchema.extend({ index: z.int().optional().describe('In an import: which machine, from 0.') }))
    .describe('Each thing that is wrong, up to 100. The first error is the message.'),
});
export type ErrorBody = z.infer<typeof errorSchema>;

const entrySummarySchema = z.object({
  id: z.string().describe('What leads to this file in a path.'),
  file: z.string(),
  broken: z.boolean().describe('The file does not parse. The other fields are of its last good version, if any.'),
});

/** GET /groups */
export const groupListSchema = z.object({
  groups: z.array(entrySummarySchema.extend({ profile: z.string().optional(), selector: z.string().optional() })),
});
export type GroupList = z.infer<typeof groupListSchema>;

/** GET /profiles */
export const profileListSchema = z.object({
  profiles: z.array(
    entrySummarySchema.extend({
      os: z.string().optional().describe('Name, channel and version.'),
      installs: z.boolean().describe('It writes an OS to the disk.'),
      groups: z.int().describe('How many groups name it.'),
    }),
  ),
});
export type ProfileList = z.infer<typeof profileListSchema>;

/** The body of PUT /groups/{id} and POST /groups/{id}/check, and of the same for profiles. */
export const entryTextSchema = z.strictObject({ text: z.string().describe('The whole file, comments included.') });
export type EntryText = z.infer<typeof entryTextSchema>;

/** GET and PUT /groups/{id} and /profiles/{id} */
export const entryDocumentSchema = z.object({
  id: z.string(),
  file: z.string(),
  text: z.string(),
  etag: z.string().describe('The ETag header, quotes included. Send it as If-Match to change or delete the file.'),
});
export type EntryDocument = z.infer<typeof entryDocumentSchema>;

/** POST /groups/{id}/check and /profiles/{id}/check */
export const checkResultSchema = z.object({
  file: z.string().describe('Diagnostics of this file are about the text that was sent.'),
  savable: z.boolean().describe('Whether the text parses, which is all that a save needs.'),
  diagnostics: z.array(diagnosticSchema),
});
export type CheckResult = z.infer<typeof checkResultSchema>;

/** GET /catalog */
export const catalogStatusSchema = z.object({
  groups: z.int(),
  profiles: z.int(),
  rendered: z.boolean().describe('Whether every group was rendered too, as is done for up to 200 groups.'),
  errors: z.int(),
  warnings: z.int(),
  diagnostics: z.array(diagnosticSchema).describe('Errors first, and at most 1,000.'),
});
export type CatalogStatus = z.infer<typeof catalogStatusSchema>;

/** The body of POST /explain */
export const explainRequestSchema = z.strictObject({
  mac: z.string(),
  labels: z.record(z.string(), z.string()).optional().describe('What the machine would send beside its MAC.'),
  address: z.union([z.ipv4(), z.ipv6()]).optional().describe('For cidr selectors. The default is 127.0.0.1.'),
});
export type ExplainRequest = z.infer<typeof explainRequestSchema>;

/** POST /explain and GET /machines/{machine}/explain */
export const explanationSchema = z.object({
  labels: z.record(z.string(), z.string()),
  outcome: z.enum(['matched', 'absent', 'held', 'refused']),
  operatorLabels: z.record(z.string(), z.string()).optional().describe('These come before the labels that it sends.'),
  localBoot: z
    .object({ method: z.string(), reason: z.string() })
    .optional()
    .describe('Set if it goes to its own disk, whatever it matches.'),
  group: z.string().nullable().describe('`claim/NAME` for a claim.'),
  groupFile: z.string().optional().describe('A claim has none.'),
  selector: z.string().nullable().describe("The winner's; empty if it selects every machine."),
  profile: z.string().nullable(),
  profileFile: z.string().optional(),
  disk: z.string().optional().describe('Where its next install would go, if its profile installs.'),
  diagnostics: z.array(diagnosticSchema),
  rivals: z.array(z.object({ group: z.string(), reason: z.string() })),
  files: z
    .record(
      z.string(),
      z.union([
        z.object({ outcome: z.literal('served'), body: z.string() }),
        z.object({ outcome: z.enum(['absent', 'held', 'refused']), diagnostics: z.array(diagnosticSchema) }),
      ]),
    )
    .describe('By endpoint: ipxe, ignition, generic and cloud. Empty if it gets nothing.'),
});
export type Explanation = z.infer<typeof explanationSchema>;
