// npm run bench:install            every peer
// npm run bench:install -- NAME …  only these
import { writeFileSync } from 'node:fs';
import { execa } from 'execa';
import { messageOf } from '../../src/core/errors.ts';
import { isInstalled, PEERS, stampOf } from './installed.ts';

const known = Object.keys(PEERS);
const wanted = process.argv.length > 2 ? process.argv.slice(2) : known;
const unknown = wanted.find((name) => !known.includes(name));
if (unknown !== undefined) {
  console.error(`There is no peer \`${unknown}\`. Use one of: ${known.join(', ')}.`);
  process.exit(2);
}

for (const [name, peer] of Object.entries(PEERS).filter(([name]) => wanted.includes(name))) {
  try {
    if (!isInstalled(peer)) {
      for (const [program, ...args] of peer.commands)
        await execa(program, args, { cwd: import.meta.dirname, stdio: 'inherit' });
      const { path, text } = stampOf(peer);
      writeFileSync(path, text);
    }
    console.log(`${name} is installed in ${peer.folder}`);
  } catch (error) {
    console.error(`${name} could not be installed. ${messageOf(error)}`);
    process.exitCode = 1;
  }
}
