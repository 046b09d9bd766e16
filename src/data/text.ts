import { isAscii } from 'node:buffer';
import { TextDecoder } from 'node:util';
import { countLineBreaks, encodingOf, linesBeforeDamage, UNICODE } from '../core/encoding.ts';
import { InputError } from '../core/errors.ts';
import { settingName } from '../core/settings.ts';
import type { Reading } from './placed-row.ts';

/** Among more candidates, the detector takes many a Western file with few accents for something else. */
const CANDIDATES = [...UNICODE, 'utf-32', 'windows-1252'];

const remedy = () =>
  `save it as UTF-8, or name its encoding, such as gbk, shift_jis or windows-1251, with ${settingName('--encoding')} or a domain's \`dataset.encoding\``;

function decoderFor(encoding: string, name: string): TextDecoder {
  try {
    return new TextDecoder(encoding, { fatal: true, ignoreBOM: true });
  } catch (cause) {
    throw new InputError(
      name,
      `the encoding \`${encoding}\` is not supported`,
      `To read the file, ${remedy()}.`,
      { cause },
    );
  }
}

/** Unless an encoding is named, the detector is shown the first bytes that are not plain ASCII, in whole characters. */
async function* decoded(
  bytes: AsyncIterable<Buffer>,
  reading: Reading,
  placeAfter: (lines: number) => string,
) {
  const { name, encoding, warn } = reading;
  let decoder = encoding === undefined ? undefined : decoderFor(encoding, name);
  function decode(chunk: Buffer, stream: boolean): string {
    if (!decoder) {
      const found = encodingOf(chunk, CANDIDATES);
      if (found === undefined) return chunk.toString();
      decoder = decoderFor(found, name);
      if (!decoder.encoding.startsWith('utf'))
        warn(`${name} is not Unicode, so it is read as Windows-1252. If that garbles it, ${remedy()}.`);
    }
    try {
      return decoder.decode(chunk, { stream });
    } catch (cause) {
      const place = placeAfter(linesBeforeDamage(chunk, decoder.encoding));
      const problem = `the text is not ${decoder.encoding}, or mixes encodings`;
      throw new InputError(place, problem, `To read the file, ${remedy()}.`, { cause });
    }
  }
  // Node 20 reads Windows-1252 as Latin-1 in a call that does not stream, so the last call is given no bytes.
  let held: Buffer[] = [];
  for await (const chunk of bytes) {
    held.push(chunk);
    if (!decoder && !isAscii(chunk.subarray(-1))) continue;
    yield decode(Buffer.concat(held), true);
    held = [];
  }
  yield decode(Buffer.concat(held), true) + decode(Buffer.alloc(0), false);
}

/** The text of a file, with no byte-order mark. Every line break comes out as `\n`. */
export async function* decodedText(bytes: AsyncGenerator<Buffer>, reading: Reading): AsyncGenerator<string> {
  let line = 1;
  /** The mark at the start, or the second half of a CRLF that the last chunk ended in. */
  let needless = '\uFEFF';
  const placeAfter = (lines: number) => `${reading.name}, line ${line + lines}`;
  for await (const chunk of decoded(bytes, reading, placeAfter)) {
    if (chunk === '') continue;
    const text = chunk.slice(chunk[0] === needless ? 1 : 0).replace(/\r\n?/g, '\n');
    needless = chunk.endsWith('\r') ? '\n' : '';
    const zero = text.indexOf('\0');
    if (zero >= 0) {
      const place = placeAfter(countLineBreaks(text.slice(0, zero)));
      const problem = 'there is a zero byte, which text never holds';
      throw new InputError(place, problem, 'Remove it, or save the data as CSV, JSON or xlsx.');
    }
    line += countLineBreaks(text);
    yield text;
  }
}
