import { seededRandom, shuffled } from '../../src/core/random.ts';
import { defineDomain } from '../../src/domain/define.ts';
import type { Domain } from '../../src/domain/types.ts';
import { compileProtocol } from '../../src/engine/program.ts';
import { grow } from '../../src/grow/grow.ts';
import { type Row, splitDomain } from '../../src/measure/split.ts';
import type { NamedModel } from '../../src/model/types.ts';
import { parseProtocol } from '../../src/protocol/parse.ts';
import type { Protocol } from '../../src/protocol/types.ts';
import { mean } from '../../src/stats/summary.ts';
import { domainSpecOf, type RecordedTask } from '../support/recorded.ts';
import { efficient, type Point, type Tuned } from './curves.ts';
import { playRules, rivalRules } from './rivals.ts';

/** Orders of each question's samples, over which a rival's figures are averaged. */
const RIVAL_ORDERS = 16;

/** One setting of a rival on one model: its mean outcome on each question, by id. */
export interface RivalSetting {
  family: string;
  setting: string;
  model: string;
  outcomes: Map<string, Point>;
}

/** Plays every rival setting on every question once, with the grader that Espalier uses. */
export function rivalSettings(task: RecordedTask): RivalSetting[] {
  const domain = defineDomain(domainSpecOf(task));
  return task.models.flatMap(({ name, price, samples }) => {
    const depth = Math.min(64, Math.max(...[...samples.values()].map(({ length }) => length)));
    const rules = rivalRules(depth);
    const settings = rules.map(({ family, setting }) => ({
      family,
      setting,
      model: name,
      outcomes: new Map<string, Point>(),
    }));
    for (const { id, answer } of task.rows) {
      const drawn = (samples.get(id) ?? []).map(({ text, inputTokens, outputTokens }) => {
        const read = domain.read(text);
        const usd = (inputTokens * price.input + outputTokens * price.output) / 1e6;
        return { answer: read.text ? read.key : undefined, right: read.key === domain.read(answer).key, usd };
      });
      const plays = Array.from({ length: RIVAL_ORDERS }, (_, order) =>
        playRules(rules, shuffled(seededRandom(id, order), drawn).slice(0, depth)),
      );
      settings.forEach(({ outcomes }, rule) => {
        outcomes.set(id, {
          accuracy: mean(plays.map((play) => Number(play[rule]?.right))),
          usd: mean(plays.map((play) => play[rule]?.usd ?? 0)),
        });
      });
    }
    return settings;
  });
}

export function pointOn({ outcomes }: RivalSetting, ids: readonly string[]): Point {
  const points = ids.flatMap((id) => outcomes.get(id) ?? []);
  return { accuracy: mean(points.map(({ accuracy }) => accuracy)), usd: mean(points.map(({ usd }) => usd)) };
}

/** Runs a protocol in the engine on rows that no search saw, once for each set of models. */
export async function heldOutPoint(
  protocol: Protocol,
  domain: Domain,
  rows: readonly Row[],
  orders: readonly NamedModel[][],
): Promise<Point> {
  const [right, usd]: [number[], number[]] = [[], []];
  for (const models of orders) {
    const program = compileProtocol(protocol, {
      domain,
      model: (name) => models.find((each) => each.name === name) as NamedModel,
    });
    for (const { task, instance } of rows) {
      const { answer, cost } = await program(task);
      right.push(Number(answer !== undefined && (await domain.grade(answer, instance)).passed));
      usd.push(cost.usd ?? Number.NaN);
    }
  }
  return { accuracy: mean(right), usd: mean(usd) };
}

export interface Contest {
  task: RecordedTask;
  rivals: readonly RivalSetting[];
  /** The task's models under several seeds, each of which orders the samples differently. */
  orders: readonly NamedModel[][];
  target: number;
  /** Tune on only so many rows of the search half. The rest are held out too. */
  searchRows?: number;
}

/** Every method's front on one split, each tuned on the same search rows alone. */
export async function playSplit(
  { task, rivals, orders, target, searchRows = Infinity }: Contest,
  split: number,
): Promise<Record<string, Tuned[]>> {
  const domain = defineDomain(domainSpecOf(task, split));
  const halves = await splitDomain(domain, {});
  const idsOf = (rows: Row[]) => rows.map(({ task }) => task.id ?? '');
  const [search, spare] = [halves.search.slice(0, searchRows), halves.search.slice(searchRows)];
  const unseen = [...halves.sealed, ...spare];
  const spareIds = new Set(idsOf(spare));
  const rows = task.rows.filter(({ id }) => !spareIds.has(id));
  const fronts: Record<string, Tuned[]> = {};
  for (const family of new Set(rivals.map((rival) => rival.family))) {
    const tuned = rivals
      .filter((rival) => rival.family === family)
      .map((rival) => ({ search: pointOn(rival, idsOf(search)), heldOut: pointOn(rival, idsOf(unseen)) }));
    fronts[family] = efficient(tuned, (each) => each.search);
  }

  const { front } = await grow({
    domain: defineDomain(domainSpecOf({ ...task, rows }, split)),
    models: orders[split % orders.length] ?? [],
    target,
    certify: false,
    store: false,
    seed: split,
  });
  fronts.Espalier = [];
  for (const { outline, accuracy, perTask } of front) {
    const heldOut = await heldOutPoint(parseProtocol(outline), domain, unseen, orders);
    fronts.Espalier.push({ search: { accuracy, usd: perTask.usd ?? Number.NaN }, heldOut });
  }
  return fronts;
}
