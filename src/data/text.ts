import { isAscii, isUtf8 } from 'node:buffer';
import { InputError } from '../core/errors.ts';

/** Called without bytes at the end of the file. */
type Decode = (bytes?: Buffer) => string;

/** Bytes 0x80 to 0x9F. Some Node releases decode `windows-1252` as Latin-1, which lacks these. */
const WINDOWS_1252 = '€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008dŽ\u008f\u0090‘’“”•–—˜™š›œ\u009džŸ';
/** Seen as Latin-1: a UTF-8 accent or punctuation mark, or a whole word in another alphabet. */
const NOT_WESTERN = /[\xc2\xc3][\x80-\xbf]|\xe2\x80[\x80-\xbf]|[\x80-\xff]{6}/;
const SAVE_AS_UTF8 = 'Save the file as UTF-8.';

export function countLineBreaks(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++;
  return count;
}

/** How many bytes at the end may be the start of a UTF-8 character that the next chunk completes. */
function openTail(bytes: Buffer): number {
  for (let back = 1; back <= 3; back++) {
    const byte = bytes[bytes.length - back] ?? 0;
    if (byte >= 0xc0) return back;
    if (byte < 0x80) break;
  }
  return 0;
}

/** UTF-8 or Windows-1252: the first chunk that is not ASCII decides, and the rest must agree. */
function eightBitDecoder(refuse: (textBefore: string) => InputError): Decode {
  let utf8: boolean | undefined;
  let held: Buffer = Buffer.alloc(0);
  return (chunk) => {
    const joined = chunk ? Buffer.concat([held, chunk]) : held;
    const bytes = joined.subarray(0, joined.length - (chunk ? openTail(joined) : 0));
    held = joined.subarray(bytes.length);
    if (isAscii(bytes)) return bytes.toString('latin1');
    utf8 ??= isUtf8(bytes);
    if (utf8 && isUtf8(bytes)) return bytes.toString();
    const latin1 = bytes.toString('latin1');
    const stranger = latin1.search(NOT_WESTERN);
    if (!utf8 && stranger < 0) {
      return latin1.replace(/[\x80-\x9f]/g, (byte) => WINDOWS_1252.charAt(byte.charCodeAt(0) - 0x80));
    }
    throw refuse(isUtf8(bytes) ? latin1.slice(0, stranger) : (bytes.toString().split('\uFFFD')[0] ?? ''));
  };
}

function utf16Decoder(encoding: string, name: string): Decode {
  const decoder = new TextDecoder(encoding, { fatal: true });
  return (bytes) => {
    try {
      return decoder.decode(bytes, { stream: bytes !== undefined });
    } catch (cause) {
      throw new InputError(name, 'the UTF-16 text is damaged or cut short', SAVE_AS_UTF8, { cause });
    }
  };
}

/** By the byte-order mark or, without one, by the zero bytes of the first two letters. */
function utf16Kind(mark: string): string | undefined {
  if (/^(fffe|..00..00)/.test(mark)) return 'utf-16le';
  return /^(feff|00..00)/.test(mark) ? 'utf-16be' : undefined;
}

/** Decodes a file whose first bytes are `mark` (in hex). Every line break comes out as `\n`. */
export async function* decodedText(
  bytes: AsyncIterable<Buffer>,
  mark: string,
  name: string,
): AsyncGenerator<string> {
  let line = 1;
  let started = false;
  let afterReturn = false;
  const refuse = (textBefore: string, problem: string, remedy: string) =>
    new InputError(`${name}, line ${line + countLineBreaks(textBefore)}`, problem, remedy);
  const utf16 = utf16Kind(mark);
  const decode = utf16
    ? utf16Decoder(utf16, name)
    : eightBitDecoder((before) =>
        refuse(before, 'the text mixes encodings, or is neither UTF-8 nor Windows-1252', SAVE_AS_UTF8),
      );
  const clean = (decoded: string): string => {
    if (decoded === '') return '';
    const skip = started ? afterReturn && decoded.startsWith('\n') : decoded.startsWith('\uFEFF');
    const text = decoded.slice(skip ? 1 : 0).replace(/\r\n?/g, '\n');
    started = true;
    afterReturn = decoded.endsWith('\r');
    const zero = text.indexOf('\0');
    if (zero >= 0) {
      const remedy = 'Remove it, or save the data as CSV, JSON or xlsx.';
      throw refuse(text.slice(0, zero), 'there is a zero byte, which text never holds', remedy);
    }
    line += countLineBreaks(text);
    return text;
  };
  for await (const chunk of bytes) yield clean(decode(chunk));
  yield clean(decode());
}
