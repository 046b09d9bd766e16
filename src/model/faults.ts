import { ProviderError } from '../core/errors.ts';
import type { CallContext } from './types.ts';

/** No connection was made, so the request reached no server and cost nothing. */
export class Unreachable extends ProviderError {
  constructor(message: string) {
    super(message, { retryable: true });
  }
}

/** The service took the request, and gave no whole reply in time. */
export class TimedOut extends ProviderError {
  constructor(message: string) {
    super(message, { retryable: true });
  }
}

/** The service refused a setting, which the model has now given up: the same call, made again, leaves it out. */
export class SettingRefused extends ProviderError {
  constructor(message: string) {
    super(message, { retryable: true, status: 400, retryAfterMs: 0 });
  }
}

export interface HostedContext extends CallContext {
  /** The caller counts requests, so the model throws `SettingRefused` where it would otherwise send again. */
  metered?: true;
}
