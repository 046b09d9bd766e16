import { InvalidArgumentError, Option } from 'commander';

function numberWhere(holds: (value: number) => boolean, remedy: string) {
  return (text: string): number => {
    const value = /^[+-]?[\d.]+(e[+-]?\d+)?$/i.test(text) ? Number(text) : Number.NaN;
    if (Number.isFinite(value) && holds(value)) return value;
    throw new InvalidArgumentError(remedy);
  };
}

export const decimal = numberWhere(() => true, 'Give a number, such as 0.8125.');
export const amount = numberWhere((value) => value >= 0, 'Give a number from 0.');
export const proportion = numberWhere((value) => value > 0 && value < 1, 'Give a number between 0 and 1.');
export const whole = numberWhere(
  (value) => Number.isSafeInteger(value) && value >= 0,
  'Give a whole number.',
);
export const positive = numberWhere(
  (value) => Number.isSafeInteger(value) && value > 0,
  'Give a whole number from 1.',
);
export const seconds = numberWhere(
  (value) => value >= 1 && value <= 604_800,
  'Give from 1 to 604800 seconds.',
);
export const reference = (text: string): number => positive(text.replace(/^#/, ''));

export function commit(text: string): string {
  if (/^[\da-f]{7,64}$/.test(text)) return text;
  throw new InvalidArgumentError('Give at least 7 digits of a commit id.');
}

/** A required flag with a fixed list of values, which may be typed with hyphens. */
export function oneOf(flags: string, description: string, choices: string[]): Option {
  return new Option(flags, description)
    .choices(choices)
    .makeOptionMandatory()
    .argParser((text) => {
      const value = text.replaceAll('-', '_');
      if (choices.includes(value)) return value;
      throw new InvalidArgumentError(`Use one of: ${choices.join(', ')}.`);
    });
}
