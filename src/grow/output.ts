import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { type Certificate, certificateAt, forgottenLooks, writeCertificate } from '../certify/certificate.ts';
import { fileError, readTextFile, writeFileAtomic } from '../core/files.ts';
import { sha256 } from '../core/json.ts';
import { printProtocol } from '../protocol/print.ts';
import type { Protocol } from '../protocol/types.ts';

const FRONT_FILE = /^\d{2,}\.bt$/;

/** Fails before anything is spent if the results would have nowhere to go. */
export function prepareOutput(out: string): void {
  try {
    mkdirSync(out, { recursive: true });
  } catch (error) {
    throw fileError(out, error);
  }
}

/** Replaces an earlier search's front, and returns the path of each protocol. */
export function writeFront(out: string, front: readonly Protocol[]): string[] {
  const folder = join(out, 'front');
  const paths = front.map((protocol, index) => {
    const path = join(folder, `${String(index + 1).padStart(2, '0')}.bt`);
    writeFileAtomic(path, printProtocol(protocol));
    return path;
  });
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    if (FRONT_FILE.test(name) && !paths.includes(join(folder, name))) rmSync(join(folder, name));
  }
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
