/** How long a check stands. It bounds how late a pause, a takeover or an upstream leader is noticed. */
export const FRESH_MS = 5000;
/** After this long, every function has seen a change. */
export const NOTICE_MS = FRESH_MS + 1000;

/** Answers that are kept for a moment, and shared by those who ask meanwhile. A failure is not kept. */
export class Recent<T> {
  readonly #freshMs: number;
  readonly #answers = new Map<string, { askedAt: number; answer: Promise<T> }>();

  constructor(freshMs: number) {
    this.#freshMs = freshMs;
  }

  get(id: string, ask: () => Promise<T>): Promise<T> {
    // The wall clock, which keeps going while Lambda has the process frozen.
    const now = Date.now();
    const kept = this.#answers.get(id);
    if (kept && Math.abs(now - kept.askedAt) < this.#freshMs) return kept.answer;
    const entry = { askedAt: now, answer: ask() };
    this.#answers.set(id, entry);
    entry.answer.catch(() => {
      if (this.#answers.get(id) === entry) this.#answers.delete(id);
    });
    return entry.answer;
  }
}
