import { EspalierError } from '../core/errors.ts';

/** The protocol does not allow this step now. The message says why, and what to do. */
export class Refusal extends EspalierError {
  override name = 'Refusal';
}

/** A request to the forge failed. `status` is absent when no reply came. */
export class ForgeError extends EspalierError {
  override name = 'ForgeError';
  readonly status: number | undefined;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }
}
