import { useLayoutEffect, useState } from 'preact/hooks';
import { type ApiError, STATUS } from './api.js';
import { type Fleet, followFleet, Live } from './live.js';
import { Notice } from './parts/blocks.js';
import { Modal } from './parts/dialog.js';
import { Brand, Shell } from './shell.js';
import { SignIn } from './sign-in.js';
import { keptToken, takeToken } from './token.js';

/** Signs in and keeps the connection. What was on show stays through a lost one, and with it any unsaved text. */
export function App() {
  const [session, setSession] = useState({ token: keptToken() });
  const [fleet, setFleet] = useState<Fleet>();
  const [lost, setLost] = useState<ApiError>();
  const signIn = () => setSession({ token: keptToken() });

  // A link pasted into a tab that shows the dashboard loads no page. This listener comes before the router's.
  useLayoutEffect(() => {
    addEventListener('hashchange', (event) => {
      if (!takeToken(new URL(event.oldURL).hash)) return;
      event.stopImmediatePropagation();
      signIn();
    });
  }, []);

  useLayoutEffect(() => {
    if (!session.token) return;
    const onFleet = (next: Fleet) => {
      setFleet(next);
      setLost(undefined);
    };
    return followFleet({ onFleet, onLost: setLost });
  }, [session]);

  const isRefused = lost?.status === STATUS.unauthorized;
  const form = <SignIn isRefused={isRefused} onToken={signIn} />;
  if (fleet) {
    return (
      <Live.Provider value={fleet}>
        <Shell isLive={!lost} />
        {isRefused && <Modal label="Sign in">{form}</Modal>}
      </Live.Provider>
    );
  }
  return (
    <main class="sign-in stack">
      <Brand />
      {!session.token || isRefused ? (
        <div class="card">{form}</div>
      ) : lost ? (
        <Notice tone="warn" role="alert">
          Cannot connect: {lost.message}. Trying again…
        </Notice>
      ) : (
        <p class="quiet" role="status">
          Connecting…
        </p>
      )}
    </main>
  );
}
