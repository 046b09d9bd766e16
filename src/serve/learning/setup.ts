import { type Certificate, describeCertificate } from '../../certify/certificate.ts';
import { addCost } from '../../core/cost.ts';
import { InputError } from '../../core/errors.ts';
import { formatCount, formatGoal } from '../../core/format.ts';
import { fingerprint } from '../../core/json.ts';
import type { Domain } from '../../domain/types.ts';
import { withTiming } from '../../model/timing.ts';
import type { NamedModel } from '../../model/types.ts';
import { type Answerer, answererOf } from '../../operations/answerer.ts';
import type { Protocol } from '../../protocol/types.ts';
import { requireCount, requireShare, type SharedOptions } from '../../session/options.ts';
import { nameOf, type Session } from '../../session/session.ts';
import type { Memory, Version, WatchEvent, Watched } from '../../store/served.ts';
import { Auditor } from './auditor.ts';
import { Learner } from './learner.ts';
import { openMemory } from './memory.ts';
import { rowsFor } from './schedule.ts';
import { type Brief, resumed, switchTo, tell } from './state.ts';
import { LiveTeacher } from './teacher.ts';
import { factsOf, type Trainer, trainApart } from './trainer.ts';
import { addVersion, openVersion, saveVersion } from './versions.ts';
import { claimsIn, Watch } from './watch.ts';

const DEFAULT_AUDIT = 0.02;
const DEFAULT_MAX_ROWS = 20_000;
const DEFAULT_MAX_DAYS = 90;
const DAY_MS = 86_400_000;
const NAME_A_TEACHER = 'Name the model that you use today in a rule: { type: agrees, model: PROVIDER:NAME }.';

export interface WatchOptions extends Pick<SharedOptions, 'store' | 'model' | 'onWarning'> {
  /** The share of requests to audit. */
  audit?: number;
  learn?: boolean;
  target?: number;
  embedder?: string;
  maxRows?: number;
  maxDays?: number;
  /** The address of a Redis, through which servers share what they learn. */
  queue?: string;
  /** In place of a process of its own for each job, and of `Math.random`. */
  train?: Trainer;
  random?: () => number;
}

/** One model name, with its protocol unless it is to be learned from nothing. */
export interface Subject {
  name: string;
  domain: Domain;
  domainPath: string;
  given?: { path: string; protocol: Protocol; certificate: Certificate | undefined };
}

/** Whether requests are to be audited or learned from. Throws `InputError` at flags that do not go together. */
export function isWatched(options: WatchOptions): boolean {
  const { audit, learn, target, embedder, maxRows, maxDays, queue, store } = options;
  const refuseAny = (flags: Record<string, unknown>, needed: string) => {
    const [flag] = Object.entries(flags).find(([, value]) => value !== undefined) ?? [];
    if (flag) throw new InputError(flag, `it has no effect without ${needed}`, 'Add that, or leave it out.');
  };
  if (audit !== undefined) requireShare('--audit', audit, { orOne: true });
  if (maxRows !== undefined) requireCount('--max-rows', maxRows);
  if (maxDays !== undefined && !(maxDays > 0))
    throw new InputError('--max-days', `${maxDays} is out of range`, 'Give a number above 0.');
  if (!learn) {
    refuseAny({ '--target': target, '--embedder': embedder }, '--learn');
    if (audit === undefined)
      refuseAny({ '--max-rows': maxRows, '--max-days': maxDays, '--queue': queue }, '--learn or --audit');
    return audit !== undefined;
  }
  if (target === undefined)
    throw new InputError('--learn', 'it needs a target', 'Add the agreement to keep, such as --target 0.95.');
  if (!store)
    throw new InputError('--learn', 'it needs a folder to keep requests and versions in', 'Add --store DIR.');
  const fewest = rowsFor('firstSearch', requireShare('--target', target));
  if ((maxRows ?? DEFAULT_MAX_ROWS) < fewest)
    throw new InputError(
      '--max-rows',
      `a target of ${formatGoal(target)} needs ${formatCount(fewest)} rows`,
      'Raise it.',
    );
  return true;
}

function requireFit({ domain, domainPath }: Subject, { learn, queue, store }: WatchOptions): void {
  if (domain.teacher) {
    if (domain.judges.length === 0) return;
    throw new InputError(domainPath, 'audits cannot run a `judge` rule', 'Leave the grading to `agrees`.');
  }
  if (learn || queue !== undefined)
    throw new InputError(domainPath, `${learn ? '--learn' : '--queue'} needs a teacher`, NAME_A_TEACHER);
  if (!store) {
    const problem = `${domain.name} has no teacher, so audited requests must be kept for people to label`;
    throw new InputError('--audit', problem, 'Add --store DIR.');
  }
}

/** With `--learn`, a given protocol becomes the version that answers. A restart that gives it again does not repeat that. */
async function firstState(
  memory: Memory,
  brief: Brief,
  start: Answerer | undefined,
  onEvent: (event: WatchEvent) => void,
): Promise<Watched> {
  const draft = start?.certificate && (await saveVersion(memory, start.protocol, start.certificate));
  let heard = 0;
  const first = await memory.update((stored) => {
    heard = stored?.events.at(-1)?.number ?? 0;
    const isNew = !stored?.learns || stored.given !== brief.given;
    const state = resumed(stored, brief);
    if (!draft || state.hasAlarm || !(isNew || state.serving === null)) return state;
    const version = addVersion(state, draft);
    switchTo(state, version);
    tell(state, 'promotion', `Version ${version.number} now answers, because it was given to \`serve\`.`);
    return state;
  });
  for (const event of first.events) if (event.number > heard) onEvent(event);
  return first;
}

function requireCertified(path: string, { certificate }: Answerer, target: number): void {
  if (certificate && certificate.target >= target && certificate.minCoverage === 1) return;
  throw new InputError(
    path,
    `it is not certified for this domain at ${formatGoal(target)} of all requests`,
    'Certify it, or leave it out to start from the teacher.',
  );
}

/** A sentence for each claim of a given protocol that the server does not keep up. */
function lapsesOf(certificate: Certificate | undefined, learns: boolean): string[] {
  const watched = claimsIn(certificate).map(({ name }) => name);
  return (certificate?.claims ?? []).flatMap(({ name, statement }) => {
    if (!watched.includes(name)) return `Audits do not check that it ${statement}, so that raises no alarm.`;
    return learns && name !== 'accuracy' ? `No later version is tested on whether it ${statement}.` : [];
  });
}

/** Starts to audit one model name, or to learn for it. The session must have loaded its protocol. */
export async function startWatch(session: Session, subject: Subject, options: WatchOptions): Promise<Watch> {
  requireFit(subject, options);
  const { name, domain } = subject;
  const { learn: learns = false, target = 0, store = false, queue, embedder, model } = options;
  const { maxRows = DEFAULT_MAX_ROWS, maxDays = DEFAULT_MAX_DAYS } = options;
  const warn = (warning: string) => session.warn(`${name}: ${warning}`);
  const others = learns && model ? [nameOf(model)] : [];
  const models = [...new Set([...(domain.teacher ? [domain.teacher.model] : []), ...others])];
  await session.load(models);
  if (embedder !== undefined) await session.liveEmbedder(embedder);

  const auditor = new Auditor({
    share: options.audit ?? DEFAULT_AUDIT,
    keeps: learns ? 'all' : store ? 'audited' : 'none',
    maxRows,
    random: options.random ?? Math.random,
    warn,
  });
  const teacher = domain.teacher && new LiveTeacher(domain, domain.teacher, session, auditor.sighting);
  auditor.teacher = teacher;
  const adapt = (each: NamedModel) => auditor.sighting(teacher?.overhearing(each) ?? each);
  // Traces have no bound, so a server that learns keeps its own bounded record in their place.
  const keepsTraces = Boolean(store) && !learns;
  const answererFor = ({ protocol, certificate }: { protocol: Protocol; certificate?: Certificate }) =>
    answererOf(session, {
      protocol,
      domain,
      certificate,
      keepsTraces,
      // A model object need not say how long it took, and would then meet any claim about time.
      adapt: certificate?.latencyP95 ? (each) => adapt(withTiming(each)) : adapt,
    });
  const given = subject.given && answererFor(subject.given);
  if (learns && subject.given && given) requireCertified(subject.given.path, given, target);
  const certificate = given?.certificate;
  const lapses = teacher ? lapsesOf(certificate, learns) : [];
  for (const lapse of lapses) warn(lapse);
  if (!teacher)
    warn(
      `There is no teacher, so no alarm can fire. \`espalier report --export FILE\` gives the audited requests to label.`,
    );
  else if (given && !certificate) warn('It has no certificate, so audits are counted and no alarm can fire.');

  const brief: Brief = {
    name,
    domain: domain.hash,
    // A test that was begun with other models must be dropped, since a job can reach only these through the budget.
    promise: fingerprint([domain.hash, learns, target, certificate, models, embedder]),
    teacher: domain.teacher?.model ?? null,
    learns,
    target: target || certificate?.target || null,
    given: certificate ? fingerprint(certificate) : null,
    statement: !learns && certificate ? [describeCertificate(certificate)[0], ...lapses].join(' ') : null,
  };
  const place = { name, store, queue };
  const facts = models.map((each) => factsOf(session.liveModel(each)));
  const learner = new Learner({
    job: {
      place,
      domain: subject.domainPath,
      domainHash: domain.hash,
      target,
      models: facts,
      embedder,
      seed: session.seed,
      maxRows,
    },
    session,
    train: options.train ?? trainApart,
    onCost(cost) {
      const { totals } = auditor.news;
      totals.overhead = addCost(totals.overhead, cost);
    },
  });
  const memory = await openMemory(place);
  try {
    const parts = {
      brief,
      memory,
      bounds: { maxRows, maxAgeMs: maxDays * DAY_MS },
      auditor,
      learner: learns ? learner : undefined,
      given: learns ? undefined : given,
      plain: teacher && answererFor(teacher),
      async open(version: Version) {
        const opened = await openVersion(memory, store as string, version);
        await session.load([], [opened.protocol]);
        return answererFor(opened);
      },
      onEvent: ({ kind, text }: WatchEvent) =>
        kind === 'alarm' || kind === 'warning'
          ? options.onWarning?.(`${name}: ${text}`)
          : session.announce(`${name}: ${text}`),
      warn,
    };
    const state = await firstState(memory, brief, learns ? given : undefined, parts.onEvent);
    if (state.hasAlarm) warn('An alarm has fired, so requests go to the teacher.');
    const watch = new Watch(parts, state);
    await watch.start();
    return watch;
  } catch (error) {
    memory.close();
    throw error;
  }
}
