const SYMBOLS: Record<string, string> = { EUR: '€', USD: '$' };

/** With four decimals, since an hour of a small server costs less than a cent. */
export function formatPrice(price: number, currency: string | undefined): string {
  const symbol = currency && SYMBOLS[currency];
  return symbol
    ? symbol + price.toFixed(4)
    : `${price.toFixed(4)} ${currency ?? "in the project's currency"}`;
}
