import { pick, seededRandom, shuffled } from '../../src/core/random.ts';

const CITIES =
  'Paris London Berlin Madrid Rome Vienna Lisbon Dublin Oslo Prague Boston Chicago Denver Seattle Toronto Tokyo Cairo Sydney Delhi Athens'.split(
    ' ',
  );
const DAYS = ['today', 'tomorrow', 'on Monday', 'on Friday', 'next week', 'in March'];

/** FROM and TO are the answer. OTHER is a city that is neither. */
const PHRASINGS = [
  'Book a flight from FROM to TO DAY.',
  'I need to get to TO from FROM DAY.',
  'Any seats to TO DAY? I will be leaving FROM.',
  'I am in FROM and must be in TO DAY.',
  'My meeting is in TO DAY, but I live in FROM.',
  'FROM to TO DAY, one way please.',
  'Arriving in TO DAY, departing FROM.',
  'Get me out of FROM DAY. TO would be ideal.',
  'Not OTHER after all: make it FROM to TO DAY.',
  'I want to fly from FROM to TO DAY, with a stop in OTHER.',
  'My sister from OTHER needs a ticket to TO, starting in FROM.',
  'We head for TO DAY, once we are done in FROM.',
];

/** Generated travel requests, the same ones each time. */
export function trips(count: number): { message: string; origin: string; destination: string }[] {
  const random = seededRandom('trips');
  const byMessage = new Map<string, ReturnType<typeof trips>[number]>();
  while (byMessage.size < count) {
    const [origin = '', destination = '', other = ''] = shuffled(random, CITIES);
    const message = pick(random, PHRASINGS)
      .replace('FROM', origin)
      .replace('TO', destination)
      .replace('OTHER', other)
      .replace('DAY', pick(random, DAYS));
    byMessage.set(message, { message, origin, destination });
  }
  return [...byMessage.values()];
}
