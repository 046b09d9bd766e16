import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

/** Starts the Chromium that CHROMIUM_BIN names, or the one on PATH. */
export function launchChromium() {
  const onPath = (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, 'chromium'));
  const executablePath = process.env.CHROMIUM_BIN || onPath.find((path) => existsSync(path));
  if (!executablePath) throw new Error('Chromium is missing. Run .ci/install-chromium, or set CHROMIUM_BIN.');
  const args = [
    '--disable-gpu',
    '--disable-quic',
    '--disable-background-networking',
    '--disable-component-update',
  ];
  return chromium.launch({ executablePath, args });
}
