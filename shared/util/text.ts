/** What a terminal may act on, or lay out in another order: control characters and bidirectional marks. */
const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]+/gu;
/** Those of them that `JSON.stringify` leaves as they are. */
const UNESCAPED = /[\u007f-\u009f\p{Bidi_Control}\u2028\u2029]/gu;

/** Text from a cluster or a file, made safe to print: it cannot move the cursor or start a line of its own. */
export const printable = (text: string): string => text.replace(UNPRINTABLE, ' ');

/** Writes those characters as `\uXXXX`. Inside JSON, that leaves the value the same. */
export const escapeControls = (text: string): string =>
  text.replace(UNESCAPED, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** Indented JSON that is safe to print. */
export const jsonText = (value: unknown): string => escapeControls(JSON.stringify(value, null, 2));

/** At most `length` characters, ending in an ellipsis if some are left out. */
export const shortened = (text: string, length: number): string =>
  text.length > length ? `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…` : text;
