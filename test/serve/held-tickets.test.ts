import { expect, test, vi } from 'vitest';
import { HeldTickets } from '../../src/session/queue/held-tickets.ts';

/** A worker's tickets, with a coordinator that grants every bid. */
function granted() {
  const sent = [];
  const tickets = new HeldTickets({
    id: 'worker',
    async send(_to, message) {
      sent.push(message);
      if (message.type === 'claim') tickets.grant(message.claim, { kind: 'check' });
      return true;
    },
  });
  const take = (ticket, perform) => tickets.take({ ticket, coordinator: 'coordinator' }, perform);
  return { tickets, take, sent };
}

test('a finishing worker delivers what it holds, and bids for no ticket that arrives later', async () => {
  const { tickets, take, sent } = granted();
  const late = vi.fn();
  void take('held', async () => 'result');
  const finished = tickets.finish();
  await take('meanwhile', late);
  await finished;
  await take('afterwards', late);

  expect(late).not.toHaveBeenCalled();
  expect(sent).toMatchObject([
    { type: 'claim', ticket: 'held' },
    { type: 'done', ticket: 'held', value: 'result' },
  ]);
});
