import { VerifierError } from '../core/errors.ts';

/** The judge replied, but its verdict could not be read or was cut off. */
export class UnreadableJudgement extends VerifierError {
  override name = 'UnreadableJudgement';
  /** What the judge said. */
  readonly reply: string;

  constructor(message: string, reply = '') {
    super(message);
    this.reply = reply;
  }
}
