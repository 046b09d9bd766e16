import { Transform } from 'node:stream';

const MB = 2 ** 20;
export const MAX_MESSAGE_BYTES = 10 * MB;
/** So much of each end of a long message is kept, to find its id. */
const END_BYTES = 512;
const ID = String.raw`"id"\s*:\s*(-?(?:0|[1-9]\d*)|"[\w .:-]*")`;
/** A member is the message's own if no other object opens before it, or closes after it. */
const [ID_AT_START, ID_AT_END] = [
  new RegExp(String.raw`^\s*\{[^{]*?${ID}`),
  new RegExp(String.raw`${ID}[^{}]*\}\s*$`),
];

function refusalOf(start: Buffer, end: Buffer): string {
  const [, id = 'null'] = ID_AT_START.exec(start.toString()) ?? ID_AT_END.exec(end.toString()) ?? [];
  const message = `A message may be at most ${MAX_MESSAGE_BYTES / MB} MB. Put the rows in a file, and give its path as \`input\`.`;
  return `${JSON.stringify({ jsonrpc: '2.0', id: JSON.parse(id), error: { code: -32600, message } })}\n`;
}

/** Passes on whole lines. The SDK would hang up at one that is too long, so that one is answered here instead. */
export function withoutLongMessages(send: (refusal: string) => void): Transform {
  let pieces: Buffer[] = [];
  let size = 0;
  /** The start of the present line, once it is too long. */
  let start: Buffer | undefined;
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      for (let at = 0; at < chunk.length; ) {
        const lineEnd = chunk.indexOf('\n', at) + 1;
        const piece = chunk.subarray(at, lineEnd || undefined);
        at += piece.length;
        size += piece.length;
        pieces.push(piece);
        if (size > MAX_MESSAGE_BYTES) {
          start ??= Buffer.concat(pieces, END_BYTES);
          pieces = [Buffer.concat(pieces).subarray(-END_BYTES)];
        }
        if (lineEnd === 0) continue;
        if (start) send(refusalOf(start, Buffer.concat(pieces)));
        else this.push(Buffer.concat(pieces));
        [pieces, size, start] = [[], 0, undefined];
      }
      done();
    },
  });
}
