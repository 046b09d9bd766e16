import { StoppedError } from '../core/errors.ts';
import { excerpt } from '../core/format.ts';
import { settingName } from '../core/settings.ts';
import { hasReasoned } from '../model/tokens.ts';
import type { Reply } from '../model/types.ts';

/** A name such as `openrouter/auto`, which is meant to pick a model for each request. */
export const isRouter = (name: string): boolean => /\b(auto|router)$/i.test(name);

type Versions = Map<string, Set<string>>;

const listed = (versions: ReadonlySet<string>) =>
  [...versions]
    .sort()
    .map((each) => excerpt(each, 80))
    .join(' and ');

/** What replies, paid or replayed, have shown of the models behind their names. */
export class Sightings {
  readonly #reasoners = new Set<string>();
  readonly #versions: Versions = new Map();
  #watched: Versions | undefined;

  /** Returns a warning if another model than before has answered to this name. */
  note(name: string, reply: Reply): string[] {
    if (hasReasoned(reply)) this.#reasoners.add(name);
    const { servedBy } = reply;
    if (servedBy === undefined || isRouter(name)) return [];
    this.#watched?.set(name, (this.#watched.get(name) ?? new Set<string>()).add(servedBy));
    const versions = this.#versions.get(name) ?? new Set<string>();
    const isChange = versions.size === 1 && !versions.has(servedBy);
    this.#versions.set(name, versions.add(servedBy));
    return isChange
      ? [`${name} was answered by ${listed(versions)}. To hold it still, name one version.`]
      : [];
  }

  hasReasoned(name: string): boolean {
    return this.#reasoners.has(name);
  }

  /** Runs a measurement, and refuses its result if two models answered to one name in it. */
  async ofOneVersion<T>(measure: () => Promise<T>): Promise<T> {
    // Draws that an earlier measurement has read are not seen again, so what it saw still counts.
    this.#watched ??= new Map();
    const result = await measure();
    const [name, versions] = [...this.#watched].find(([, { size }]) => size > 1) ?? [];
    if (!versions) return result;
    throw new StoppedError(
      'outage',
      `${name} was answered by ${listed(versions)} on the sealed rows, so a certificate would describe neither. Name one version, or run it again with ${settingName('--fresh')} once the service has settled on one.`,
    );
  }
}
