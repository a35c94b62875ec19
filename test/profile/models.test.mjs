import { ToolListChangedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import { describe, expect } from 'vitest';
import { latch } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

const ADD_OPUS = ['models', 'add', 'opus', '--id', 'claude-opus-4-8'];
const FILE = '.config/hyperagent/models.json';
const listed = async (rig) => (await rig.openai.models.list()).data.map(({ id }) => id);

describe.concurrent('a model that the user allows', () => {
  test('works at once in a running service, until it is removed', async ({ rig, standIn }) => {
    await rig.serveHere();
    expect((await rig.ask('Hi', { model: 'opus' })).error.status).toBe(404);
    await rig.run(ADD_OPUS);
    expect(await listed(rig)).toEqual(['fable-5', 'gpt-5.6-sol', 'opus']);
    expect((await rig.ask('Hi', { model: 'opus:low' })).text).toBe('OK');
    expect(standIn.turns[0].thread).toMatchObject({ modelId: 'claude-opus-4-8', effort: 'low', fastMode: false });
    await rig.run(['models', 'remove', 'opus']);
    expect(await listed(rig)).toEqual(['fable-5', 'gpt-5.6-sol']);
  });

  test('reaches a running MCP server, which says that its tools changed', async ({ rig, standIn }) => {
    const [mcp, changed] = [await rig.mcp(), latch()];
    mcp.client.setNotificationHandler(ToolListChangedNotificationSchema, changed.release);
    await rig.run(ADD_OPUS);
    await changed;
    expect(JSON.stringify(await mcp.client.listTools())).toContain('opus');
    await mcp.call('chat', { model: 'opus:low', prompt: 'Hi' });
    expect(standIn.turns[0].thread).toMatchObject({ modelId: 'claude-opus-4-8', effort: 'low' });
  });

  test('can give a default alias a new id, which takes a new thread', async ({ rig, standIn }) => {
    await rig.serveHere();
    const { message } = await rig.ask('Hi');
    await rig.run(['models', 'add', 'fable-5', '--id', 'claude-fable-6']);
    await rig.ask([{ role: 'user', content: 'Hi' }, message, { role: 'user', content: 'More' }]);
    expect(standIn.turns.map(({ thread }) => thread.modelId)).toEqual(['claude-fable-5', 'claude-fable-6']);
  });

  test.for([
    [['add', 'Has Space', '--id', 'x'], /alias must be/],
    [['add', 'x', '--id', 'x', '--context', '5'], /--context must be a whole number, 1000/],
    [['remove', 'fable-5'], /default model/],
  ])('is not saved by models %j', async ([args, words], { rig }) => {
    expect((await rig.run(['models', ...args])).all).toMatch(words);
    expect(rig.files()).not.toContain(FILE);
  });
});

test.concurrent.for([
  ['models: []', 'line 3: invalid symbol'],
  ['"models": [', 'line 4: value expected'],
])('a models.json with %j is refused with its line', async ([rest, cause], { rig }) => {
  rig.write('.config/hyperagent/models.json', `{\n  "format": 1,\n  ${rest}\n}`);
  expect(await rig.run(['models'])).toMatchObject({ status: 78, all: expect.stringContaining(cause) });
});

describe.concurrent('the model that really ran', () => {
  test('may be spelled another way, and the books keep that', async ({ rig, standIn }) => {
    standIn.facts.echoesModel = false;
    await rig.serveHere();
    expect((await rig.ask('Hi')).text).toBe('OK');
    expect((await rig.books())[0].model_id).toBe('vendor/claude-fable-5-20260901');
  });

  test('may not be another, and the error gives the command that mends it', async ({ rig, standIn }) => {
    standIn.facts.latchedFrame = false;
    standIn.script = () => [{ type: 'thread_runtime_latched', modelId: 'claude-sonnet-5' }, 'OK'];
    await rig.serveHere();
    expect((await rig.ask('Hi')).error.message).toMatch(/claude-sonnet-5.*models add fable-5 --id/);
  });
});

test.concurrent('a damaged list is named where the user looks', async ({ rig }) => {
  rig.write(FILE, '{');
  expect((await rig.run(['status', '--line'])).out).toMatch(/models\.json is not a JSON object/);
});
