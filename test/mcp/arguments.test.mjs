import { describe, expect } from 'vitest';
import { test } from '../support/test.mjs';

const model = 'fable-5';

describe.concurrent('MCP arguments', () => {
  test('may be empty, null, quoted or unknown', async ({ rig }) => {
    const args = { model, prompt: 'Hi', thread_id: '', system_prompt: null, timeout_seconds: '60', reason: 'asked to' };
    expect((await (await rig.mcpHere()).call('chat', args)).response).toBe('OK');
  });

  test('that look misspelt are named before they cost a turn', async ({ rig, standIn }) => {
    expect((await (await rig.mcpHere()).call('chat', { model, prompt: 'Hi', threadId: 't1' })).failure).toContain(
      'thread_id',
    );
    expect(standIn.turns).toEqual([]);
  });

  test('wipe a system prompt only by clear_system_prompt', async ({ rig, standIn }) => {
    const host = await rig.mcpHere();
    const { thread_id } = await host.call('chat', { model, prompt: 'One', system_prompt: 'Be brief' });
    await host.call('chat', { model, prompt: 'Two', thread_id, system_prompt: '' });
    expect(standIn.threads.get(thread_id).systemPrompt).toBe('Be brief');
    await host.call('chat', { model, prompt: 'Three', thread_id, clear_system_prompt: true });
    expect(standIn.threads.get(thread_id).systemPrompt).toBeFalsy();
  });
});
