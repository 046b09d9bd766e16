import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readLibrary } from '../../src/experience/library-file.ts';
import { certify, loadDomain } from '../../src/index.ts';
import { readCertificate } from '../../src/measure/certificate.ts';
import { scriptedModel } from '../../src/testing.ts';
import { scratch } from '../support/cli.ts';

const FIXTURES = join(import.meta.dirname, 'fixtures');

it.each(readdirSync(FIXTURES))(
  'opens the store, protocol, certificate and library of release %s',
  async (release) => {
    const folder = scratch();
    cpSync(join(FIXTURES, release), folder, { recursive: true });
    const domain = await loadDomain(join(folder, 'domain.yaml'));
    const certificate = readCertificate(join(folder, 'certificate.json'));

    // The model has no reply to give, so the split, each draw's key, the hashes and the look must all be as they were.
    const again = await certify({
      protocol: join(folder, 'protocol.bt'),
      domain,
      models: [scriptedModel([], { name: 'depots' })],
      target: certificate.target,
      store: join(folder, 'store'),
    });
    expect(again.certificate).toMatchObject(certificate);
    expect(readLibrary(join(folder, 'lessons.yaml'), domain.fieldsOf).lessons).not.toEqual([]);
  },
);
