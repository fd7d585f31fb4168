const SYMBOLS: Record<string, string> = { EUR: '€', USD: '$' };

/** With four decimals, since an hour of a small server costs less than a cent. */
export function formatPrice(price: number, currency: string | undefined, decimals = 4): string {
  const symbol = currency && SYMBOLS[currency];
  return symbol
    ? symbol + price.toFixed(decimals)
    : `${price.toFixed(decimals)} ${currency ?? "in the project's currency"}`;
}
