import type { ComponentChildren } from 'preact';
import { span, timestamp } from '../../shared/util/duration.ts';

const TONES = new Map(
  Object.entries({
    good: ['done', 'live', 'ready'],
    warn: ['wait', 'starting', 'leaving'],
    bad: ['stalled', 'failed', 'silent', 'not watching', 'never heard', 'not ready'],
  }).flatMap(([tone, states]) => states.map((state) => [state, tone] as const)),
);

/** The word says it too, so colour is never the only sign. */
export const Badge = ({ state, tone = TONES.get(state) }: { state: string; tone?: string }) => (
  <span class={`badge ${tone ?? ''}`}>{state === 'wait' ? 'waiting' : state}</span>
);

/** How long ago, or how far ahead, with the time itself as a tooltip. */
export function Age({ of }: { of: number | string | undefined }) {
  const ms = new Date(of ?? NaN).getTime();
  return Number.isNaN(ms) ? null : (
    <time dateTime={timestamp(ms)} title={timestamp(ms)}>
      {span(Date.now() - ms)}
    </time>
  );
}

export const Cause = ({ reason, message }: { reason?: string; message?: string }) => (
  <span>
    <b>{reason}</b> <span class="dim">{message}</span>
  </span>
);

export const Tile = ({
  label,
  tone = '',
  children,
}: {
  label: string;
  tone?: string;
  children: ComponentChildren;
}) => (
  <div class={`tile ${tone}`}>
    <dt>{label}</dt>
    <dd>{children}</dd>
  </div>
);

export const Section = ({ title, children }: { title: string; children: ComponentChildren }) => (
  <section aria-label={title}>
    <h2>{title}</h2>
    {children}
  </section>
);
