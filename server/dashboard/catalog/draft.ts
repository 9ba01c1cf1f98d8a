import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import type { CheckResult, EntryDocument, EntryText } from '../../admin/catalog-schemas.js';
import { asApiError, call, pathOf, STATUS } from '../api.js';
import { useFleet } from '../live.js';
import { useLoaded } from '../requests.js';

export type Kind = 'group' | 'profile';

/** A pause in typing after which the text is checked. */
const PAUSE_MS = 200;

/** The group's selector names a MAC kept for documentation (RFC 7042), so that it takes no machine as it stands. */
const STARTERS: Record<Kind, string> = {
  group: '{\n  "profile": "",\n  "selector": { "mac": "00:00:5e:00:53:00" },\n  "metadata": {}\n}\n',
  profile:
    '{\n  "os": { "name": "flatcar", "channel": "stable", "version": "current" },\n  "ssh_authorized_keys": []\n}\n',
};

/** A version of a file; null if there is no file. */
export type Version = EntryDocument | null;

/** A text area knows only one kind of line end. */
export const shownText = (version: Version) => version?.text.replace(/\r\n?/g, '\n');

async function read(path: string): Promise<Version> {
  try {
    return await call<EntryDocument>(path);
  } catch (thrown) {
    if (asApiError(thrown).status === STATUS.notFound) return null;
    throw thrown;
  }
}

/** A file's text as it is being edited, the version that it began from, and the version that the server has now. */
export function useDraft(kind: Kind, id: string) {
  const path = pathOf(`${kind}s`, id);
  const { catalogVersion } = useFleet();
  const [draft, setDraft] = useState<{ base: Version; text: string }>();
  const [latest, setLatest] = useState<Version>();
  const loaded = useLoaded(() => read(path), [catalogVersion]);

  const startOf = (version: Version) => shownText(version) ?? STARTERS[kind];
  const adopt = (version: Version) => setDraft({ base: version, text: startOf(version) });
  const isChanged = draft !== undefined && draft.text !== startOf(draft.base);

  useLayoutEffect(() => {
    const version = loaded.value;
    if (version === undefined) return;
    setLatest(version);
    // With nothing to lose, the editor follows the file.
    if (!isChanged || draft?.text === shownText(version)) adopt(version);
  }, [loaded.value]);

  /** The server refuses unless `over` is the version that it has. */
  async function save(over: Version): Promise<void> {
    if (!draft) return;
    const body: EntryText = { text: over?.text.includes('\r\n') ? draft.text.replaceAll('\n', '\r\n') : draft.text };
    const headers: Record<string, string> = over ? { 'If-Match': over.etag } : { 'If-None-Match': '*' };
    try {
      const saved = await call<EntryDocument>(path, { method: 'PUT', body, headers });
      setLatest(saved);
      setDraft((present) => present && { ...present, base: saved });
    } catch (thrown) {
      if (asApiError(thrown).status === STATUS.preconditionFailed) setLatest(await read(path));
      throw thrown;
    }
  }

  return {
    path,
    draft,
    error: loaded.error,
    isChanged,
    /** What someone else has made of the file since the draft began. */
    rival: draft && latest !== undefined && latest?.etag !== draft.base?.etag ? latest : undefined,
    edit: (text: string) => setDraft((present) => present && { ...present, text }),
    adopt,
    save,
  };
}

/** What the server says of a text, a moment after the last key. */
export function useCheck(path: string, text: string | undefined) {
  const { catalogVersion } = useFleet();
  const [settled, setSettled] = useState(text);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(text), settled === undefined ? 0 : PAUSE_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return useLoaded(async () => {
    if (settled === undefined) return undefined;
    const body: EntryText = { text: settled };
    return { ...(await call<CheckResult>(`${path}/check`, { method: 'POST', body })), text: settled };
  }, [settled, catalogVersion]);
}
