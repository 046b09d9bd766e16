import { StoppedError } from '../core/errors.ts';
import { summarize } from '../measure/evaluation.ts';
import type { RowResult } from '../measure/grader.ts';
import type { Row } from '../measure/split.ts';
import { abilitiesOf } from '../model/abilities.ts';
import { modelsOf } from '../protocol/bounds.ts';
import type { Candidate } from './candidate.ts';
import { type Figures, sealedFigures, searchFigures } from './result.ts';
import type { Study } from './study.ts';

/** A batch is sized so that it stays within the allowance even if its rows cost this many times the mean. */
const HEADROOM = 3;
/** A figure from fewer rows would say nothing. */
const FEWEST_ROWS = 10;
/** A model that charges nothing still takes time. It gets this many rows, however short the search was. */
const UNCHARGED_ROWS = 100;

/** Measures the first rows, for as long as the study's cost can stay under `ceiling`. Draws that it has used cost nothing. */
async function measureWithin(study: Study, reference: Candidate, rows: readonly Row[], ceiling: number) {
  const { measurer, pricing } = study;
  const { protocol, edit } = reference;
  const isFree = modelsOf(protocol).every(
    (name) => abilitiesOf(measurer.session.liveModel(name)).isFreeToSample,
  );
  const mostPerRow = isFree ? 0 : HEADROOM * study.standing(reference).price;
  const uncharged = searchFigures(reference).perTask.usd === 0 ? UNCHARGED_ROWS : 0;
  const scored: RowResult[] = [];
  for (let done = 0; done < rows.length; done = scored.length) {
    const allowed = mostPerRow === 0 ? rows.length : (ceiling - pricing.of(study.cost)) / mostPerRow;
    const affordable = Math.max(allowed, uncharged - done);
    if (affordable < 1) break;
    const options = { activity: `Comparing with ${edit}`, stopAtFault: true, done, total: rows.length };
    scored.push(
      ...(await measurer.measure(protocol, rows.slice(done, done + Math.floor(affordable)), options)),
    );
  }
  return scored;
}

/**
 * Measures the references on sealed rows, only to show them beside a choice that is made. They share an `allowance`
 * in the search's own price, and what a cheap one leaves goes to the dearer. One that meets a fault or the end of the
 * budget gets no figure: counting the row as wrong would flatter the grown protocol, and stopping would hold up its certificate.
 */
export async function compare(
  study: Study,
  references: readonly Candidate[],
  rows: readonly Row[],
  allowance: number,
): Promise<Figures[]> {
  const { measurer, goal, pricing } = study;
  const ceiling = pricing.of(study.cost) + allowance;
  const figures = new Map<Candidate, Figures>();
  const cheapestFirst = references.toSorted((a, b) => study.standing(a).price - study.standing(b).price);
  for (const [index, reference] of cheapestFirst.entries()) {
    const leaveOut = (why: string) =>
      measurer.session.warn(`The comparison leaves out ${reference.edit}. ${why}`);
    const spent = pricing.of(study.cost);
    try {
      const scored = await measureWithin(
        study,
        reference,
        rows,
        spent + (ceiling - spent) / (references.length - index),
      );
      if (scored.length < Math.min(FEWEST_ROWS, rows.length))
        leaveOut('It would cost more than the search did.');
      else figures.set(reference, sealedFigures(reference.edit, summarize(scored, goal)));
    } catch (error) {
      if (!(error instanceof StoppedError) || error.reason === 'storage') throw error;
      leaveOut(error.message);
    }
  }
  return references.flatMap((reference) => figures.get(reference) ?? []);
}
