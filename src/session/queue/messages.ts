import { fingerprint } from '../../core/json.ts';
import { VERSION } from '../../core/version.ts';
import type { Answer, Instance } from '../../domain/types.ts';
import type { HostedContext } from '../../model/faults.ts';
import type { ModelRequest, NamedModel } from '../../model/types.ts';
import type { PackedError } from './packed-errors.ts';

/*
 * A BullMQ job is only a ticket. The worker that draws it bids for it to the coordinator, which grants each
 * ticket once and sends the work with the grant. So the queue may lose or repeat a job, or keep one whose
 * coordinator has gone, and still no call is made that the budget has not counted. Redis stores no text.
 */

/** What a coordinator and a worker must have in common. */
export interface Terms {
  version: string;
  domainHash: string;
}

export const termsFor = (domainHash: string): Terms => ({ version: VERSION, domainHash });

/** The plain facts about a model that shape its requests and name its draws. */
export type Traits = Pick<
  NamedModel,
  'name' | 'source' | 'identity' | 'defaultMaxTokens' | 'terse' | 'ignoresPrompt'
>;

function traitsOf({ name, source, identity, defaultMaxTokens, terse, ignoresPrompt }: Traits): Traits {
  return { name, source, identity, defaultMaxTokens, terse, ignoresPrompt };
}

/** A model as a worker announces it. Workers at different addresses share a queue, so `server` is no trait. */
export type Offer = Traits & Pick<NamedModel, 'server'>;

export const offerOf = (model: NamedModel): Offer => ({ ...traitsOf(model), server: model.server });

/** The queue of a model, or else of the verifier. A worker that differs in any way listens to another. */
export function queueName(terms: Terms, model?: Traits): string {
  return fingerprint([terms, model ? traitsOf(model) : 'verifier']);
}

export type Work =
  | { kind: 'call'; request: ModelRequest; context: Omit<HostedContext, 'signal'> }
  | { kind: 'check' | 'grade'; answer: Answer; instance: Instance };

export interface Ticket {
  ticket: string;
  coordinator: string;
}

/** Sent to all coordinators every second. Every version must keep `worker`, `label` and `terms` as they are. */
export interface Heartbeat {
  type: 'heartbeat';
  worker: string;
  /** Its machine and process, for messages. */
  label: string;
  terms: Terms;
  models: Offer[];
  /** The ids of the bids that it has made and not yet finished. */
  claims: string[];
}

/** A worker asks for a ticket's work, and repeats this until it is answered. `claim` is the bid's id. */
export interface Bid {
  type: 'claim';
  worker: string;
  ticket: string;
  claim: string;
}

export interface Done {
  type: 'done';
  ticket: string;
  value?: unknown;
  error?: PackedError;
}

export type ToCoordinator = Heartbeat | Bid | Done;

export type ToWorker =
  | { type: 'roll-call' }
  | { type: 'grant'; claim: string; work: Work }
  | { type: 'cancel'; claim: string }
  | { type: 'refused'; reason: string };
