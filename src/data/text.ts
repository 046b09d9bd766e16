import { isAscii } from 'node:buffer';
import { TextDecoder } from 'node:util';
import { countLineBreaks, encodingOf, linesBeforeDamage, UNICODE } from '../core/encoding.ts';
import { InputError } from '../core/errors.ts';
import { settingName } from '../core/settings.ts';
import { peek } from './bytes.ts';
import type { Reading } from './placed-row.ts';

/** Among more candidates, the detector takes many a Western file with few accents for something else. */
const CANDIDATES = [...UNICODE, 'windows-1252'];

const howToName = () =>
  `name its encoding, such as gbk, shift_jis or windows-1251, with ${settingName('--encoding')} or a domain's \`dataset.encoding\``;

function decoderFor(encoding: string, name: string): TextDecoder {
  try {
    return new TextDecoder(encoding, { fatal: true, ignoreBOM: true });
  } catch (cause) {
    const remedy = 'Use a name such as utf-8, windows-1250, gbk, shift_jis, big5 or euc-kr.';
    throw new InputError(name, `there is no encoding \`${encoding}\``, remedy, { cause });
  }
}

async function* followedBy(first: Buffer, rest: AsyncGenerator<Buffer>): AsyncGenerator<Buffer> {
  yield first;
  yield* rest;
}

async function* decoded(
  bytes: AsyncGenerator<Buffer>,
  decoder: TextDecoder,
  placeAfter: (lines: number) => string,
) {
  const decode = (chunk?: Buffer) => {
    try {
      return decoder.decode(chunk, { stream: chunk !== undefined });
    } catch (cause) {
      const place = placeAfter(chunk ? linesBeforeDamage(chunk, decoder.encoding) : 0);
      const problem = `the text is not ${decoder.encoding}, or mixes encodings`;
      throw new InputError(place, problem, `Save the file as UTF-8, or ${howToName()}.`, { cause });
    }
  };
  for await (const chunk of bytes) yield decode(chunk);
  yield decode();
}

/** The detector is shown the first bytes that are not plain ASCII, since those before tell it nothing. */
async function* detected(
  bytes: AsyncGenerator<Buffer>,
  reading: Reading,
  placeAfter: (lines: number) => string,
) {
  for await (const chunk of bytes) {
    if (isAscii(chunk) && !chunk.includes(0)) {
      yield chunk.toString();
      continue;
    }
    const { head, all } = await peek(followedBy(chunk, bytes), (part) => isAscii(part.subarray(-1)));
    const decoder = decoderFor(encodingOf(Buffer.concat(head), CANDIDATES), reading.name);
    if (!decoder.encoding.startsWith('utf')) {
      reading.warn(
        `${reading.name} is not Unicode, so it is read as Windows-1252. If that garbles it, ${howToName()}.`,
      );
    }
    yield* decoded(all, decoder, placeAfter);
  }
}

/** The text of a file, with no byte-order mark. Every line break comes out as `\n`. */
export async function* decodedText(bytes: AsyncGenerator<Buffer>, reading: Reading): AsyncGenerator<string> {
  const { name, encoding } = reading;
  let line = 1;
  /** The mark at the start, or the second half of a CRLF that the last chunk ended in. */
  let needless = '\uFEFF';
  const placeAfter = (lines: number) => `${name}, line ${line + lines}`;
  const chunks =
    encoding === undefined
      ? detected(bytes, reading, placeAfter)
      : decoded(bytes, decoderFor(encoding, name), placeAfter);
  for await (const chunk of chunks) {
    if (chunk === '') continue;
    const text = chunk.slice(chunk[0] === needless ? 1 : 0).replace(/\r\n?/g, '\n');
    needless = chunk.endsWith('\r') ? '\n' : '';
    const zero = text.indexOf('\0');
    if (zero >= 0) {
      const place = placeAfter(countLineBreaks(text.slice(0, zero)));
      const remedy = 'Remove it, or save the data as CSV, JSON or xlsx.';
      throw new InputError(place, 'there is a zero byte, which text never holds', remedy);
    }
    line += countLineBreaks(text);
    yield text;
  }
}
