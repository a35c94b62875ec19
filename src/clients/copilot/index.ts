import type { Message } from '../../conversation/conversation.js';
import type { Client } from '../client.js';
import type { Habits } from '../habits.js';

/** Its `view` says that it has shown an image, and sends none. */
function withUnseenImageNamed(message: Message): Message {
  if (message.role !== 'result' || message.parts.length !== 1 || message.parts[0] !== 'Viewed image file successfully.')
    return message;
  const note =
    '[The client sent no image with this result, so you have not seen it. The user can attach it with @ and its path.]';
  return { ...message, parts: [...message.parts, note] };
}

/** The GitHub Copilot CLI. */
const habits: Habits = {
  product: /^copilot$/i,
  knownBy: { header: 'x-initiator', name: 'copilot' },
  runsCalls: 'at once',
  refusedResult:
    /^(?:The user rejected|Permission denied (?:because|and could not)|Permission to run this tool was denied)/,
  unfinishedResult: /<command with .{0,40} is still running/,
  normalize: (conversation) => ({ ...conversation, messages: conversation.messages.map(withUnseenImageNamed) }),
};

export const copilot: Client = { name: 'copilot', habits, loadSetUp: async () => (await import('./set-up.js')).setUp };
