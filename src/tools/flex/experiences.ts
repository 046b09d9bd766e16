import { InputError } from '../../core/errors.ts';
import { fingerprint, isRecord, own } from '../../core/json.ts';
import type { Experience, ExperienceLibrary, FlexOptions, Zone } from './options.ts';
import type { DocumentStore, TextStore } from './stores.ts';

const ZONES = ['golden', 'warning'] as const;
const DEFAULT_CAPACITY = 200;
const SECTION = 'flex/library';

const keyOf = (zone: Zone, text: string) => `${zone}:${text}`.toLowerCase();

function entriesOf(given: unknown, fixedZone?: Zone): Experience[] {
  return [given].flat().flatMap((entry) => {
    const text = typeof entry === 'string' ? entry : own(entry, 'text');
    if (typeof text !== 'string' || text.trim() === '') return [];
    const [id, metadata] = [own(entry, 'id'), own(entry, 'metadata')];
    const named = String(own(metadata, 'zone') ?? own(entry, 'zone')).toLowerCase();
    const zone = fixedZone ?? (named === 'warning' ? 'warning' : 'golden');
    return {
      id: typeof id === 'string' ? id : `exp-${fingerprint(keyOf(zone, text)).slice(0, 12)}`,
      text,
      metadata: { ...(isRecord(metadata) && metadata), zone },
    };
  });
}

/** Reads a list of entries, one entry, `{ experiences }` or `{ golden, warning }`. */
function experiencesIn(given: unknown): Experience[] {
  return [
    ...entriesOf(own(given, 'experiences') ?? given),
    ...ZONES.flatMap((zone) => entriesOf(own(given, zone), zone)),
  ];
}

function capacityOf(option: string, value = DEFAULT_CAPACITY): number {
  if (value >= 0 && (Number.isInteger(value) || value === Infinity)) return value;
  throw new InputError(option, `${value} is out of range`, 'Give a whole number of at least 0.');
}

export interface Experiences {
  /** Changed in place, so that a reference to it stays current. */
  library: ExperienceLibrary;
  /** Adds those that are new, drops the oldest beyond capacity, and gives how many were new. */
  apply(given: unknown): number;
}

/** The tool's library: the initial one, then what the document store kept. Both stores follow its changes. */
export function openExperiences(
  options: FlexOptions,
  documents: DocumentStore,
  texts?: TextStore,
): Experiences {
  const capacity = {
    golden: capacityOf('maxGolden', options.maxGolden),
    warning: capacityOf('maxWarning', options.maxWarning),
  };
  const library: ExperienceLibrary = { golden: [], warning: [] };

  function apply(given: unknown): number {
    const known = new Set(ZONES.flatMap((zone) => library[zone].map(({ text }) => keyOf(zone, text))));
    const before = known.size;
    for (const entry of experiencesIn(given)) {
      const { zone } = entry.metadata;
      if (known.has(keyOf(zone, entry.text))) continue;
      known.add(keyOf(zone, entry.text));
      library[zone].push(entry);
      texts?.add(entry);
    }
    for (const zone of ZONES) {
      const excess = Math.max(0, library[zone].length - capacity[zone]);
      for (const { id } of library[zone].splice(0, excess)) texts?.delete(id);
    }
    documents.set(SECTION, library);
    return known.size - before;
  }

  const { initialLibrary: initial } = options;
  apply([
    ...(Array.isArray(initial) ? entriesOf(initial, 'golden') : experiencesIn(initial)),
    ...experiencesIn(documents.get(SECTION)),
  ]);
  return { library, apply };
}
