import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type Certificate, certificateAt, forgottenLooks, writeCertificate } from '../certify/certificate.ts';
import { assertWritable, readTextFile, writeFileAtomic } from '../core/files.ts';
import { sha256 } from '../core/json.ts';
import { printProtocol } from '../protocol/print.ts';
import type { Protocol } from '../protocol/types.ts';

const FRONT_FILE = /^\d{2,}\.bt$/;
/** The hashes of the front as it was written, by which a later search knows a file that was edited. */
const FRONT_HASHES = '.front-hashes';

/** Fails before anything is spent if the results would have nowhere to go. */
export function prepareOutput(out: string): void {
  for (const name of ['protocol.bt', 'certificate.json', 'report.html']) assertWritable(join(out, name));
  if (existsSync(join(out, 'front'))) assertWritable(join(out, 'front', '01.bt'));
}

/** Copies the files of the front that no search wrote as they are now. */
function keepEdited(out: string, paths: readonly string[], warn: (warning: string) => void): void {
  const written = existsSync(join(out, FRONT_HASHES)) ? readTextFile(join(out, FRONT_HASHES)) : '';
  for (const path of paths) {
    const bytes = readFileSync(path);
    if (written.includes(sha256(bytes))) continue;
    const copy = join(out, 'earlier', sha256(bytes).slice(0, 12), basename(path));
    writeFileAtomic(copy, bytes);
    warn(`${path} may have been edited, so it was moved to ${copy}.`);
  }
}

/** Replaces an earlier search's front, and returns the path of each protocol. */
export function writeFront(
  out: string,
  front: readonly Protocol[],
  warn: (warning: string) => void,
): string[] {
  const folder = join(out, 'front');
  const names = existsSync(folder) ? readdirSync(folder) : [];
  const earlier = names.filter((name) => FRONT_FILE.test(name)).map((name) => join(folder, name));
  keepEdited(out, earlier, warn);
  const files = front.map((protocol, index) => {
    const [path, text] = [join(folder, `${String(index + 1).padStart(2, '0')}.bt`), printProtocol(protocol)];
    writeFileAtomic(path, text);
    return { path, hash: sha256(text) };
  });
  writeFileAtomic(join(out, FRONT_HASHES), files.map(({ hash }) => `${hash}\n`).join(''));
  const paths = files.map(({ path }) => path);
  for (const path of earlier) if (!paths.includes(path)) rmSync(path);
  return paths;
}

/** Copies a protocol that is about to be replaced, and its certificate, to a folder named after its content. */
function keepEarlier(out: string, protocolPath: string, certificatePath: string): string {
  const folder = join(out, 'earlier', sha256(readTextFile(protocolPath)).slice(0, 12));
  for (const path of [protocolPath, certificatePath].filter(existsSync)) {
    writeFileAtomic(join(folder, basename(path)), readTextFile(path));
  }
  return folder;
}

/** An old certificate goes first and the new one comes last, so none ever stands beside another protocol. */
export function writeChosen(
  out: string,
  text: string,
  certificate: Certificate | null,
  warn: (warning: string) => void,
): string {
  const [protocolPath, certificatePath] = [join(out, 'protocol.bt'), join(out, 'certificate.json')];
  const losesCertificate = existsSync(certificatePath) && !certificate;
  const earlier = certificateAt(certificatePath);
  if (existsSync(protocolPath) && (losesCertificate || readTextFile(protocolPath) !== text)) {
    const folder = keepEarlier(out, protocolPath, certificatePath);
    if (earlier?.certified && !certificate?.certified)
      warn(
        `${protocolPath} was certified, and what replaces it is not. The certified one is now in ${folder}.`,
      );
  }
  const doubt = certificate && forgottenLooks(earlier, certificate);
  if (doubt) warn(doubt);
  rmSync(certificatePath, { force: true });
  writeFileAtomic(protocolPath, text);
  if (certificate) writeCertificate(certificatePath, certificate);
  return protocolPath;
}

/** What a stopped search has found. It leaves the files of a finished one alone. */
export function writeBestSoFar(out: string, text: string): string {
  const path = join(out, 'best-so-far.bt');
  writeFileAtomic(path, text);
  return path;
}

export function removeBestSoFar(out: string): void {
  rmSync(join(out, 'best-so-far.bt'), { force: true });
}
