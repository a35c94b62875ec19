import { BridgeError } from '../base/errors.js';
import { LIMITS } from '../base/limits.js';
import type { Log } from '../base/log.js';
import type { Model } from '../base/models.js';
import { localTitle } from '../clients/title.js';
import type { AnswerEvent, Conversation } from '../conversation/conversation.js';
import { refuseIfTooLong } from '../conversation/tokens.js';
import type { Upstream } from '../hyperagent/upstream.js';
import type { UsageMeter } from '../turns/books.js';
import { Completion } from './completion.js';
import { Janitor } from './janitor.js';
import type { Ledger } from './ledger.js';
import { Lease } from './thread-hold.js';

interface Parts {
  ledger: Ledger;
  upstream: Upstream;
  meter: UsageMeter;
  log: Log;
}

/** Answers conversations on threads of its own. Every client protocol is a loop over `answer`. */
export class Provider {
  readonly janitor: Janitor;
  #underWay = 0;

  constructor(
    private readonly parts: Parts,
    private readonly idleSeconds: number,
  ) {
    this.janitor = new Janitor(parts.ledger, parts.upstream, parts.meter, idleSeconds, parts.log);
  }

  async *answer(model: Model, conversation: Conversation, signal: AbortSignal): AsyncGenerator<AnswerEvent[], void> {
    const title = localTitle(conversation);
    if (title) {
      const done: AnswerEvent = { type: 'done', calls: [], tokens: { input: 0, output: 0 } };
      return yield [{ type: 'taken' }, { type: 'text', text: title }, done];
    }
    refuseIfTooLong(conversation, model);
    if (this.#underWay >= LIMITS.completionsAtOnce) {
      const reason = `${LIMITS.completionsAtOnce} completions are under way, which is the limit. Nothing was sent.`;
      throw new BridgeError('too_many_turns', reason, 'Wait for one to end.');
    }
    const { ledger, upstream, meter, log } = this.parts;
    const lease = new Lease(ledger, model, conversation, this.idleSeconds);
    this.#underWay++;
    try {
      yield* new Completion({ model, conversation, signal, lease, upstream, meter, log }).run();
    } finally {
      this.#underWay--;
      this.janitor.wake();
    }
  }
}
