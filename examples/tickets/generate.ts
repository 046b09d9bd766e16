// Prints the dataset: npx tsx examples/tickets/generate.ts [SEED] [ROWS] > examples/tickets/tickets.csv
import { pick, type Random, seededRandom } from '../../src/core/random.ts';
import { CLOSINGS, FILLERS, OPENINGS, PHRASES } from './phrases.ts';

const PLEASANTRY_RATE = 0.25;

function writeMessage(random: Random, phrases: string[]): string {
  return pick(random, phrases)
    .replace(/\(([^)]*)\)/g, (_, choices: string) => pick(random, choices.split('|')))
    .replace(/\{(\w+)\}/g, (_, name: string) => pick(random, FILLERS.get(name) ?? []));
}

const [seed = 'tickets', rows = '1200'] = process.argv.slice(2);
const random = seededRandom(seed);
const sometimes = (options: string[]) => (random() < PLEASANTRY_RATE ? [pick(random, options)] : []);
// No request is used twice, even with another greeting, so no test row has a copy among the training rows.
const used = new Set<string>();

console.log('id,text,team');
for (let tries = 0; used.size < Number(rows); tries++) {
  if (tries > 100_000) throw new Error(`The phrases give only ${used.size} different messages.`);
  const [team, phrases] = pick(random, Object.entries(PHRASES));
  const message = writeMessage(random, phrases);
  if (used.has(message)) continue;
  used.add(message);
  const text = [...sometimes(OPENINGS), message, ...sometimes(CLOSINGS)].join(' ');
  console.log(`T${1000 + used.size},"${text.replaceAll('"', '""')}",${team}`);
}
