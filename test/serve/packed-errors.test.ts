import { expect, test } from 'vitest';
import {
  InputError,
  OutOfSamples,
  ProviderError,
  StoppedError,
  VerifierError,
} from '../../src/core/errors.ts';
import { SettingRefused, Unreachable } from '../../src/model/faults.ts';
import { packError, unpackError } from '../../src/session/queue/packed-errors.ts';

test.each([
  new ProviderError('busy', { retryable: true, status: 429, retryAfterMs: 5 }),
  new Unreachable('refused'),
  new SettingRefused('temperature'),
  new StoppedError('quota', 'spent'),
  new OutOfSamples('none left'),
  new VerifierError('broken'),
  new InputError('KEY', 'it is wrong', 'Mend it.'),
])('$name "$message" comes back from a worker as it was thrown', (error) => {
  const arrived = unpackError(JSON.parse(JSON.stringify(packError(error))));
  expect(arrived.constructor).toBe(error.constructor);
  expect(arrived.message).toContain(error.message);
  expect({ ...arrived, place: undefined }).toEqual({ ...error, place: undefined });
});
