import { createRequire } from 'node:module';

export const UNICODE = ['utf-16', 'utf-16-le', 'utf-16-be', 'utf-8-sig', 'utf-8'];

/** The detector spells these as Python does. */
const WEB_NAMES: Record<string, string> = {
  'UTF-8-SIG': 'utf-8',
  'utf-16-le': 'utf-16le',
  'utf-16-be': 'utf-16be',
};

/** Which of `candidates` the bytes are in, under the name that `TextDecoder` knows. Plain ASCII tells nothing. */
export function encodingOf(bytes: Buffer, candidates: string[]): string | undefined {
  const telling = bytes.toString('latin1').search(/[\0\x80-\xff]/);
  if (telling < 0) return undefined;
  // Loaded on demand, since it takes a tenth of a second.
  const { chardet }: typeof import('jschardet') = createRequire(import.meta.url)('jschardet');
  const options = { includeEncodings: candidates, noMatchEncoding: candidates.at(-1) };
  // It takes a header that opens like a binary format, as `BMI` does like a bitmap, for that format.
  const shown = telling < 2 ? bytes : Buffer.concat([Buffer.from('  '), bytes]);
  const name = chardet.detect(shown, options).encoding ?? 'utf-8';
  return name === 'UTF-16' && bytes[0] === 0xfe ? 'utf-16be' : (WEB_NAMES[name] ?? name);
}

export function countLineBreaks(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++;
  return count;
}

/** How many whole lines of `bytes` come before the first byte that does not fit the encoding. */
export function linesBeforeDamage(bytes: Uint8Array, encoding: string): number {
  const text = new TextDecoder(encoding).decode(bytes);
  // The first character may be the end of one that an earlier chunk began.
  return countLineBreaks(text.slice(0, Math.max(0, text.search(/(?<=[^\uFFFD])\uFFFD/))));
}
