import { testLadder } from '../../certify/ladder.ts';
import { EspalierError } from '../../core/errors.ts';
import { formatGoal, plural } from '../../core/format.ts';
import { sha256 } from '../../core/json.ts';
import { seededRandom, shuffled } from '../../core/random.ts';
import { loadDomain } from '../../domain/load.ts';
import type { Domain } from '../../domain/types.ts';
import { plainProtocol } from '../../engine/plain-call.ts';
import type { Candidate } from '../../grow/candidate.ts';
import { explore } from '../../grow/explore.ts';
import { everyGate } from '../../grow/moves/students/gates.ts';
import { makePlan } from '../../grow/plan.ts';
import { ladderOf } from '../../grow/select.ts';
import { Study } from '../../grow/study.ts';
import { meanCost } from '../../measure/evaluation.ts';
import { Measurer } from '../../measure/measurer.ts';
import { sampleOf } from '../../measure/sample.ts';
import type { CarriedStudent, Protocol } from '../../protocol/types.ts';
import { inSession, type Session } from '../../session/session.ts';
import { inTeacherAnswers } from '../../store/history.ts';
import type { KeptRequest, Memory, Test } from '../../store/served.ts';
import { openMemory } from './memory.ts';
import { domainOver, sinceTest, teachingOf } from './rows.ts';
import { riskOfTest, rowsFor, rowsOfTest } from './schedule.ts';
import { type Host, type Job, type JobResult, standIn } from './trainer.ts';
import { saveVersion } from './versions.ts';

const LADDER = 'ladder';
/** The rows that will test the result have yet to arrive, so none of these is sealed. */
const NONE_SEALED = Number.MIN_VALUE;

/** A test is expected to reach a rung with this chance. It is under a half because figures from folds run low. */
const FAIR_CHANCE = 0.25;

/** A test begins with a gate that hands over this much more than the safest that the search found, which may be luck. */
const MARGIN = 0.2;
const WIDEST_GATE = 0.9;

/** The protocols of a ladder share one student, which is stored once. */
interface StoredLadder {
  student: CarriedStudent | undefined;
  rungs: { protocol: Protocol; hasStudent: boolean }[];
}

interface Bench {
  job: Job;
  memory: Memory;
  session: Session;
  domain: Domain;
}

function whyOnlyTeacher({ findings: { student, objectionToStudent }, models }: Study): string {
  return [
    'Nothing cheaper than the teacher is likely to pass yet.',
    objectionToStudent && `A student was set aside: ${objectionToStudent}.`,
    !student &&
      !objectionToStudent &&
      'No student was fitted, because the answers are no closed set of two or more labels.',
    !student && models.length === 1 && 'To try a cheaper model, name it with --model.',
  ]
    .filter(Boolean)
    .join(' ');
}

/** The search of `grow`. Only the newest random requests score candidates. All the others only teach. */
async function search({ job, memory, session, domain }: Bench): Promise<JobResult> {
  const { target, progress, embedder, maxRows } = job;
  const keptAs = async (kind: KeptRequest['kind']) =>
    (await memory.requests(kind)).filter(({ at }) => at >= progress.forgetBefore);
  const [random, picked, feedback] = [
    await keptAs('random'),
    await keptAs('picked'),
    await keptAs('feedback'),
  ];
  const isFresh = ({ at }: KeptRequest) => at >= progress.since;
  const learnedFrom = [...random, ...picked, ...feedback].filter(isFresh).length;
  const unseen = Math.max(sinceTest(random, progress.tests).length, rowsFor('shortestTest', target));
  const sample = new Set(random.filter(isFresh).slice(-Math.min(unseen, rowsFor('mostScoring', target))));
  if (sample.size < rowsFor('fewestScoring', target))
    return { learnedFrom, failure: `Only ${plural(sample.size, 'random request')} could score a search.` };

  const traffic = domainOver(domain, [...sample]);
  const risk = riskOfTest(progress.tests + 1);
  const rows = Math.min(maxRows, rowsOfTest(target, risk, learnedFrom));
  const models = job.models.map(({ name }) => name);
  const plan = await makePlan(session, {
    domain: traffic,
    models,
    target,
    confidence: 1 - risk,
    embedder,
    certify: false,
    sealed: NONE_SEALED,
    maxCallsPerTask: models.length === 1 ? 1 : undefined,
  });
  const scoring = shuffled(seededRandom('race', session.seed), (await sampleOf(traffic, 0)).rows);
  const unscored = [...random.filter((request) => !sample.has(request)), ...picked];
  const taught = teachingOf(traffic, scoring, unscored, feedback);
  const study = new Study({
    ...plan,
    scoring,
    training: taught.training,
    picked: [...(plan.picked ?? []), ...taught.picked],
    learned: { examples: [], lessons: taught.lessons },
    sealedCount: rows,
    // Otherwise candidates would be scored on the training rows too.
    buysKeys: true,
  });
  await explore(study);

  const ladder = ladderOf(study, study.front());
  const likely =
    ladder.findLast((rung) => study.odds.chance(study.standing(rung)) >= FAIR_CHANCE) ?? ladder[0];
  const plain = study.findings.plainCalls.find(({ action }) => action?.model === domain.teacher?.model);
  if (!likely || !plain) {
    const failure = [`No protocol is likely to reach ${formatGoal(target)}.`, ...study.findings.explanation];
    return { learnedFrom, failure: failure.join(' ') };
  }
  if (likely === plain) return { learnedFrom, failure: whyOnlyTeacher(study) };
  const costOf = (rung: Candidate) => study.standing(rung).price / study.standing(plain).price;
  const { student: alone } = study.findings;
  const protocols =
    alone && models.length === 1
      ? everyGate(study, alone, plain, Math.min(WIDEST_GATE, costOf(ladder[0] ?? likely) + MARGIN))
      : ladder.map(({ protocol }) => protocol);
  const text = JSON.stringify({
    student: study.learned.student,
    rungs: protocols.map(({ student, ...protocol }) => ({ protocol, hasStudent: Boolean(student) })),
  } satisfies StoredLadder);
  await memory.put(LADDER, text);
  return { learnedFrom, cost: costOf(likely), test: { risk, ladder: sha256(text), rows, learnedFrom } };
}

/** The ordinary test of a ladder, on the requests that were drawn for it after it was frozen. */
async function certify({ job, memory, session, domain }: Bench, test: Test): Promise<JobResult> {
  const text = await memory.get(LADDER);
  if (text === undefined || sha256(text) !== test.ladder)
    throw new EspalierError('Its protocols are no longer stored.');
  const { student, rungs } = JSON.parse(text) as StoredLadder;
  const notes = [`Learned while serving ${domain.name}, with a target of ${formatGoal(job.target)}.`];
  const ladder = rungs.map(({ protocol, hasStudent }) => ({
    ...protocol,
    notes,
    ...(hasStudent && { student }),
  }));
  const drawn = (await memory.requests('random'))
    .filter((each) => each.test === test.number)
    .slice(0, test.rows);
  const traffic = domainOver(domain, drawn);
  const { rows } = await sampleOf(traffic, 0);
  const measurer = new Measurer(traffic, session);
  await measurer.prepare(ladder);
  const goal = { target: job.target, confidence: Number((1 - test.risk).toFixed(12)), minCoverage: 1 };
  const { chosen, certificate, evaluation, scored } = await testLadder(
    measurer,
    ladder as [Protocol],
    rows,
    goal,
  );
  const learnedFrom = test.learnedFrom + rows.length;
  if (!certificate.certified) {
    const keyless = drawn.filter(({ key }) => key === undefined).length;
    const cause =
      keyless > 0 ? ` The teacher gave no usable answer to ${keyless}, and nothing can agree there.` : '';
    const score = `${certificate.correct} of ${plural(certificate.n, 'request')}`;
    return { learnedFrom, failure: `Its safest protocol agreed on ${score}.${cause}` };
  }

  const plain = plainProtocol(session.liveModel(domain.teacher?.model), domain);
  const alone = await measurer.measure(plain, rows, { activity: 'Replaying the teacher' });
  const [first] = drawn;
  const drawnAt = first && certificate.evidence === 'measured' ? new Date(first.at).toISOString() : null;
  const draft = await saveVersion(memory, ladder[chosen] as Protocol, { ...certificate, drawnAt });
  const local = scored.filter(({ result }) => result.outcome === 'answered' && result.cost.calls === 0);
  return {
    learnedFrom,
    cost: inTeacherAnswers(evaluation.perTask, meanCost(alone.map(({ result }) => result.cost))),
    version: { ...draft, localShare: local.length / scored.length },
  };
}

/** Runs the test that is under way, or else a search. Its session keeps nothing, so the store stays within its bounds. */
export async function runJob(job: Job, host: Host): Promise<JobResult> {
  const domain = await loadDomain(job.domain);
  if (domain.hash !== job.domainHash)
    throw new EspalierError(
      'The domain file has changed since the server started. Restart it, or undo the change.',
    );
  const { test } = job.progress;
  const models = job.models.map((facts) => {
    const isTeacher = facts.name === domain.teacher?.model;
    // A test may stop early to save on paid calls, at the price of some risk. The teacher's are paid already.
    const price = isTeacher && test && job.models.length === 1 ? { input: 0, output: 0 } : facts.price;
    return standIn({ ...facts, price }, isTeacher ? undefined : host.call);
  });
  const memory = await openMemory(job.place);
  const { findEmbedder, signal } = host;
  try {
    return await inSession({ models, findEmbedder, signal, seed: job.seed, store: false }, (session) => {
      const bench = { job, memory, session, domain };
      return test ? certify(bench, test) : search(bench);
    });
  } finally {
    memory.close();
  }
}
