import os from 'node:os';
import path from 'node:path';
import { versionedJson } from '../base/files.js';
import { deepMerge } from '../base/merge.js';
import { isOurModel } from '../base/models.js';
import { type Conversation, type Message, type Part, textsOf } from '../conversation/conversation.js';
import { ATTACHED, type Habits } from './habits.js';
import { flagValue, type LaunchContext, type LaunchPlan, modelChoices, proxyExemption } from './launcher.js';

const FILES_START = /^[ \t]*(?:--- Content from referenced (?:files|context) ---|Content from @)/m;

const SIDE_QUESTION = /^(?:\[SUGGESTION MODE|<system-reminder>\s*This is a side question)/;

const VERDICT_MS = 600_000;

const SYSTEM_SETTINGS =
  process.platform === 'darwin'
    ? '/Library/Application Support/QwenCode/settings.json'
    : '/etc/qwen-code/settings.json';

/**
 * Our file takes the place of an administrator's, which is the one layer that wins over the user's, so it carries
 * theirs on.
 */
function plan(context: LaunchContext): LaunchPlan {
  const { url, models, args, env, folder, readJson } = context;
  const { choices, first } = modelChoices(context);
  const file = path.join(folder, 'qwen-settings.json');
  const usersFile = path.join(env.QWEN_HOME || path.join(os.homedir(), '.qwen'), 'settings.json');
  const admins = readJson(env.QWEN_CODE_SYSTEM_SETTINGS_PATH || SYSTEM_SETTINGS);
  const own = deepMerge(readJson(usersFile), readJson('.qwen/settings.json'), admins);
  const providers = choices.map(({ alias, name, contextTokens }) => ({
    id: alias,
    name,
    baseUrl: url,
    envKey: 'OPENAI_API_KEY',
    // Without `modalities` it has another model describe each image.
    generationConfig: { maxRetries: 0, timeout: 0, contextWindowSize: contextTokens, modalities: { image: true } },
  }));
  const ours = {
    env: proxyExemption(own.env, env),
    // Any other model might be another provider's.
    fastModel: '',
    advisorModel: '',
    visionModel: '',
    compactionModel: '',
    modelFallbacks: '',
    // Each of these spends turns unasked. So do a look-up of tools, and the approval mode that asks a model.
    memory: { enableManagedAutoMemory: false, enableManagedAutoDream: false, enableAutoSkill: false },
    ui: { enableFollowupSuggestions: false },
    tools: { approvalMode: Object(own.tools).approvalMode ?? 'default', toolSearch: { enabled: false } },
    // If the user has chosen that mode, a verdict that is paid for has to be waited for.
    permissions: { autoMode: { classifier: { timeouts: { stage1Ms: VERDICT_MS, stage2Ms: VERDICT_MS } } } },
  };
  return {
    files: { [file]: versionedJson({ ...deepMerge(admins, ours), modelProviders: { openai: providers } }) },
    variables: {
      QWEN_CODE_SYSTEM_SETTINGS_PATH: file,
      OPENAI_BASE_URL: url,
      OPENAI_API_KEY: context.key,
      // It takes no keep-alive for a sign of life, and would hang up on a model that thinks for long.
      QWEN_STREAM_IDLE_TIMEOUT_MS: '0',
      QWEN_STREAM_MAX_LIFETIME_MS: '0',
      QWEN_DISABLE_AUTO_TITLE: '1',
    },
    flags: ['--auth-type', 'openai', ...(flagValue(args, '--model', '-m') ? [] : ['-m', first])],
    savedChoices: [
      { file: usersFile, path: ['model', 'name'], isOurs: (value) => isOurModel(models, value) },
      { file: usersFile, path: ['model', 'baseUrl'], isOurs: (value) => value === url },
      { file: usersFile, path: ['security', 'auth', 'selectedType'], isOurs: (value) => value === 'openai' },
    ],
  };
}

const isReminder = (part: Part | undefined, start = ''): part is string =>
  typeof part === 'string' && part.startsWith(`<system-reminder>\n${start}`);

/**
 * On a resume it rebuilds the context at the start of its first message, and drops the date from earlier messages. So
 * the context counts as part of the system prompt, which a thread can be told anew, and the date as a reminder.
 */
function withContextApart(conversation: Conversation): Conversation {
  const messages = conversation.messages.flatMap((message): Message[] => {
    if (message.role !== 'user' || !isReminder(message.parts[0])) return [message];
    const dates = textsOf(message.parts).filter((part) => isReminder(part, 'The current date is:'));
    const hasContext = message.parts.some((part) => isReminder(part, 'This is the Qwen Code. We are setting up'));
    const words = message.parts.findIndex(
      (part) => !isReminder(part) || dates.includes(part) || SIDE_QUESTION.test(part),
    );
    const context = hasContext ? message.parts.slice(0, words === -1 ? undefined : words) : [];
    const parts = message.parts.slice(context.length).filter((part) => !dates.includes(part as string));
    const own = { ...message, parts, ...(dates.length && { reminders: [...dates, ...(message.reminders ?? [])] }) };
    return [
      ...(context.length ? [{ role: 'system' as const, parts: context }] : []),
      ...(parts.length || dates.length ? [own] : []),
    ];
  });
  return { ...conversation, messages };
}

/** Qwen Code, and the Gemini CLI that it comes from. Attached files follow the words, in the same part or in later ones. */
export const qwenCode: Habits = {
  product: /^(?:qwen-?code|geminicli)$/i,
  runsCalls: 'in order',
  sideQuestionPrompt: SIDE_QUESTION,
  normalize: withContextApart,
  continuePrompt: /^The connection dropped mid-response\./,
  retriesOnWords: () => true,
  losesTextBeforeReasoning: true,
  ownParts(parts) {
    const at = parts.findIndex((part) => typeof part === 'string' && FILES_START.test(part));
    const first = parts[at];
    return typeof first === 'string'
      ? [...parts.slice(0, at), first.slice(0, first.search(FILES_START)), ATTACHED]
      : parts;
  },
  launcher: {
    program: 'qwen',
    npmPackage: '@qwen-code/qwen-code',
    resumeArgs: '--continue',
    refusedFlags: /^--(?:auth-type|openai-base-url|openai-api-key|bare|safe-mode)\b/,
    plan,
  },
};
