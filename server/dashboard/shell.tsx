import { useRef } from 'preact/hooks';
import type { CatalogStatus } from '../admin/catalog-schemas.js';
import { Groups, Profiles } from './catalog/entries.js';
import { Problems } from './catalog/problems.js';
import { Claims } from './claims/claims.js';
import { Machines } from './machines/machines.js';
import { Notice } from './parts/blocks.js';
import { Dialog } from './parts/dialog.js';
import { Icon } from './parts/icon.js';
import { type Loaded, useCatalog } from './requests.js';
import { href, type Route, Unsaved, useRoute } from './route.js';
import { ThemeButton } from './theme.js';
import { dropToken } from './token.js';

const SECTIONS = {
  machines: 'Machines',
  claims: 'Claims',
  groups: 'Groups',
  profiles: 'Profiles',
  problems: 'Problems',
};

export function Brand() {
  return (
    <div class="brand">
      <img src="dashboard/static/icon.svg" alt="" width={26} height={26} />
      firesteel
    </div>
  );
}

function Page({ route, status }: { route: Route; status: Loaded<CatalogStatus> }) {
  if (route.section === 'claims') return <Claims route={route} />;
  if (route.section === 'groups') return <Groups route={route} />;
  if (route.section === 'profiles') return <Profiles route={route} />;
  if (route.section === 'problems') return <Problems status={status} />;
  return <Machines route={route} />;
}

/** The token goes only with the page, since the user may yet choose to stay with unsaved text. */
function signOut(): void {
  addEventListener('pagehide', dropToken);
  location.reload();
}

export function Shell({ isLive }: { isLive: boolean }) {
  const { route, unsaved, held } = useRoute();
  const status = useCatalog('catalog');
  const main = useRef<HTMLElement>(null);
  const { errors = 0, warnings = 0 } = status.value ?? {};
  return (
    <div class="shell">
      <header class="bar">
        <button type="button" class="button skip" onClick={() => main.current?.focus()}>
          Skip to the page
        </button>
        <Brand />
        <nav aria-label="Sections">
          {Object.entries(SECTIONS).map(([section, title]) => (
            <a href={href(section)} aria-current={section === route.section ? 'page' : undefined}>
              {title}
              {section === 'problems' && errors + warnings > 0 && (
                <span class={`badge ${errors ? 'bad' : 'warn'}`}>{errors + warnings}</span>
              )}
            </a>
          ))}
        </nav>
        <div class="row push">
          <span class={`connection ${isLive ? 'good' : 'warn'}`} role="status">
            <span class="dot" />
            {isLive ? 'Live' : 'Offline'}
          </span>
          <ThemeButton />
          <button type="button" class="button bare" aria-label="Sign out" title="Sign out" onClick={signOut}>
            <Icon name="leave" />
          </button>
        </div>
      </header>
      {!isLive && (
        <div class="offline">
          <Notice tone="warn" role="alert">
            The connection to the server is lost, so this page may be out of date. Trying again…
          </Notice>
        </div>
      )}
      <main ref={main} tabIndex={-1}>
        <Unsaved.Provider value={unsaved}>
          <Page route={route} status={status} />
        </Unsaved.Provider>
      </main>
      {held && (
        <Dialog
          title="Discard your changes?"
          verb="Discard"
          dismissal="Keep editing"
          isDangerous
          onConfirm={held.follow}
          onClose={held.close}
        >
          <p>The text in the editor is not saved.</p>
        </Dialog>
      )}
    </div>
  );
}
