/** One request of a batch. `body` is the JSON that would otherwise be posted. */
export interface BatchLine {
  id: string;
  body: string;
}

/** What a request would have been answered had it been made directly. */
export interface LineResult {
  status: number;
  body: unknown;
}

/** A request that the service never ran, and so did not bill. */
export type Unanswered = 'expired' | 'cancelled';

export interface Ending {
  /** By the id of the line. A reader may mark those that it has `taken`. */
  results: Map<string, LineResult | Unanswered | 'taken'>;
  /** What became of the lines that have no result, if the service says. */
  rest?: Unanswered;
  /** Set when the batch was refused whole. */
  refusal?: { message: string; isQueueFull: boolean };
}

export interface BatchApi {
  /** The most that one batch may hold. */
  limits: { items: number; bytes: number };
  /**
   * Does what is free and may be repeated. `create` then makes the batch, and gives its id. `clue` lets `find`
   * recognise that batch if its id is lost.
   */
  prepare(lines: readonly BatchLine[]): Promise<{ clue: string; create(): Promise<string> }>;
  /** The ids of the batches that fit a clue, made since about that time. */
  find(clue: string, since: number): Promise<string[]>;
  /** How many requests are done, or else the ending. Nothing, if the service does not know the batch. */
  check(id: string): Promise<number | Ending | undefined>;
}
