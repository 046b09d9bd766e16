/** What the slow steps before a model's first answer have in common. */
export interface Job {
  /** The model's name as the user wrote it. */
  name: string;
  signal: AbortSignal;
  /** Takes one line of progress. */
  report: (line: string) => void;
}
