import { seededRandom, shuffled } from '../core/random.ts';
import type { RowResult } from '../measure/grader.ts';
import type { Measurer } from '../measure/measurer.ts';
import type { Row } from '../measure/split.ts';
import { abilitiesOf } from '../model/abilities.ts';
import { modelsOf } from '../protocol/bounds.ts';
import type { Protocol } from '../protocol/types.ts';
import { addTallies, type Claim, testClaims } from './claims/claim.ts';

/** With fewer sealed rows, stopping early would save too little to be worth any of the risk. */
const FEWEST_ROWS = 400;
const EARLIEST_STOP = 100;
/** The share of the risk that the early stops divide among them. The test on all rows keeps the rest. */
const EARLY_SHARE = 0.1;
/** Under this chance that a claim passes, the reading gives up. Giving up can never make a false certificate. */
const HOPELESS = 0.001;

/** A number of rows after which the verdict may be given, and the share of the risk that a pass there may take. */
export interface Stop {
  rows: number;
  riskShare: number;
}

/** Whether reading a row costs money, or may. */
function isPaid({ session, domain, baseline }: Measurer, protocol: Protocol, rows: readonly Row[]): boolean {
  const answering = [protocol, ...(baseline ? [baseline] : [])].flatMap(modelsOf);
  const { judges, teacher } = domain;
  const isLogged = rows.every(({ instance }) => teacher?.loggedReply(instance) !== undefined);
  const called = [...answering, ...[...judges, ...(teacher ? [teacher] : [])].map(({ model }) => model)];
  return called
    .filter((name) => !isLogged || name !== teacher?.model)
    .some((name) => {
      const model = session.liveModel(name);
      const price = model.priceOf?.({ usage: { inputTokens: 1000, outputTokens: 1000 } });
      return !abilitiesOf(model).isFreeToSample && price !== 0;
    });
}

/**
 * After a half of the rows, a quarter, and so on. The shares add up to 1, so the chance that a false claim passes at
 * any stop is within the risk. A claim about a class tends to need all its few rows, so it keeps the whole risk for them.
 */
export function stopsFor(claims: readonly Claim[], total: number): Stop[] {
  const earliest = Math.max(EARLIEST_STOP, ...claims.map((claim) => claim.rowsNeeded()));
  const early: number[] = [];
  for (let rows = total / 2; total >= FEWEST_ROWS && rows >= earliest; rows /= 2)
    early.unshift(Math.ceil(rows));
  const spared = early.length === 0 || claims.some(({ label }) => label !== undefined) ? 0 : EARLY_SHARE;
  return [
    ...early.map((rows) => ({ rows, riskShare: spared / early.length })),
    { rows: total, riskShare: 1 - spared },
  ];
}

/** Whether no more rows need be read: every claim has passed at this risk, or one has no hope on `total` rows. */
export function isSettled(
  claims: readonly Claim[],
  scored: readonly RowResult[],
  risk: number,
  total: number,
) {
  const isHopeless = (claim: Claim) => {
    const tally = addTallies(scored.map(claim.count));
    return claim.size(tally) >= claim.rowsNeeded() && claim.chance(tally, total) < HOPELESS;
  };
  return claims.some(isHopeless) || testClaims(claims, scored, risk).every(({ passed }) => passed);
}

export interface Reading {
  /** In the order of the rows that were given. */
  scored: RowResult[];
  /** The share of the risk at which they may be tested. */
  riskShare: number;
}

/**
 * Reads sealed rows until the verdict is settled. The stops and the order of the rows are fixed beforehand, so neither
 * timing nor the store changes where it ends. The order is a shuffle, since the given one may follow time or groups.
 */
export async function readUntilSettled(
  measurer: Measurer,
  protocol: Protocol,
  rows: readonly Row[],
  { claims, risk, ...pace }: { claims: readonly Claim[]; risk: number; activity: string; trace: boolean },
): Promise<Reading> {
  const total = rows.length;
  const stops = isPaid(measurer, protocol, rows) ? stopsFor(claims, total) : [{ rows: total, riskShare: 1 }];
  const order = stops.length > 1 ? shuffled(seededRandom('sealed rows'), rows) : rows;
  let reading: Reading = { scored: [], riskShare: 0 };
  for (const { rows: end, riskShare } of stops) {
    const done = reading.scored.length;
    const options = { ...pace, stopAtFault: true, done, total };
    const more = await measurer.measure(protocol, order.slice(done, end), options);
    reading = { scored: [...reading.scored, ...more], riskShare };
    if (end < total && isSettled(claims, reading.scored, risk * riskShare, total)) break;
  }
  const byRow = new Map(reading.scored.map((result) => [result.row, result]));
  return { ...reading, scored: rows.flatMap((row) => byRow.get(row) ?? []) };
}
