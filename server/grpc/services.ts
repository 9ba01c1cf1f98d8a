import type { Logger } from 'pino';
import type { BootService, Decision, Denial } from '../boot/boot-service.js';
import { labelsOf } from '../boot/request.js';
import type { Editor, EntryEditor } from '../catalog/editor.js';
import { type FileEditor, Refusal } from '../catalog/editor-files.js';
import type { Fault } from '../source/diagnostic.js';
import { type Mapping, messageOf, required, textAfterPut } from './documents.js';
import { type GroupMessage, groupMapping } from './group-message.js';
import { type ProfileMessage, profileMapping } from './profile-message.js';

/** The fields of all requests. Each method reads those of its own. */
export interface Request {
  id: string;
  name: string;
  config: Buffer;
  group: GroupMessage | null;
  profile: ProfileMessage | null;
  labels: Record<string, string>;
}

/** `log` names the caller. Throws a Fault. */
export type Method = (request: Request, log: Logger) => object | Promise<object>;

async function logged(change: Promise<void>, log: Logger, step: 'put' | 'delete', kind: string, id: string) {
  await change;
  log.info({ step, kind, id }, `${kind} ${id} was ${step === 'put' ? 'put' : 'deleted'} over gRPC`);
  return {};
}

function entryMethods<Message extends { id: string }>(kind: string, entries: EntryEditor, mapping: Mapping<Message>) {
  return {
    put(sent: Message | null, log: Logger) {
      const message = required(sent, kind);
      const { id } = message;
      let lost: Fault | undefined;
      const onLost = (cause: Fault) => {
        lost = cause;
      };
      const put = entries
        .put(id, (present) => textAfterPut(mapping, message, present, onLost))
        .then(() => lost && log.warn({ kind, id }, `a put replaced the whole of a broken file: ${lost.message}`));
      return logged(put, log, 'put', kind, id);
    },
    get: (id: string) => messageOf(mapping, entries.get(id)),
    list: () => entries.list().map((entry) => messageOf(mapping, entry)),
    delete: ({ id }: Request, log: Logger) => logged(entries.delete(id), log, 'delete', kind, id),
  };
}

function configMethods(service: string, files: FileEditor): Record<string, Method> {
  const kind = `${service} config`;
  return {
    [`${service}Put`]: ({ name, config }, log) =>
      logged(
        files.put(name, () => config),
        log,
        'put',
        kind,
        name,
      ),
    [`${service}Get`]: ({ name }) => ({ config: files.get(name) }),
    [`${service}Delete`]: ({ name }, log) => logged(files.delete(name), log, 'delete', kind, name),
  };
}

/** As in matchbox, a sound group whose profile cannot be had is "not found". */
function refusalOf({ outcome, group, diagnostics }: Denial): Refusal {
  const isAbsent = outcome === 'absent' || (group && !group.fault);
  return new Refusal(isAbsent ? 'absent' : 'blocked', diagnostics);
}

/** The methods of each service in proto/services.proto. */
export function createServices(editor: Editor, boot: BootService): Record<string, Record<string, Method>> {
  const groups = entryMethods('group', editor.groups, groupMapping);
  const profiles = entryMethods('profile', editor.profiles, profileMapping);
  // The caller is not the machine, so its address says nothing.
  const decide = ({ labels }: Request): Decision =>
    boot.decide({ labels: labelsOf(Object.entries(labels)), address: '' });
  return {
    Groups: {
      GroupPut: ({ group }, log) => groups.put(group, log),
      GroupGet: ({ id }) => ({ group: groups.get(id) }),
      GroupDelete: groups.delete,
      GroupList: () => ({ groups: groups.list() }),
    },
    Profiles: {
      ProfilePut: ({ profile }, log) => profiles.put(profile, log),
      ProfileGet: ({ id }) => ({ profile: profiles.get(id) }),
      ProfileDelete: profiles.delete,
      ProfileList: () => ({ profiles: profiles.list() }),
    },
    Ignition: configMethods('Ignition', editor.ignition),
    Generic: configMethods('Generic', editor.generic),
    Select: {
      SelectGroup(request) {
        const decision = decide(request);
        const { group } = decision;
        if (group && !group.fault) return { group: messageOf(groupMapping, editor.groups.served(group)) };
        throw refusalOf(decision as Denial);
      },
      SelectProfile(request) {
        const decision = decide(request);
        if (decision.outcome !== 'matched') throw refusalOf(decision);
        return { profile: messageOf(profileMapping, editor.profiles.served(decision.profile)) };
      },
    },
  };
}
