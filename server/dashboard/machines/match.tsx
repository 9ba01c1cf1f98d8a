import { useId, useState } from 'preact/hooks';
import type { Explanation } from '../../admin/catalog-schemas.js';
import { Card, Chips, Facts } from '../parts/blocks.js';
import { Diagnostics } from '../parts/diagnostics.js';
import { labelTexts } from '../parts/form.js';
import { Listing } from '../parts/listing.js';
import { Tabs } from '../parts/tabs.js';
import { editorFor, href } from '../route.js';

/** A claim stands in for a group, under the name `claim/NAME`. */
export function GroupLink({ group, file }: { group: string; file?: string | undefined }) {
  const claim = /^claim\/(.+)/.exec(group)?.[1];
  return <a href={claim ? href('claims', claim) : (editorFor(file) ?? href('groups', group))}>{group}</a>;
}

export function MatchCard({ explanation }: { explanation: Explanation }) {
  const { group, groupFile, selector, profile, profileFile, labels, rivals, outcome, diagnostics } = explanation;
  const given = labelTexts(explanation.operatorLabels);
  return (
    <Card title={group ? 'Why it matches' : 'Why no group matches'}>
      <div class="columns">
        <Facts
          of={{
            Group: group && <GroupLink group={group} file={groupFile} />,
            Selects: groupFile && (selector ? <Chips of={[selector]} /> : 'every machine'),
            Profile: profile && <a href={editorFor(profileFile) ?? href('profiles', profile)}>{profile}</a>,
            'You set': given.length > 0 && <Chips of={given} />,
            'It sent': <Chips of={labelTexts(labels)} />,
          }}
        />
        {rivals.length > 0 && (
          <div class="reasons">
            <h3>{group ? 'Nearest other groups' : 'Nearest groups'}</h3>
            <ul>
              {rivals.map((rival) => (
                <li>
                  <GroupLink group={rival.group} /> {rival.reason}
                </li>
              ))}
            </ul>
          </div>
        )}
      </div>
      {outcome !== 'absent' && diagnostics.length > 0 && <Diagnostics of={diagnostics} />}
    </Card>
  );
}

const FILE_TITLES: Record<string, string> = {
  ipxe: 'iPXE script',
  ignition: 'Ignition',
  generic: 'Generic',
  cloud: 'Cloud config',
};

export function ServedCard({ explanation }: { explanation: Explanation }) {
  const panel = useId();
  const [chosen, setChosen] = useState<string>();
  const files = Object.entries(explanation.files).filter(([, { outcome }]) => outcome !== 'absent');
  const [name, file] = files.find(([name]) => name === chosen) ?? files[0] ?? [];
  if (!name || !file) return null;
  const tabs = files.map(([key, { outcome }]) => ({
    key,
    title: (
      <>
        {outcome !== 'served' && <span class="dot bad" />}
        {FILE_TITLES[key] ?? key}
      </>
    ),
  }));
  return (
    <Card
      title="What it is served now"
      aside={<Tabs label="Files" panel={panel} tabs={tabs} chosen={name} onChoose={setChosen} />}
    >
      {explanation.localBoot && <p class="quiet">It is sent to its own disk: {explanation.localBoot.reason}.</p>}
      <div id={panel} role="tabpanel" aria-label={FILE_TITLES[name] ?? name}>
        {file.outcome === 'served' ? (
          <Listing>
            {name === 'ignition' ? JSON.stringify(JSON.parse(file.body), null, 2) : file.body.trimEnd()}
          </Listing>
        ) : (
          <Diagnostics of={file.diagnostics} />
        )}
      </div>
    </Card>
  );
}
