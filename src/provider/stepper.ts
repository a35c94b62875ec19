import { LRUCache } from 'lru-cache';
import { LIMITS } from '../base/limits.js';
import type { AnswerEnd, Conversation } from '../conversation/conversation.js';
import { firstStep, type OpenSequence, stepId, stepKeyOf, stepMarkOf } from '../conversation/steps.js';
import type { Store } from '../store/store.js';
import type { Books } from '../turns/books.js';
import { localReply, type Provider, type ProviderReply, type ProviderRequest } from './provider.js';

export interface StepRequest extends ProviderRequest {
  /** The client would run a reply's calls at once. */
  needsSteps: boolean;
  /** Set if the request brings the results of a step, and the next one is due. */
  openSequence?: OpenSequence;
}

/** A reply whose first step has been handed out. */
interface Held extends Pick<AnswerEnd, 'calls' | 'tokens'> {
  requestId: string;
  isPlanning: boolean;
  /** Where its latest step starts. */
  place: number;
}

/**
 * Stands in front of the provider, and hands a reply's calls out in steps, of which only the first is billed. The calls
 * are held in memory alone: without them, as after a restart, the model is told which did not run.
 */
export class Stepper {
  readonly #held = new LRUCache<string, Held>({
    maxSize: LIMITS.keptAnswerChars,
    sizeCalculation: ({ calls }) =>
      calls.reduce((sum, call) => sum + call.arguments.length, Math.ceil(LIMITS.keptAnswerChars / LIMITS.keptAnswers)),
  });

  constructor(
    private readonly deps: { store: Store; books: Books },
    private readonly provider: Provider,
  ) {}

  async answer(request: StepRequest): Promise<ProviderReply> {
    const { conversation, sessionId, needsSteps, intent } = request;
    const next = this.#nextStep(request);
    if (next) return localReply('', next);
    // A side question leaves the steps alone. Whatever else reaches the model ends them, and it is told so.
    const ended = intent.isParallelAside ? undefined : lastStepKey(conversation);
    if (ended) this.#held.delete(`${sessionId} ${ended}`);
    if (!needsSteps && conversation.parallelCalls) return this.provider.answer(request);

    const handOut: ProviderRequest['handOut'] = (all, tokens, requestId) => {
      if (firstStep(all, conversation.parallelCalls).length === all.length) return all;
      const key = stepKeyOf(requestId);
      const calls = all.map((call, place) => ({ ...call, id: stepId({ key, place, total: all.length }) }));
      this.#held.set(`${sessionId} ${key}`, { calls, tokens, requestId, isPlanning: intent.isPlanning(), place: 0 });
      return firstStep(calls, conversation.parallelCalls);
    };
    return this.provider.answer({ ...request, handOut });
  }

  #nextStep({
    conversation,
    sessionId,
    intent,
    openSequence,
  }: StepRequest): Pick<AnswerEnd, 'calls' | 'tokens'> | undefined {
    const { store, books } = this.deps;
    const { tools, choice, parallelCalls } = conversation;
    const held = openSequence && this.#held.get(`${sessionId} ${openSequence.key}`);
    // A history that goes back to an earlier step must not run its successor again.
    if (!held || openSequence.handedOut < held.place || intent.isPlanning() !== held.isPlanning) return undefined;
    const calls = firstStep(held.calls.slice(openSequence.handedOut), parallelCalls);
    const isAllowed = (name: string): boolean =>
      tools.some((tool) => tool.name === name) && (typeof choice === 'string' || choice.name === name);
    if (!calls.every(({ name }) => isAllowed(name))) return undefined;
    if (openSequence.handedOut > held.place) void store.defer(() => books.countFreeStep(held.requestId));
    held.place = openSequence.handedOut;
    // Clients go by the input count for how full the context is.
    const context = held.tokens.input + held.tokens.output;
    return { calls, tokens: { input: context, cacheRead: context, output: 0 } };
  }
}

function lastStepKey({ messages }: Conversation): string | undefined {
  const reply = messages.findLast((message) => message.role === 'assistant');
  return stepMarkOf(reply?.calls[0])?.key;
}
