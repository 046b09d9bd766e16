import { pick, randomInteger, seededRandom, shuffled } from '../../core/random.ts';
import type { DomainSpec } from '../spec.ts';
import type { Instance } from '../types.ts';

const PEOPLE = 'Ada Bo Cyrus Dina Emil Farah Gus Hana Ivo Jun Kofi Lena Milo Nia Omar Pia'.split(' ');
const RELATIONS = ['manager', 'mentor', 'doctor', 'landlord'];

const TASK = `Answer the question from these facts alone. Reply with the name only.

{{#facts}}
{{.}}
{{/facts}}

{{question}}`;

export function generateFactGraphQueryInstance(seed: number): Instance {
  const random = seededRandom('fact-graph', seed);
  const hops = randomInteger(random, 1, 4);
  const people = shuffled(random, PEOPLE).slice(0, 4 + 2 * hops);
  // One fact for each person and relation, so that a question has one answer.
  const graph = new Map<string, string>();
  const follow = (person: string, relation: string): string => {
    const subject = `${person}'s ${relation}`;
    const other =
      graph.get(subject) ??
      pick(
        random,
        people.filter((name) => name !== person),
      );
    graph.set(subject, other);
    return other;
  };
  const start = pick(random, people);
  const path = Array.from({ length: hops }, () => pick(random, RELATIONS));
  const solution = path.reduce(follow, start);
  while (graph.size < 3 + 4 * hops) follow(pick(random, people), pick(random, RELATIONS));
  return {
    facts: shuffled(random, [...graph]).map(([subject, other]) => `${subject} is ${other}.`),
    question: `Who is ${[start, ...path].join("'s ")}?`,
    hops,
    solution,
  };
}

export function createFactGraphQuerySpec(): DomainSpec {
  return {
    name: 'fact-graph',
    description: 'Follow one to four relations through shuffled facts.',
    taskTemplate: TASK,
    visible: ['hops'],
    maxTokens: 200,
    instanceGenerator: { type: 'function', name: 'generateFactGraphQueryInstance' },
    verifier: {
      type: 'composite',
      rules: [
        { type: 'one_of', values: [...PEOPLE], message: 'Reply with one name and nothing else.' },
        { type: 'equals', fieldRef: 'solution' },
      ],
    },
    slices: { easy: 'hops == 1', medium: 'hops == 2', hard: 'true' },
  };
}
