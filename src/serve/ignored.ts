import { isDeepStrictEqual } from 'node:util';
import { isRecord } from '../core/json.ts';
import type { Domain, Turn } from '../domain/types.ts';
import type { Task } from '../engine/types.ts';
import type { ApiRequest } from './request.ts';

const keyOf = ({ role, content }: Turn) => `${role} ${content.normalize()}`;

const withoutDialect = (schema: unknown) => isRecord(schema) && { ...schema, $schema: null };

function hasOtherFormat({ type, schema }: ApiRequest['format'], domain: Domain): boolean {
  if (type === 'json_object') return !domain.hasFields;
  return (
    type === 'json_schema' && !isDeepStrictEqual(withoutDialect(schema), withoutDialect(domain.answerSchema))
  );
}

/**
 * A sentence for each part of a request that would change a model's answer, and does not reach the protocol.
 * They are logged, so none quotes the request.
 */
export function ignoredIn(request: ApiRequest, domain: Domain, { fields }: Task): string[] {
  const earlier = request.messages.slice(0, -1);
  const used = earlier.length > 0 ? (domain.conversation?.messagesOf(fields) ?? []) : [];
  const keys = new Set(used.map(keyOf));
  const unused = earlier.filter((turn) => !keys.has(keyOf(turn)));
  const isSystem = ({ role }: Turn) => role === 'system';
  const sentences = [
    unused.some(isSystem) &&
      (used.some(isSystem)
        ? 'has another system message than the domain, whose own is used.'
        : 'has a system message, which is ignored. To use one, give the domain `system`.'),
    !unused.every(isSystem) &&
      'has earlier messages, which are ignored. To use them, give the domain `turns`.',
    request.citesStored &&
      'refers to a stored response or prompt, which is ignored. This server keeps none, so send the text itself.',
    request.offersTools && 'offers tools, which are ignored. A protocol calls none.',
    hasOtherFormat(request.format, domain) &&
      "asks for a format, which is ignored. The domain's rules decide the form of an answer.",
  ];
  return sentences.flatMap((sentence) => (sentence ? [`A request to ${domain.name} ${sentence}`] : []));
}
