import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Certificate, describeCertificate, writeCertificate } from '../../certify/certificate.ts';
import { InputError } from '../../core/errors.ts';
import { writeFileAtomic } from '../../core/files.ts';
import { fingerprint } from '../../core/json.ts';
import { parseProtocol } from '../../protocol/parse.ts';
import { printProtocol } from '../../protocol/print.ts';
import type { Protocol } from '../../protocol/types.ts';
import type { Memory, Version, Watched } from '../../store/served.ts';

/** A version that the memory holds, before it has a number. */
export type Draft = Omit<Version, 'number' | 'at' | 'folder'>;

export async function saveVersion(
  memory: Memory,
  protocol: Protocol,
  certificate: Certificate,
): Promise<Draft> {
  const { target, n, correct } = certificate;
  const hash = fingerprint(certificate);
  await memory.put(hash, JSON.stringify({ text: printProtocol(protocol), certificate }));
  return { hash, target, statement: describeCertificate(certificate)[0] ?? '', n, correct };
}

/** Gives a version its number. One that was served before keeps its own. */
export function addVersion(state: Watched, draft: Draft): Version {
  const known = state.versions.find(({ hash }) => hash === draft.hash);
  if (known) return known;
  const number = state.versions.length + 1;
  // The hash keeps a folder from being reused, should the memory be lost and the numbers begin again.
  const folder = `versions/${state.name.replace(/[^\p{L}\p{N}_-]/gu, '-')}/${number}-${draft.hash.slice(0, 8)}`;
  const version = { ...draft, number, at: Date.now(), folder };
  state.versions.push(version);
  return version;
}

/** Reads a version from the memory, and writes it under the store as ordinary files if they are not there. */
export async function openVersion(memory: Memory, store: string, { hash, folder, number }: Version) {
  const saved = await memory.get(hash);
  if (saved === undefined) {
    const remedy = 'Give its protocol.bt to `serve`, to go on from it.';
    throw new InputError(`version ${number}`, 'it is no longer stored', remedy);
  }
  const { text, certificate } = JSON.parse(saved) as { text: string; certificate: Certificate };
  const [protocolPath, certificatePath] = [
    join(store, folder, 'protocol.bt'),
    join(store, folder, 'certificate.json'),
  ];
  if (!existsSync(certificatePath)) {
    writeFileAtomic(protocolPath, text);
    writeCertificate(certificatePath, certificate);
  }
  return { protocol: parseProtocol(text, protocolPath), certificate };
}
