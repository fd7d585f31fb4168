import type { HistoryEntry } from '../overview/history.ts';
import type { Trouble } from '../overview/trouble.ts';
import { counted } from '../util/collections.ts';
import { formatPrice } from '../util/price.ts';
import type { Spend } from './totals.ts';

// The terminal and the console say these alike.

/** "Kind namespace/name" for `Kind/namespace/name`. */
export const describeId = (id: string): string => id.replace(/\/+/, ' ');

export const subjectOf = ({ object, by }: HistoryEntry): string => (object ? describeId(object) : by);

export const titleOf = ({ kind, namespace, name, ...rest }: Trouble): string =>
  name === undefined ? rest.function : describeId([kind, namespace, name].join('/'));

export const describeSpend = ({ nodes, hourly, month, currency }: Spend): string =>
  `${counted(nodes, 'node')}, ${formatPrice(hourly, currency)} an hour, ${formatPrice(month, currency, 2)} this month`;
