import {
  InputError,
  messageOf,
  OutOfSamples,
  ProviderError,
  StoppedError,
  type StopReason,
  VerifierError,
} from '../../core/errors.ts';
import { SettingRefused, Unreachable } from '../../model/faults.ts';

/** An error as JSON. Its kind decides whether a call is repeated, what it costs, and whether the run stops. */
export type PackedError =
  | { kind: 'unreachable' | 'setting' | 'samples' | 'verifier' | 'other'; message: string }
  | { kind: 'provider'; message: string; retryable: boolean; status?: number; retryAfterMs?: number }
  | { kind: 'input'; place: string; problem: string; remedy: string }
  | { kind: 'stopped'; message: string; reason: StopReason };

export function packError(error: unknown): PackedError {
  const message = messageOf(error);
  if (error instanceof Unreachable) return { kind: 'unreachable', message };
  if (error instanceof SettingRefused) return { kind: 'setting', message };
  if (error instanceof OutOfSamples) return { kind: 'samples', message };
  if (error instanceof VerifierError) return { kind: 'verifier', message };
  if (error instanceof StoppedError) return { kind: 'stopped', message, reason: error.reason };
  if (error instanceof InputError) {
    return { kind: 'input', place: error.place, problem: error.problem, remedy: error.remedy };
  }
  if (error instanceof ProviderError) {
    const { retryable, status, retryAfterMs } = error;
    return { kind: 'provider', message, retryable, status, retryAfterMs };
  }
  return { kind: 'other', message: (error instanceof Error && error.stack) || message };
}

export function unpackError(packed: PackedError): Error {
  switch (packed.kind) {
    case 'unreachable':
      return new Unreachable(packed.message);
    case 'setting':
      return new SettingRefused(packed.message);
    case 'samples':
      return new OutOfSamples(packed.message);
    case 'verifier':
      return new VerifierError(packed.message);
    case 'stopped':
      return new StoppedError(packed.reason, packed.message);
    case 'input':
      return new InputError(`On a worker, ${packed.place}`, packed.problem, packed.remedy);
    case 'provider':
      return new ProviderError(packed.message, packed);
    case 'other':
      return new Error(`On a worker: ${packed.message}`);
  }
}
