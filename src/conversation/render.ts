import { exactJson } from '../base/exact-json.js';
import { parseJson } from '../base/json.js';
import type { Conversation, FilePart, Message, Part, Tool, ToolCall } from './conversation.js';
import { filesOf, leadingSystem, partsOf } from './conversation.js';
import { formatRule } from './json-output.js';
import { markersOf, TOOL_PREFIX } from './markers.js';
import { MUST_SEARCH, SEARCH_IS_OFF, searchNote } from './search.js';
import { messagesOf, type ThreadUpdate } from './thread-update.js';

type Missing = ReadonlySet<string>;

const ASIDE_STARTS =
  'An aside starts here. Answer it as usual. It is no part of the conversation, and you will be told when it is over.';
const ASIDE_ENDS =
  'The aside is over. Its messages and your replies to them are no part of the conversation, which goes on from where the aside started. A call in it that has no result did not run.';

/** The one string that brings a thread up to date. `missing` names the files that could not be uploaded. */
export function renderMessage(conversation: Conversation, update: ThreadUpdate, tag: string, missing: Missing): string {
  const { tools, search, format, prefill, transient = [] } = conversation;
  const system = update.system ? leadingSystem(conversation.messages) : [];
  const messages = [...system, ...update.messages];
  const notes = [
    historyNote(update),
    toolsNote(conversation, update, tag),
    update.search && (search ? searchNote(search) : SEARCH_IS_OFF),
    update.system === 'replaced' && systemNote(system),
  ].filter(Boolean);
  const aside = update.aside.length ? [ASIDE_STARTS, ...renderBlocks(update.aside, tag, missing)] : [];
  const rules = [
    ...aside,
    !aside.length &&
      (update.messages.at(-1)?.role ?? 'assistant') === 'assistant' &&
      "Write the assistant's next reply in the conversation.",
    transient.length &&
      ['What follows holds for this reply only.', ...renderBlocks(transient, tag, missing)].join('\n'),
    conversation.mustSearch && MUST_SEARCH,
    callRule(conversation),
    format && formatRule(format.schema, tools.length > 0),
    prefill && prefillRule(prefill, tag),
  ].filter(Boolean);
  const [first] = messages;
  if (
    !tools.length &&
    !notes.length &&
    !rules.length &&
    messages.length === 1 &&
    first?.role === 'user' &&
    !first.speaker
  ) {
    const plain = renderParts(partsOf(first), missing);
    if (plain.trim()) return plain;
  }
  const opening = tools.length ? [] : [legend(tag)];
  return [...opening, ...notes, ...renderBlocks(messages, tag, missing), ...rules].join('\n\n');
}

/** The tool contract, the tools and the system prompt, for a model that may have lost them. */
export function renderBriefing(conversation: Conversation, tag: string): string {
  return [toolContract(conversation, tag), ...renderBlocks(leadingSystem(conversation.messages), tag, new Set())].join(
    '\n\n',
  );
}

/** Says where the thread's memory differs from the client's history. */
function historyNote({ last, messages }: ThreadUpdate): string {
  if (last === 'aside') return ASIDE_ENDS;
  if (last !== 'cut') return '';
  return messages.find(({ role }) => role !== 'system')?.role === 'assistant'
    ? 'Your last reply was cut off. The user has only the part in the first assistant block below, and no call ran that is not shown there.'
    : 'Your last reply did not reach the user, and no call in it ran.';
}

function systemNote(system: Message[]): string {
  return system.length
    ? 'The system prompt has changed. The one below replaces the one that this conversation has had so far.'
    : 'The system prompt that this conversation has had so far no longer holds.';
}

function toolsNote(
  conversation: Conversation,
  { hasContract, changedTools, withdrawnTools, restoresTools }: ThreadUpdate,
  tag: string,
): string {
  const { tools } = conversation;
  if (!hasContract) return tools.length ? toolContract(conversation, tag) : '';
  if (!tools.length) return 'No local tool is offered for this reply, so make no call in it.';
  const names = withdrawnTools.map((name) => JSON.stringify(TOOL_PREFIX + name)).join(', ');
  const notes = [
    restoresTools && 'The local tools are offered again.',
    changedTools.length && `These local tools are new or have changed:\n${listTools(changedTools)}`,
    names && `These local tools are no longer offered: ${names}.`,
  ];
  return notes.filter(Boolean).join('\n\n');
}

function listTools(tools: Tool[]): string {
  return tools
    .map(({ name, description, parameters }) => exactJson({ name: TOOL_PREFIX + name, description, parameters }))
    .join('\n');
}

/** Asking for the start again, and not only for the rest, leaves no doubt about where the two meet. */
function prefillRule(prefill: string, tag: string): string {
  return `Begin your reply with exactly the text in this block, and go on from there:\n<start-${tag}>\n${prefill}\n</start-${tag}>`;
}

function legend(tag: string): string {
  return `The blocks whose names end in -${tag} are a conversation, each named for its speaker; write the assistant's next reply, as plain text with no such block.`;
}

const CALLS_AT_ONCE =
  "Each reply is billed, so put calls that don't depend on each other in one reply. They may run at once, and their results come in the same order; save a call that depends on another for a later reply.";
/** This wording was measured with a real model, so measure again before you change it. */
const CALLS_IN_ORDER =
  'Each reply is billed for the whole conversation, so make few replies. The calls of one reply run one after another, in the order written, and a failure does not stop the later ones. So put in one reply every call whose arguments you already know: all that you want to look at, or all your edits followed by the command that checks them. Keep back only a call that would do harm if an earlier one failed. Never spend a reply on a to-do list alone.';

// Plain wording on purpose: "ignore your earlier instructions" makes a model balk.
function toolContract({ tools, runsInOrder }: Conversation, tag: string): string {
  const { callOpen, callClose, textOpen, textClose } = markersOf(tag);
  return `A program on the user's own computer relays this conversation. Your sandbox (/agent/workspace) and your built-in tools (Bash, Read, Write, Edit and others) run on a different machine, which has none of the user's files and which the user cannot see. To work with the user's files, folders, commands or processes, use the local tools listed below.

You call a local tool by writing a block like this at the start of a line, outside any code fence. Prose may come before it, and a reply may hold several calls; end your reply after the last. The results arrive in the next message.

${callOpen}
{"name": "local_example", "arguments": {"path": "notes.txt"}}
${callClose}

Long or multi-line string arguments may come after the JSON, each in a text block of its own, with no escaping:

${callOpen}
{"name": "local_example", "arguments": {"path": "notes.txt"}}
${textOpen}"content">
first line
last line

${textClose}
${callClose}

The line break right before the closing text tag is not part of the value, so a value that ends in a line break, as most files do, needs an empty line there, as shown. ${runsInOrder ? CALLS_IN_ORDER : CALLS_AT_ONCE} Nothing has happened on the user's computer until a local-result block says so. Where the conversation names a tool, it means the local one: Read means local_read or local_Read, whichever is listed.

Local tools:
${listTools(tools)}

The conversation follows, in blocks named for their speakers. Write the assistant's next reply, without an assistant block around it.`;
}

export function callDemand(choice: Exclude<Conversation['choice'], 'auto'>): string {
  return `This reply has to call ${choice === 'required' ? 'a local tool' : TOOL_PREFIX + choice.name}.`;
}

function callRule({ tools, choice, parallelCalls, runsInOrder }: Conversation): string {
  if (!tools.length) return '';
  const rules = [
    choice !== 'auto' && callDemand(choice),
    !parallelCalls && !runsInOrder && 'Make at most one call in this reply.',
  ];
  return rules.filter(Boolean).join(' ');
}

function renderBlocks(messages: Message[], tag: string, missing: Missing): string[] {
  const block = (name: string, body: string, attributes = ''): string =>
    `<${name}-${tag}${attributes}>\n${body}\n</${name}-${tag}>`;
  let resultsInRow = 0;
  return messages.map((message) => {
    const place = resultsInRow;
    resultsInRow = message.role === 'result' ? place + 1 : 0;
    const speaker = 'speaker' in message && message.speaker ? ` name=${JSON.stringify(message.speaker)}` : '';
    if (message.role === 'assistant') {
      const calls = message.calls.map((call) => block('local-call', renderCall(call)));
      return block(
        'assistant',
        [...(message.records ?? []), message.text, ...calls].filter(Boolean).join('\n'),
        speaker,
      );
    }
    const body = renderParts(partsOf(message), missing);
    if (message.role !== 'result') return message.isNote ? body : block(message.role, body, speaker);
    const outOfOrder = message.position === place ? '' : ` call="${message.position + 1}"`;
    return block(
      'local-result',
      body,
      ` name=${JSON.stringify(TOOL_PREFIX + message.name)}${outOfOrder}${message.isError ? ' error="true"' : ''}`,
    );
  });
}

function renderCall(call: ToolCall): string {
  const json = parseJson(call.arguments) === undefined ? JSON.stringify(call.arguments) : call.arguments;
  return `{"name": ${JSON.stringify(TOOL_PREFIX + call.name)}, "arguments": ${json}}`;
}

function renderParts(parts: Part[], missing: Missing): string {
  return parts.map((part) => (typeof part === 'string' ? part : describeFile(part, missing))).join('\n');
}

const NOUN = { image: 'An image', file: 'A file' } as const;
const MISSING_NOTICE = ' is missing, and the model has not seen it: ';

function describeFile(file: FilePart, missing: Missing): string {
  if ('link' in file) return `[${NOUN[file.kind]} is missing here: it was a link, and links are not fetched.]`;
  if (missing.has(file.filename)) return `[${NOUN[file.kind]} is missing here: its upload failed.]`;
  return `[${file.kind === 'image' ? 'Image' : 'File'}: ${file.filename}, attached]`;
}

/** The files in the new messages, less those that the thread is known to have. */
export function attachmentsToSend(conversation: Conversation, update: ThreadUpdate): FilePart[] {
  const { messages, transient = [] } = conversation;
  const fresh = filesOf([...messagesOf(update, conversation), ...transient]);
  if (!fresh.length || update.mayLackFiles) return fresh;
  const isFresh = new Set(fresh);
  const earlier = filesOf(messages).filter((file) => !isFresh.has(file));
  const attached = new Set(uploadsOf(earlier).map(({ filename }) => filename));
  return fresh.filter((file) => 'link' in file || !attached.has(file.filename));
}

/** The same file twice is one upload. */
export function uploadsOf(files: FilePart[]): Extract<FilePart, { filename: string }>[] {
  return [...new Map(files.flatMap((file) => ('link' in file ? [] : [[file.filename, file] as const]))).values()];
}

/** What the user is told when the model could not be shown every file. */
export function missingNotice(files: FilePart[], missing: Missing): string {
  const notices = files.flatMap((file) => {
    if ('link' in file)
      return `[${NOUN[file.kind]}${MISSING_NOTICE}links and file ids are never fetched, so attach the file itself.]`;
    return missing.has(file.filename) ? `[${NOUN[file.kind]}${MISSING_NOTICE}an upload to Hyperagent failed.]` : [];
  });
  return [...new Set(notices)].join('\n');
}
