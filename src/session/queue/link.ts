import { randomUUID } from 'node:crypto';
import type * as Bull from 'bullmq';
import type { Redis } from 'ioredis';
import { messageOf } from '../../core/errors.ts';
import { type Address, connect, loadLibraries, parseAddress } from './redis.ts';

export const TICK_MS = 1000;
/** A peer that has not been connected for this many ticks is gone. It has that long to return after a restart. */
export const TICKS_UNTIL_GONE = 3;

type Warn = (warning: string) => void;

/** One process's connection to the others. Messages arrive in order or not at all. */
export class Link<Incoming, Outgoing> {
  readonly id = randomUUID();
  readonly bull: typeof Bull;
  readonly address: Address;
  private readonly commands: Redis;
  private readonly inbox: Redis;
  /** The connections that BullMQ has made from `commands`, one for each consumer. */
  private readonly copies: Redis[] = [];
  private isClosed = false;
  private readonly warn: Warn;
  private ticker: NodeJS.Timeout | undefined;
  private lastComplaint = '';

  static async open<Incoming, Outgoing>(
    url: string,
    warn: Warn = () => {},
  ): Promise<Link<Incoming, Outgoing>> {
    const address = parseAddress(url);
    const libraries = await loadLibraries();
    const commands = await connect(libraries, address);
    try {
      return new Link(libraries.bull, address, commands, await connect(libraries, address), warn);
    } catch (error) {
      commands.disconnect();
      throw error;
    }
  }

  private constructor(bull: typeof Bull, address: Address, commands: Redis, inbox: Redis, warn: Warn) {
    this.bull = bull;
    this.address = address;
    this.commands = commands.setMaxListeners(0);
    this.inbox = inbox;
    this.warn = warn;
    const duplicate = commands.duplicate.bind(commands);
    commands.duplicate = ((options) => this.adopt(duplicate(options))) as Redis['duplicate'];
    let isLost = false;
    inbox.on('reconnecting', () => {
      if (!isLost) warn(`Lost Redis at ${address.shown}. Waiting for it to return.`);
      isLost = true;
    });
    inbox.on('ready', () => {
      isLost = false;
    });
  }

  get ready(): boolean {
    return this.commands.status === 'ready' && this.inbox.status === 'ready';
  }

  get queueOptions() {
    return { connection: this.commands, prefix: 'espalier' };
  }

  /** Receives what is sent to this link's id or to its group, and ticks while Redis is there. */
  async listen(
    group: 'workers' | 'coordinators',
    peer: { receive(message: Incoming): void; tick(): Promise<void> },
  ): Promise<void> {
    this.inbox.on('message', (_channel, text) => {
      try {
        peer.receive(JSON.parse(text));
      } catch (error) {
        this.complain(error);
      }
    });
    await this.inbox.subscribe(this.channelOf(this.id), this.channelOf(group));
    this.ticker = setInterval(() => {
      if (this.ready) peer.tick().catch(this.complain);
    }, TICK_MS);
  }

  /** Sends to an id or a group, and says whether anyone was listening. */
  async send(to: string, message: Outgoing): Promise<boolean> {
    if (!this.ready) return false;
    const listeners = await this.commands
      .publish(this.channelOf(to), JSON.stringify(message))
      .catch(this.complain);
    return Boolean(listeners);
  }

  async isConnected(id: string): Promise<boolean> {
    const [, listeners] = await this.commands.pubsub('NUMSUB', this.channelOf(id));
    return Number(listeners) > 0;
  }

  /** Reports a failed command, such as one that a full Redis refused, unless an outage explains it. */
  readonly complain = (error: unknown): void => {
    const complaint = `Redis at ${this.address.shown}: ${messageOf(error)}`;
    if (!this.ready || complaint === this.lastComplaint) return;
    this.lastComplaint = complaint;
    this.warn(complaint);
  };

  close(): void {
    clearInterval(this.ticker);
    this.isClosed = true;
    for (const redis of [this.inbox, this.commands, ...this.copies]) redis.disconnect();
  }

  /** BullMQ reopens a connection that is closed during a long outage, which would keep the process alive. */
  private adopt(copy: Redis): Redis {
    const reopen = copy.connect.bind(copy);
    copy.connect = () => (this.isClosed ? Promise.reject(new Error('Connection is closed.')) : reopen());
    this.copies.push(copy.on('error', () => {}));
    return copy;
  }

  /** Redis shares channels among its databases. */
  private channelOf(name: string): string {
    return `espalier:${this.address.database}:${name}`;
  }
}
