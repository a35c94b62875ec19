import Anthropic from '@anthropic-ai/sdk';
import { describe, expect } from 'vitest';
import { eventually, TOOLS, user } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

const model = 'fable-5';
const search = (query, toolName = 'mcp__t__ExaSearch') => ({
  type: 'tool_input_ready',
  toolName,
  toolInput: { query },
});
const FOUND = 'Moss grows slowly, says [Moss (plant)](https://moss.example/wiki/Moss_(plant)).';
const SOURCE = { title: 'Moss (plant)', url: 'https://moss.example/wiki/Moss_(plant)' };
const SEARCHING = [{ type: 'tool_start' }, search('moss'), search('', 'mcp__t__ExaContents'), FOUND];
const READ = { type: 'function', ...TOOLS[0].function };
const abilities = ({ body }) => Object.keys(body).filter((name) => /enable/i.test(name) && body[name] === true);

describe.concurrent.for([true, false])('with stream %s', (stream) => {
  test('Responses reports a search, and its echo keeps the thread until search is off again', async ({
    rig,
    standIn,
  }) => {
    standIn.script = ({ isFirst }) => (isFirst ? SEARCHING : 'Yes.');
    await rig.serveHere();
    const tools = [{ type: 'web_search', filters: { allowed_domains: ['moss.example'] } }, READ];
    const ask = (body) =>
      stream ? rig.openai.responses.stream(body).finalResponse() : rig.openai.responses.create(body);
    const { output } = await ask({ model, input: 'How fast is moss?', tools });
    expect(output).toMatchObject([
      { type: 'web_search_call', status: 'completed', action: { type: 'search', query: 'moss' } },
      { content: [{ text: FOUND, annotations: [{ ...SOURCE, start_index: 24, end_index: FOUND.length - 1 }] }] },
    ]);
    await ask({ model, input: [user('How fast is moss?'), ...output, user('Sure?')], tools: [READ] });
    expect(standIn.counts).toEqual({ threads: 1, turns: 2 });
    expect(standIn.turns.map(abilities)).toEqual([['enableWebSearch'], []]);
    expect(standIn.turns[0].content).toContain('Use only these domains: ["moss.example"]');
    expect(standIn.turns[1].content).toContain('switched off again');
    await eventually(() => JSON.parse(standIn.turns[0].thread.toolSettings)['web-search'] === false);
  });

  test('Messages gives the links of the answer as results, and no other', async ({ rig, standIn }) => {
    standIn.script = ({ isFirst }) => (isFirst ? ['Let me see. ', search('lichen'), ...SEARCHING] : 'Yes.');
    await rig.serveHere();
    const { messages } = new Anthropic({ baseURL: rig.url, apiKey: 'local' });
    const tools = [{ type: 'web_search_20250305', name: 'web_search', blocked_domains: ['weeds.example'] }];
    const body = { model, max_tokens: 99, tools, tool_choice: { type: 'tool', name: 'web_search' } };
    const ask = (...history) =>
      stream
        ? messages.stream({ ...body, messages: history }).finalMessage()
        : messages.create({ ...body, messages: history });
    const { content, usage } = await ask(user('Moss?'));
    const hosted = content.filter(({ type }) => type !== 'text');
    expect(hosted).toMatchObject([
      { type: 'server_tool_use', input: { query: 'lichen' } },
      { tool_use_id: hosted[0].id, content: [] },
      { type: 'server_tool_use', input: { query: 'moss' } },
      { tool_use_id: hosted[2].id, content: [SOURCE] },
    ]);
    expect([content.at(-1).text.endsWith(FOUND), usage.server_tool_use.web_search_requests]).toEqual([true, 2]);
    expect(standIn.turns[0].content).toMatch(/none of these domains: \["weeds.example"\].*Search the web before/s);
    await ask(user('Moss?'), { role: 'assistant', content }, user('Sure?'));
    expect(standIn.counts).toEqual({ threads: 1, turns: 2 });
    expect(standIn.turns[1].content).not.toContain('switched on');
  });

  test('Chat Completions cites the links, and has the query in its reasoning', async ({ rig, standIn }) => {
    standIn.script = () => SEARCHING;
    await rig.serveHere();
    const { message, reasoning } = await rig.ask('Moss?', { stream, web_search_options: {} });
    expect(message).toMatchObject({ content: FOUND, annotations: [{ type: 'url_citation', url_citation: SOURCE }] });
    expect(reasoning).toContain('"moss"');
  });
});

describe.concurrent('search', () => {
  test.for([
    ['a search that was asked for', { web_search_options: {} }, search('moss'), 1],
    ['another tool beside it', { web_search_options: {} }, search('moss', 'Bash'), 2],
    ['a tool with no name', { web_search_options: {} }, { type: 'tool_start', content: 'Running' }, 2],
    ['a search with only a label', { web_search_options: {} }, { type: 'tool_start', content: 'Searching' }, 1],
    ['a search that nobody asked for', {}, search('moss'), 2],
  ])('what %s costs beside local tools', async ([, fields, frame, turns], { rig, standIn }) => {
    standIn.script = ({ isFirst, call }) => (isFirst ? [frame, FOUND] : call('read', { path: 'a' }));
    await rig.serveHere();
    await rig.ask('Moss?', { tools: TOOLS, ...fields });
    expect(standIn.turns).toHaveLength(turns);
  });

  test.for([
    ['tool_choice is none', { tools: [{ type: 'web_search' }], tool_choice: 'none' }, /^/],
    [
      'only cached results are allowed',
      { tools: [{ type: 'web_search', external_web_access: false }] },
      /Web search is off/,
    ],
  ])('stays off if %s', async ([, fields, said], { rig, standIn }) => {
    await rig.serveHere();
    expect((await rig.post('/v1/responses', { model, input: 'Moss?', ...fields })).text).toMatch(said);
    expect(standIn.turns.map(abilities)).toEqual([[]]);
  });

  test('gives Claude Code its links though the model spoke first', async ({ rig, standIn }) => {
    standIn.script = () => ['I will look. ', ...SEARCHING];
    await rig.serveHere();
    const body = { model, stream: true, tools: [{ type: 'web_search_20250305' }], messages: [user('Moss?')] };
    const { text } = await rig.post('/v1/messages', body, { headers: { 'user-agent': 'claude-cli/2' } });
    expect(text).toContain(`"url":"${SOURCE.url}"`);
  });

  test('is on at the thread before a turn of an old thread needs it', async ({ rig, standIn }) => {
    standIn.script = ({ thread }) => String(JSON.parse(thread.toolSettings ?? '{}')['web-search']);
    await rig.serveHere();
    const { message } = await rig.ask('Hi');
    expect((await rig.ask([user('Hi'), message, user('Moss?')], { web_search_options: {} })).text).toBe('true');
  });

  test('is up to the agent on the sign-in route, which is said once', async ({ rig }) => {
    await rig.use('official');
    await rig.serveQuickly();
    const first = await rig.ask('Moss?', { web_search_options: {} });
    const second = await rig.ask([user('Moss?'), first.message, user('Sure?')], { web_search_options: {} });
    expect([first, second].map(({ text, reasoning }) => [text, /own settings decide/.test(reasoning)])).toEqual([
      ['OK', true],
      ['OK', false],
    ]);
  });

  test('is on for an MCP run that asks for it, and for no later chat in its thread', async ({ rig, standIn }) => {
    const { call, finished } = await rig.mcpHere();
    const { thread_id } = await finished(
      (await call('run_start', { model, prompt: 'Moss?', web_search: true })).run_id,
    );
    await call('chat', { model, prompt: 'Sure?', thread_id });
    expect(standIn.turns.map(abilities)).toEqual([['enableWebSearch'], []]);
    expect(standIn.turns[0].content).toMatch(/^Moss\?.*Link each source/s);
    expect(standIn.turns[0].thread.toolSettings).toBeUndefined();
  });
});
