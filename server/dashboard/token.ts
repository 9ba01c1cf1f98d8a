const KEY = 'firesteel.token';

/** The token in a sign-in link, or the text itself if it is no link. */
export const tokenIn = (text: string) => new URLSearchParams(text.split('#').at(-1)).get('token') ?? text.trim();

export const keptToken = () => sessionStorage.getItem(KEY);

export const keepToken = (token: string) => sessionStorage.setItem(KEY, token);

export const dropToken = () => sessionStorage.removeItem(KEY);

/** Moves a token from the address bar to this tab's storage, and says whether there was one. */
export function takeToken(hashAfter = ''): boolean {
  if (!location.hash.startsWith('#token=')) return false;
  keepToken(tokenIn(location.hash));
  history.replaceState(null, '', `${location.pathname}${hashAfter}`);
  return true;
}
