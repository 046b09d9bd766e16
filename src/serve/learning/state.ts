import { type Finding, noteAudit } from '../../certify/alarm.ts';
import type { Claim } from '../../certify/claims/claim.ts';
import { excerpt, formatGoal } from '../../core/format.ts';
import type { Answerer } from '../../operations/answerer.ts';
import { addTotals, extended, noHistory, noTotals, type Totals } from '../../store/history.ts';
import type { KeptRequest, Version, WatchEvent, Watched } from '../../store/served.ts';
import { rowsFor } from './schedule.ts';

const MOST_EVENTS = 60;
const MOST_SERVICE_NAMES = 8;

/** What a process was told to serve. */
export type Brief = Pick<
  Watched,
  'name' | 'domain' | 'promise' | 'teacher' | 'learns' | 'target' | 'given' | 'statement'
>;

/** What answers now, and what is promised of it. */
export interface Incumbent {
  answerer: Answerer;
  epoch: number;
  claims: readonly Claim[];
  /** The hash of the certificate that makes them. */
  hash: string | null;
  /** Whether it is the teacher's plain call, which needs no audit. */
  isTeacher: boolean;
}

/** What one process has seen since it last wrote to the memory. */
export interface News {
  requests: KeptRequest[];
  findings: { epoch: number; finding: Finding }[];
  totals: Totals;
  servedBy: Map<string, Set<string>>;
}

export const noNews = (): News => ({ requests: [], findings: [], totals: noTotals(), servedBy: new Map() });

export function tell(state: Watched, kind: WatchEvent['kind'], text: string): void {
  const number = (state.events.at(-1)?.number ?? 0) + 1;
  state.events = [...state.events, { number, at: Date.now(), kind, text }].slice(-MOST_EVENTS);
}

/** From now on this version answers, or else the teacher. What was suspected of the last one, or tested against it, goes. */
export function switchTo(state: Watched, version: Version | undefined): void {
  Object.assign(state, { serving: version?.number ?? null, hasAlarm: false, suspicion: {} });
  Object.assign(state.progress, { test: null, lease: null, recent: noTotals() });
  state.epoch++;
}

/** Only requests from now on may set a threshold, so the next search waits for enough of them. */
function startAfresh({ progress, target }: Watched): void {
  progress.since = Date.now();
  progress.searchAt = progress.keys + rowsFor('firstSearch', target ?? 0);
}

/** The state with which a process begins: the stored one, as far as it still fits what the process was told. */
export function resumed(stored: Watched | undefined, brief: Brief): Watched {
  if (stored?.promise === brief.promise) return stored;
  const searchAt = rowsFor('firstSearch', brief.target ?? 0);
  const state: Watched = {
    versions: [],
    serving: null,
    epoch: 0,
    hasAlarm: false,
    refuted: null,
    suspicion: {},
    servedBy: {},
    events: [],
    history: noHistory(),
    progress: {
      keys: 0,
      searchAt,
      tests: 0,
      test: null,
      since: 0,
      forgetBefore: 0,
      lease: null,
      recent: noTotals(),
    },
    ...stored,
    ...brief,
  };
  if (!stored) return state;
  const isSameDomain = stored.domain === brief.domain;
  const incumbent = state.versions.find(({ number }) => number === state.serving);
  const stays = isSameDomain && incumbent && incumbent.target >= (brief.target ?? 0);
  switchTo(state, stays ? incumbent : undefined);
  // Other flags do not mend what an alarm found. Only another certificate does.
  state.hasAlarm =
    stored.hasAlarm && isSameDomain && (brief.given === null ? brief.learns : brief.given === stored.refuted);
  if (brief.learns && isSameDomain && incumbent && !stays) {
    const target = formatGoal(brief.target ?? 0);
    tell(
      state,
      'warning',
      `Version ${incumbent.number} is not certified at ${target}, so it no longer answers.`,
    );
  }
  const { progress } = state;
  if (isSameDomain)
    progress.searchAt = Math.max(searchAt, state.hasAlarm ? progress.searchAt : progress.keys);
  else {
    startAfresh(state);
    progress.forgetBefore = progress.since;
    if (brief.learns) tell(state, 'warning', 'The domain has changed, so learning begins again.');
  }
  return state;
}

function raiseAlarm(state: Watched, claim: Claim, refuted: string | null): void {
  const subject = state.learns ? `version ${state.serving}` : 'the protocol';
  const remedy = state.learns ? 'a new version is certified' : 'you serve a newly certified protocol';
  switchTo(state, undefined);
  startAfresh(state);
  Object.assign(state, { hasAlarm: true, refuted });
  tell(
    state,
    'alarm',
    `Audits show that it is no longer true that ${subject} ${claim.describe()}. Requests go to ${state.teacher} until ${remedy}.`,
  );
}

/** A test that spans the change would describe neither model, so it is dropped and the search is repeated. */
function noteService(state: Watched, model: string, servedBy: string): void {
  const known = state.servedBy[model] ?? [];
  if (known.includes(servedBy)) return;
  state.servedBy[model] = [...known, servedBy].slice(-MOST_SERVICE_NAMES);
  const last = known.at(-1);
  if (last === undefined) return;
  tell(
    state,
    'warning',
    `${model} now answers as ${excerpt(servedBy, 80)}, and before as ${excerpt(last, 80)}. A certificate describes the model that it was tested with.`,
  );
  const { progress } = state;
  if (progress.test) Object.assign(progress, { test: null, lease: null, searchAt: progress.keys });
}

/** Adds a process's news to the state. */
export function absorb(state: Watched, news: News, watching: Incumbent): void {
  const { progress } = state;
  const { requests, totals } = news;
  if (totals.requests + totals.audits + totals.overhead.tokens + totals.teacher.calls > 0) {
    state.history = extended(state.history, Date.now(), totals);
    if (watching.epoch === state.epoch) progress.recent = addTotals(progress.recent, totals);
  }
  progress.keys += requests.filter(({ key }) => key !== undefined).length;
  const { test } = progress;
  if (test) test.drawn += requests.filter((request) => request.test === test.number).length;
  for (const [model, names] of news.servedBy) for (const name of names) noteService(state, model, name);
  for (const { epoch, finding } of news.findings) {
    const isCurrent = epoch === state.epoch && epoch === watching.epoch;
    const broken = isCurrent && noteAudit(state.suspicion, watching.claims, finding);
    if (broken) raiseAlarm(state, broken, watching.hash);
  }
}
