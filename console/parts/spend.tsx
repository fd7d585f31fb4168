import { useEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import { dailySpend, spendOf, type Day } from '../../shared/inspect/totals.ts';
import type { Usage } from '../../shared/operator/capacity.ts';
import { SECOND } from '../../shared/util/duration.ts';
import { formatPrice } from '../../shared/util/price.ts';
import { Section, Tile } from './marks.tsx';

const HEIGHT = 170;
const DAY_SECONDS = 86_400;
const dayOf = (seconds: number): string =>
  new Date(seconds * SECOND).toLocaleDateString('en', { month: 'short', day: 'numeric', timeZone: 'UTC' });

export const amountsOf = (usages: readonly Usage[], field: 'hourly' | 'month'): string =>
  spendOf(usages)
    .map((each) => formatPrice(each[field], each.currency, field === 'month' ? 2 : 4))
    .join(' + ') || '–';

export const SpendTiles = ({ usages }: { usages: readonly Usage[] }) => (
  <>
    <Tile label="An hour">{amountsOf(usages, 'hourly')}</Tile>
    <Tile label="This month so far">{amountsOf(usages, 'month')}</Tile>
  </>
);

export const SpendCharts = ({ usages }: { usages: readonly Usage[] }) => (
  <>
    {spendOf(usages).map(({ currency }) => (
      <Section title={`Spend by day${currency ? `, in ${currency}` : ''}`}>
        <Chart currency={currency} days={dailySpend(usages.filter((each) => each.currency === currency))} />
      </Section>
    ))}
  </>
);

function Chart({ days, currency }: { days: Day[]; currency?: string }) {
  const box = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const element = box.current;
    if (!element) return undefined;
    const colour = (name: string) => () => getComputedStyle(element).getPropertyValue(name);
    const axis = {
      stroke: colour('--dim'),
      grid: { stroke: colour('--line'), width: 1 },
      ticks: { show: false },
    };
    const price = (amount: number | null): string =>
      amount === null ? '–' : formatPrice(amount, currency, amount > 0 && amount < 0.1 ? 3 : 2);
    const options: uPlot.Options = {
      width: element.clientWidth,
      height: HEIGHT,
      tzDate: (seconds) => uPlot.tzDate(new Date(seconds * SECOND), 'Etc/UTC'),
      cursor: { drag: { x: false }, y: false },
      scales: {
        x: { range: (_, from, to) => [from - DAY_SECONDS / 2, to + DAY_SECONDS / 2] },
        y: { range: (_, __, most) => [0, most * 1.1 || 1] },
      },
      axes: [
        { ...axis, grid: { show: false }, size: 28, values: (_, ticks) => ticks.map(dayOf) },
        { ...axis, size: 72, values: (_, ticks) => ticks.map(price) },
      ],
      series: [
        { label: 'Day', value: (_, seconds: number | null) => (seconds ? dayOf(seconds) : '–') },
        {
          label: 'Spend',
          fill: colour('--accent'),
          paths: uPlot.paths.bars?.({ size: [0.7] }),
          points: { show: false },
          value: (_, amount) => price(amount),
        },
      ],
    };
    const plot = new uPlot(
      options,
      [days.map(({ startMs }) => startMs / SECOND), days.map(({ amount }) => amount)],
      element,
    );
    const resized = new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: HEIGHT }));
    resized.observe(element);
    const [scheme, redraw] = [matchMedia('(prefers-color-scheme: dark)'), () => plot.redraw()];
    scheme.addEventListener('change', redraw);
    return () => {
      scheme.removeEventListener('change', redraw);
      resized.disconnect();
      plot.destroy();
    };
  }, [JSON.stringify(days), currency]);
  const last = days
    .slice(-7)
    .map(({ startMs, amount }) => `${dayOf(startMs / SECOND)}: ${formatPrice(amount, currency, 2)}`);
  return <div class="chart" ref={box} role="img" aria-label={`The last week: ${last.join(', ')}`} />;
}
