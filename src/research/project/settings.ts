import { InputError } from '../../core/errors.ts';
import { parseFloatText } from '../wire/events.ts';

const UNIT_MS = { s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

/** The `key: value` lines of a Markdown file, code fences included. The last one wins. */
export class Settings {
  readonly #file: string;
  readonly #entries = new Map<string, { value: string; line: number }>();

  constructor(file: string, text: string) {
    this.#file = file;
    text.split('\n').forEach((line, index) => {
      const [, key, value] = /^(\w+)\s*:\s*(.+)$/s.exec(line.trim()) ?? [];
      if (key && value) this.#entries.set(key, { value, line: index + 1 });
    });
  }

  /** `parse` gives `undefined` for a malformed value, which is an error that asks for `expected`. */
  read<T>(key: string, expected: string, parse: (value: string) => T | undefined): T | undefined {
    const entry = this.#entries.get(key);
    if (!entry) return undefined;
    const parsed = parse(entry.value);
    if (parsed !== undefined) return parsed;
    throw new InputError(
      `${this.#file}:${entry.line}`,
      `${key} cannot be \`${entry.value}\``,
      `Write ${expected}.`,
    );
  }

  text(key: string): string | undefined {
    return this.#entries.get(key)?.value;
  }

  integer(key: string, min = 0): number | undefined {
    return this.read(key, `a whole number from ${min}`, (value) =>
      /^\d{1,15}$/.test(value) && Number(value) >= min ? Number(value) : undefined,
    );
  }

  /** A number that is not negative. */
  amount(key: string): number | undefined {
    return this.read(key, 'a number from 0, such as 0.01', (value) => {
      const number = parseFloatText(value);
      return number !== undefined && number >= 0 ? number : undefined;
    });
  }

  choice<const T extends string>(key: string, choices: T[]): T | undefined {
    return this.read(key, choices.join(' or '), (value) => choices.find((choice) => choice === value));
  }

  /** In milliseconds. */
  duration(key: string): number | undefined {
    return this.read(key, 'a whole number and s, m, h or d, such as 24h', (value) => {
      const [, count, unit] = /^(\d+)\s*([smhd])$/.exec(value) ?? [];
      return unit ? Number(count) * UNIT_MS[unit as keyof typeof UNIT_MS] : undefined;
    });
  }
}
