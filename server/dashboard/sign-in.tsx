import { Notice, Title } from './parts/blocks.js';
import { Field, submitted } from './parts/form.js';
import { keepToken, tokenIn } from './token.js';

export function SignIn({ isRefused, onToken }: { isRefused: boolean; onToken(): void }) {
  const onSubmit = submitted((entered) => {
    keepToken(tokenIn(entered('token')));
    onToken();
  });
  return (
    <form class="stack" onSubmit={onSubmit}>
      <Title>Sign in</Title>
      {isRefused && (
        <Notice tone="bad" role="alert">
          The server does not know that token. It may be another server's, or cut short.
        </Notice>
      )}
      <p>Run this in the server's data directory, and open the link that it prints:</p>
      <pre class="command">firesteel ui</pre>
      <Field label="Or paste the link or the token" hint="It is kept for this tab only.">
        {(control) => <input {...control} name="token" type="password" autocomplete="off" required />}
      </Field>
      <button type="submit" class="button primary">
        Sign in
      </button>
    </form>
  );
}
