import type { CatalogStatus } from '../../admin/catalog-schemas.js';
import { counted, number } from '../parts/amounts.js';
import { Card, Empty, Notice, Title } from '../parts/blocks.js';
import { Diagnostics, Failure } from '../parts/diagnostics.js';
import type { Loaded } from '../requests.js';

function Findings({
  status: { groups, profiles, errors, warnings, diagnostics, rendered },
}: {
  status: CatalogStatus;
}) {
  const list = (severity: 'error' | 'warning', count: number, effect: string) =>
    count > 0 && (
      <Card title={counted(count, severity)} aside={<span class="quiet">{effect}</span>}>
        <Diagnostics of={diagnostics.filter((diagnostic) => diagnostic.severity === severity)} />
      </Card>
    );
  return (
    <>
      {!rendered && (
        <Notice tone="plain">
          <p>
            With this many groups, their configs are not rendered here. <code>firesteel validate</code> renders them
            all.
          </p>
        </Notice>
      )}
      {errors + warnings === 0 && (
        <div class="card">
          <Empty icon="check" title="Nothing is wrong">
            <p>
              {counted(groups, 'group')} and {counted(profiles, 'profile')} were checked, and are checked again whenever
              a file changes.
            </p>
          </Empty>
        </div>
      )}
      {list('error', errors, 'The machines concerned wait, or get the last good version of the file.')}
      {list('warning', warnings, 'These are served as they are.')}
      {errors + warnings > diagnostics.length && (
        <p class="quiet">
          These are the first {number(diagnostics.length)}. <code>firesteel validate</code> lists them all.
        </p>
      )}
    </>
  );
}

export function Problems({ status: { value, error } }: { status: Loaded<CatalogStatus> }) {
  return (
    <div class="page reading stack">
      <header class="heading">
        <Title>Problems</Title>
      </header>
      <Failure error={error} />
      {value && <Findings status={value} />}
    </div>
  );
}
