import { z } from 'zod';
import { KUBERNETES_RELEASE, OS_NAMES } from './os.js';

const text = (description: string) => z.string().optional().describe(description);
const list = (description: string) => z.array(z.string()).optional().describe(description);
const metadata = (description: string) => z.record(z.string(), z.unknown()).optional().describe(description);

const release = (description: string) =>
  z.string().regex(KUBERNETES_RELEASE, 'must be a release such as "v1.34.3"').describe(description);

const common = {
  $schema: text('The JSON Schema that an editor checks this file with.'),
  id: text("Defaults to the file's name."),
  name: text('A description for people.'),
  ssh_authorized_keys: list('OpenSSH public keys for the user core.'),
  ignition_snippets: list("Files under ignition/ that are merged over the profile's config, in order."),
};

const anyOf = z.union([z.string(), z.array(z.string())]);

export const groupSchema = z
  .strictObject({
    ...common,
    profile: z.string().min(1).describe('The profile that these machines boot.'),
    selector: z
      .object({
        mac: anyOf.optional().describe('A MAC address, or a prefix such as 52:54:00:*.'),
        uuid: anyOf.optional().describe("The machine's SMBIOS UUID, in either case."),
        serial: anyOf.optional().describe("The machine's SMBIOS serial number."),
        hostname: anyOf.optional().describe('The host name that DHCP gave.'),
        domain: anyOf.optional().describe('The domain that DHCP gave.'),
        arch: anyOf.optional().describe('x86_64, i386 or arm64.'),
        cidr: anyOf.optional().describe("A network that holds the client's address, such as 192.0.2.0/24."),
      })
      .catchall(anyOf)
      .optional()
      .describe('Labels that must all hold; a list means any of its values. With none, every machine matches.'),
    ip: text("The machine's fixed IPv4 address, for firesteel's DHCP server. The selector must name one MAC."),
    hostname: text("The machine's name, for firesteel's DHCP server. Defaults to metadata.hostname."),
    metadata: metadata("Variables for templates, over the profile's."),
    kernel_args: list("Kernel arguments, after the profile's."),
    install_disk: text("The disk that an install goes to, in place of the profile's: a path or a by-id link."),
    install: z
      .strictObject({ disk: text('The same as install_disk.') })
      .optional()
      .describe('Another way to write install_disk. Only a profile can ask for an install.'),
    loader: z
      .enum(['ipxe', 'grub'])
      .optional()
      .describe('What UEFI firmware loads: iPXE, or for Secure Boot shim and GRUB.'),
  })
  .meta({ title: 'firesteel group', description: 'Which machines boot which profile.' });

export const profileSchema = z
  .strictObject({
    ...common,
    os: z
      .strictObject({
        name: z.enum(OS_NAMES).describe('The operating system.'),
        channel: text('The release channel or stream. Defaults to stable.'),
        version: z
          .string()
          .regex(/^(?:current|\d+(?:\.\d+)+)$/, 'must be "current" or a release such as "4593.2.5"')
          .optional()
          .describe('A release, or "current" (the default), which is resolved once and then stays pinned.'),
      })
      .optional()
      .describe('Stands for the kernel, the initrd and the arguments that this OS needs.'),
    install: z
      .strictObject({ disk: text("A path or a by-id link. A group's install_disk replaces it.") })
      .optional()
      .describe('Installs the OS once, to a blank disk. Without it the OS runs from RAM.'),
    kubernetes: z
      .strictObject({ version: release("The kubelet's release."), cni_plugins: release("The CNI plugins' release.") })
      .optional()
      .describe('Lets machines fetch these from /assets. `firesteel cluster render` writes it.'),
    boot: z
      .strictObject({
        kernel: text("The kernel's URL, or its path on this server, such as /assets/vmlinuz."),
        initrd: list('Each initrd, as iPXE takes it: a URL or path, after "--name NAME" if you wish.'),
        args: list('Kernel arguments. They may hold iPXE variables.'),
      })
      .optional()
      .describe('What to boot.'),
    ignition_id: text('The file under ignition/ that /ignition serves.'),
    generic_id: text('The file under generic/ that /generic serves.'),
    cloud_id: text('The file under cloud/ that /cloud serves.'),
    metadata: metadata("Variables for templates; a group's own replace them."),
  })
  .meta({ title: 'firesteel profile', description: 'What a machine boots, and how it is configured.' });

export function toJsonSchema(schema: z.ZodType): object {
  // VS Code reads these two extensions, and then accepts in the file what firesteel accepts.
  const relaxed = { allowComments: true, allowTrailingCommas: true };
  return { ...z.toJSONSchema(schema, { target: 'draft-7' }), ...relaxed };
}

/** The JSON Schemas that editors use, by file name. */
export function jsonSchemas(): Record<string, object> {
  return { 'group.schema.json': toJsonSchema(groupSchema), 'profile.schema.json': toJsonSchema(profileSchema) };
}
