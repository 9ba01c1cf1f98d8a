import type { GroupList, ProfileList } from '../../admin/catalog-schemas.js';
import { counted } from '../parts/amounts.js';
import { Ask } from '../parts/ask.js';
import { Badge, Empty } from '../parts/blocks.js';
import { Failure } from '../parts/diagnostics.js';
import { Dialog } from '../parts/dialog.js';
import { type Entered, Field } from '../parts/form.js';
import { Index } from '../parts/index-page.js';
import { type Column, naturally } from '../parts/table.js';
import { useCatalog } from '../requests.js';
import { go, href, type Route } from '../route.js';
import type { Kind } from './draft.js';
import { Editor } from './editor.js';

type Group = GroupList['groups'][number];
type Profile = ProfileList['profiles'][number];

function nameColumn<Entry extends Group | Profile>(
  title: string,
  kind: Kind,
  below: (entry: Entry) => string | undefined,
): Column<Entry> {
  return {
    title,
    order: ({ id }) => naturally(id),
    cell: (entry) => (
      <>
        <a href={href(`${kind}s`, entry.id)} tabIndex={-1}>
          {entry.id} {entry.broken && <Badge tone="bad">Broken</Badge>}
        </a>
        <div class="quiet">{below(entry)}</div>
      </>
    ),
  };
}

const GROUP_COLUMNS: Column<Group>[] = [
  nameColumn('Group', 'group', ({ file }) => file),
  {
    title: 'Profile',
    layout: 'from-medium',
    order: ({ profile = '' }) => naturally(profile),
    cell: ({ profile }) => profile,
  },
  {
    title: 'Selects',
    layout: 'broad from-medium',
    order: ({ selector = '' }) => selector,
    cell: ({ selector }) => (selector === '' ? <span class="quiet">every machine</span> : <code>{selector}</code>),
  },
];

const PROFILE_COLUMNS: Column<Profile>[] = [
  nameColumn('Profile', 'profile', ({ file }) => file),
  {
    title: 'System',
    layout: 'from-medium',
    order: ({ os = '' }) => os,
    cell: ({ os }) => os ?? <span class="quiet">its own kernel</span>,
  },
  {
    title: 'Disk',
    layout: 'from-medium',
    order: ({ installs }) => -installs,
    cell: ({ installs }) => (installs ? 'installs once' : <span class="quiet">installs nothing</span>),
  },
  {
    title: 'Used by',
    layout: 'fixed from-medium',
    order: ({ groups }) => -groups,
    cell: ({ groups }) => counted(groups, 'group'),
  },
];

function NewEntry({ kind, isPrimary }: { kind: Kind; isPrimary: boolean }) {
  const open = (entered: Entered) => go(href(`${kind}s`, entered('id').replace(/\.json$/, ''), { new: 1 }));
  return (
    <Ask label={`New ${kind}`} isPrimary={isPrimary}>
      {(close) => (
        <Dialog title={`New ${kind}`} verb="Open the editor" onConfirm={open} onClose={close}>
          <Field label="Name" hint={`It will be saved as ${kind}s/NAME.json.`}>
            {(control) => (
              <input
                {...control}
                name="id"
                required
                pattern="[^\/]*[^\/\s][^\/]*"
                title="A name with no slash"
                autocomplete="off"
                spellcheck={false}
              />
            )}
          </Field>
        </Dialog>
      )}
    </Ask>
  );
}

const NONE: never[] = [];

export function Groups({ route: { id, query } }: { route: Route }) {
  const { value, error } = useCatalog('groups');
  const empty = (
    <Empty icon="file" title="No groups yet">
      <p>A group says which machines boot which profile. Make one here, or assign a profile on a machine's page.</p>
    </Empty>
  );
  return (
    <Index
      section="groups"
      title="Groups"
      chosen={id}
      items={value?.groups ?? NONE}
      columns={GROUP_COLUMNS}
      idOf={(group) => group.id}
      wordsOf={(group) => [group.id, group.file, `profile=${group.profile}`, ...(group.selector?.split(',') ?? [])]}
      action={<NewEntry kind="group" isPrimary={!id} />}
      empty={value ? empty : <Failure error={error} />}
    >
      {id && <Editor key={id} kind="group" id={id} query={query} />}
    </Index>
  );
}

export function Profiles({ route: { id, query } }: { route: Route }) {
  const { value, error } = useCatalog('profiles');
  const empty = (
    <Empty icon="file" title="No profiles yet">
      <p>A profile says what a machine boots, and how it is configured.</p>
    </Empty>
  );
  return (
    <Index
      section="profiles"
      title="Profiles"
      chosen={id}
      items={value?.profiles ?? NONE}
      columns={PROFILE_COLUMNS}
      idOf={(profile) => profile.id}
      wordsOf={(profile) => [profile.id, profile.file, profile.os]}
      action={<NewEntry kind="profile" isPrimary={!id} />}
      empty={value ? empty : <Failure error={error} />}
    >
      {id && <Editor key={id} kind="profile" id={id} query={query} />}
    </Index>
  );
}
