import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';

// All that a view shows is in its address, so that it can be shared and reloaded.

export type Query = Partial<Record<string, string>>;

export function href(steps: readonly string[], query: Query = {}): string {
  const search = new URLSearchParams(
    Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : [])),
  ).toString();
  return `/${steps.map(encodeURIComponent).join('/')}${search && `?${search}`}`;
}

/** `kind` may also be a function's name. */
export const objectHref = (
  cluster: string,
  kind: string,
  { namespace, name }: { namespace?: string; name?: string },
): string => href(['clusters', cluster, 'objects', kind, ...(name ? [name] : [])], { namespace });

export function go(address: string, how: 'pushState' | 'replaceState' = 'pushState'): void {
  history[how](null, '', address);
  dispatchEvent(new PopStateEvent('popstate'));
}

function decoded(step: string): string {
  try {
    return decodeURIComponent(step);
  } catch {
    return step;
  }
}

const read = () => ({
  steps: location.pathname.split('/').filter(Boolean).map(decoded),
  query: Object.fromEntries(new URLSearchParams(location.search)) as Query,
});

export function useRoute() {
  const [route, setRoute] = useState(read);
  useEffect(() => {
    const update = (): void => setRoute(read());
    addEventListener('popstate', update);
    return () => removeEventListener('popstate', update);
  }, []);
  return route;
}

export function setFilter(name: string, value: string): void {
  const { steps, query } = read();
  go(href(steps, { ...query, [name]: value }), 'replaceState');
}

export function Link({
  to,
  current,
  children,
}: {
  to: string;
  current?: boolean;
  children: ComponentChildren;
}) {
  const follow = (event: MouseEvent): void => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(to);
  };
  return (
    <a href={to} onClick={follow} aria-current={current ? 'page' : undefined}>
      {children}
    </a>
  );
}
