/** What the worker is given. Expected values are not part of it. */
export interface Request {
  code: string;
  entry: string | undefined;
  /** The JSON text of each call's argument list. */
  calls: string[];
  script: string | undefined;
  timeoutMs: number;
}

/** What a call returned: its JSON text, or a description of a value that JSON cannot hold. */
export type Returned = { json: string } | { other: string };

export interface Reply {
  /** One per call, up to the call that `error` stopped. */
  returned: Returned[];
  error?: string;
  /** The index of the call during which `error` arose. */
  failedCall?: number;
  /** How the script failed, by a false assertion or a throw of its own. */
  failure?: string;
  /** Set when the interpreter is no longer fit for another job. */
  spent?: boolean;
}

export const MEMORY_MB = 64;

export const timeoutMessage = (timeoutMs: number) =>
  `it did not finish within ${timeoutMs} ms; look for an endless loop`;
