// Prints the dataset: npx tsx examples/tickets/generate.ts [SEED] > examples/tickets/tickets.csv
import { pick, type Random, seededRandom, shuffled } from '../../src/core/random.ts';
import { CLOSINGS, FILLERS, OPENINGS, PHRASES } from './phrases.ts';

const PLEASANTRY_RATE = 0.4;
const MESSAGES_PER_PHRASING = 3;

function fillIn(random: Random, phrasing: string): string {
  return phrasing
    .replace(/\(([^)]*)\)/g, (_, choices: string) => pick(random, choices.split('|')))
    .replace(/\{(\w+)\}/g, (_, name: string) => pick(random, FILLERS.get(name) ?? []));
}

const random = seededRandom(process.argv[2] ?? 'tickets');
const sometimes = (options: string[]) => (random() < PLEASANTRY_RATE ? [pick(random, options)] : []);
const phrasings = Object.entries(PHRASES).flatMap(([team, each]) =>
  each.map((phrasing) => ({ team, phrasing })),
);
const rows = shuffled(random, phrasings).flatMap(({ team, phrasing }, number) => {
  const texts = new Set<string>();
  while (texts.size < MESSAGES_PER_PHRASING)
    texts.add([...sometimes(OPENINGS), fillIn(random, phrasing), ...sometimes(CLOSINGS)].join(' '));
  return [...texts].map((text) => `"${text.replaceAll('"', '""')}",${team},P${number + 1}`);
});

console.log('id,text,team,phrasing_id');
for (const [index, row] of shuffled(random, rows).entries()) console.log(`T${1001 + index},${row}`);
