import { type Heartbeat, type Offer, queueName, type Terms, type Traits } from './messages.ts';

const TICKS_UNTIL_FORGOTTEN = 5;

/** The workers that a coordinator has heard from lately, and which of them fit. */
export class Roster {
  private readonly terms: Terms;
  private readonly workers = new Map<string, { heartbeat: Heartbeat; silentTicks: number }>();
  private readonly queuesByModel = new Map<string, string>();

  constructor(terms: Terms) {
    this.terms = terms;
  }

  /** Notes a model as the coordinator knows it, and returns its queue. */
  expect(model: Traits): string {
    const queue = queueName(this.terms, model);
    this.queuesByModel.set(model.name, queue);
    return queue;
  }

  /** Returns why the worker is refused, if it is. */
  hear(heartbeat: Heartbeat): string | undefined {
    const { version, domainHash } = heartbeat.terms;
    if (version !== this.terms.version) {
      return `the worker runs Espalier ${version} and the coordinator ${this.terms.version}. Install one version on both.`;
    }
    if (domainHash !== this.terms.domainHash) return 'its domain differs. Give both the same domain file.';
    this.workers.set(heartbeat.worker, { heartbeat, silentTicks: 0 });
    const other = heartbeat.models.find((model) => {
      const expected = this.queuesByModel.get(model.name);
      return expected !== undefined && expected !== queueName(this.terms, model);
    });
    return other && `its ${other.name} differs in identity or settings. Give all the same model.`;
  }

  tick(): void {
    for (const [id, worker] of this.workers) {
      if (++worker.silentTicks > TICKS_UNTIL_FORGOTTEN) this.workers.delete(id);
    }
  }

  /** A model as a fitting worker describes it. */
  find(name: string): Offer | undefined {
    return this.models().find((model) => model.name === name);
  }

  isServed(queue: string): boolean {
    if (queue === queueName(this.terms)) return this.workers.size > 0;
    return this.models().some((model) => queueName(this.terms, model) === queue);
  }

  private models(): Offer[] {
    return [...this.workers.values()].flatMap(({ heartbeat }) => heartbeat.models);
  }
}
