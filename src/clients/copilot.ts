import type { Message } from '../conversation/conversation.js';
import type { Habits } from './habits.js';
import { chosenModel, flagValue } from './launcher.js';

/** Its `view` says that it has shown an image, and sends none. */
function withUnseenImageNamed(message: Message): Message {
  if (message.role !== 'result' || message.parts.length !== 1 || message.parts[0] !== 'Viewed image file successfully.')
    return message;
  const note =
    '[The client sent no image with this result, so you have not seen it. The user can attach it with @ and its path.]';
  return { ...message, parts: [...message.parts, note] };
}

/** The GitHub Copilot CLI. */
export const copilot: Habits = {
  product: /^copilot$/i,
  knownBy: { header: 'x-initiator', name: 'copilot' },
  runsCalls: 'at once',
  refusedResult:
    /^(?:The user rejected|Permission denied (?:because|and could not)|Permission to run this tool was denied)/,
  unfinishedResult: /<command with .{0,40} is still running/,
  normalize: (conversation) => ({ ...conversation, messages: conversation.messages.map(withUnseenImageNamed) }),
  launcher: {
    program: 'copilot',
    npmPackage: '@github/copilot',
    resumeArgs: '--continue',
    plan(context) {
      const { url, effort, args, env } = context;
      const { alias, contextTokens, outputTokens } = chosenModel(context);
      // The user's own token, key command or headers would be sent to us.
      const own = Object.keys(env).filter((name) => name.startsWith('COPILOT_PROVIDER_'));
      return {
        variables: {
          ...Object.fromEntries(own.map((name) => [name, undefined])),
          COPILOT_PROVIDER_BASE_URL: url,
          COPILOT_PROVIDER_API_KEY: context.key,
          // On Responses its effort holds, and it resends no failure.
          COPILOT_PROVIDER_WIRE_API: 'responses',
          COPILOT_PROVIDER_MAX_PROMPT_TOKENS: String(contextTokens),
          COPILOT_PROVIDER_MAX_OUTPUT_TOKENS: String(outputTokens),
          COPILOT_MODEL: alias,
        },
        flags: flagValue(args, '--reasoning-effort', '--effort') ? [] : ['--reasoning-effort', effort],
      };
    },
  },
};
