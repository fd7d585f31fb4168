import { useEffect, useState } from 'preact/hooks';
import type { FleetStatus, ObjectHistory, ObjectState, PlanView } from '../shared/inspect/views.ts';
import type { Capacity } from '../shared/operator/capacity.ts';
import type { HistoryEntry } from '../shared/overview/history.ts';
import { SECOND } from '../shared/util/duration.ts';
import { href, type Query } from './route.tsx';

const TOKEN = 'outboard-token';
const TIMEOUT_MS = 90 * SECOND;
const RETRY_MS = 3 * SECOND;

interface Api {
  status: FleetStatus;
  objects: ObjectState[];
  capacity: Capacity[];
  object: ObjectHistory;
  plan: PlanView;
  history: HistoryEntry[];
}

/** Nodes take a list of every pod, and a plan calls outside systems, so those are read less often. */
const EVERY_MS = { status: 5, objects: 5, object: 5, history: 10, capacity: 15, plan: 120 };

/** Moves the token out of the address, so that links to views can be shared without it. */
export function takeToken(): boolean {
  const token = new URLSearchParams(location.hash.slice(1)).get('token');
  if (!token) return false;
  localStorage.setItem(TOKEN, token);
  history.replaceState(null, '', location.pathname + location.search);
  return true;
}

export interface Reading<T> {
  /** The last good answer. It stays when a later read fails. */
  data?: T;
  at?: number;
  error?: string;
  everyMs: number;
}

async function get<T>(address: string): Promise<T> {
  const headers = { authorization: `Bearer ${localStorage.getItem(TOKEN) ?? ''}` };
  const response = await fetch(address, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) }).catch(() => {
    throw new Error('the console does not answer; check that its command still runs');
  });
  const body: unknown = await response.json();
  if (!response.ok) throw new Error((body as { error: string }).error);
  return body as T;
}

/** Reads a view again and again while the page is visible. A new `revision` reads it at once. */
export function useLive<View extends keyof Api>(
  view: View,
  query: Query = {},
  revision?: string,
): Reading<Api[View]> {
  const address = href(['api', view], query);
  const everyMs = EVERY_MS[view] * SECOND;
  const [state, setState] = useState<Partial<Reading<Api[View]>> & { address?: string }>({});
  useEffect(() => {
    let [timer, ended, dueAt] = [0, false, 0];
    const tick = async (): Promise<void> => {
      if (!document.hidden && Date.now() >= dueAt) {
        const news = await get<Api[View]>(address).then(
          (data) => ({ data, at: Date.now(), error: undefined }),
          (error: Error) => ({ error: error.message }),
        );
        if (ended) return;
        dueAt = Date.now() + (news.error ? Math.max(RETRY_MS, everyMs / 4) : everyMs);
        setState((before) => ({ ...(before.address === address && before), ...news, address }));
      }
      timer = window.setTimeout(() => void tick(), SECOND / 2);
    };
    void tick();
    return () => {
      ended = true;
      clearTimeout(timer);
    };
  }, [address, everyMs, revision]);
  return { ...(state.address === address && state), everyMs };
}

export function useNow(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), SECOND);
    return () => clearInterval(timer);
  }, []);
  return now;
}
