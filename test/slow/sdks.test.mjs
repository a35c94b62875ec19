// The real SDKs and frameworks with their default settings, set up by the variables that `config` prints.
import fs from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect } from 'vitest';
import { installTool } from '../support/install-tool.mjs';
import { NEW_NODE } from '../support/real-clients.mjs';
import { ROOT } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

const COMPANIONS = [
  '@ai-sdk/openai@4.0.145',
  '@ai-sdk/anthropic@4.0.129',
  '@openai/agents@0.20.0',
  'langchain@1.6.7',
  '@langchain/core@1.5.1',
  '@langchain/openai@1.8.5',
  '@langchain/anthropic@1.6.6',
  '@anthropic-ai/sdk@1.25.0',
  'zod@4.6.7',
];
const LIBRARIES = [
  'ai with OpenAI',
  'ai with Anthropic',
  'LangChain with OpenAI',
  'LangChain with Anthropic',
  '@openai/agents',
  "Anthropic's tool runner",
];
/** Tracing would reach for the network. */
const OFFLINE = { OPENAI_AGENTS_DISABLE_TRACING: '1' };

let programs;
beforeAll(() => {
  programs = path.join(installTool('ai', '7.1.21', COMPANIONS), '../../programs.mjs');
  fs.copyFileSync(`${ROOT}/test/data/sdk-programs.mjs`, programs);
});

async function run(rig, library, task) {
  await rig.serveHere();
  const printed = await Promise.all(
    ['openai', 'anthropic'].map(async (maker) => (await rig.run(['config', maker])).out),
  );
  const variables = [...printed.join('').matchAll(/^export (\w+)=(\S+)$/gm)].map(([, name, value]) => [name, value]);
  const child = rig.spawn(NEW_NODE, [programs, library, task], { ...OFFLINE, ...Object.fromEntries(variables) });
  expect(await child.ended, child.all).toBe(0);
  return JSON.parse(child.out.trim().split('\n').at(-1));
}

describe.concurrent.for(LIBRARIES)('%s', (library) => {
  test('runs a tool loop in two turns on one thread', async ({ rig, standIn }) => {
    standIn.script = ({ isFirst, call, content }) => [
      { type: 'thinking', content: 'Hm.' },
      isFirst ? `I will look.\n${call('weather', { city: 'Paris' })}` : /sun in \w+/.exec(content)[0],
    ];
    expect(await run(rig, library, 'loop')).toBe('sun in Paris');
    expect(standIn.counts).toEqual({ threads: 1, turns: 2 });
  });

  test('gets structured output in one turn', async ({ rig, standIn }) => {
    standIn.script = ({ call, content }) => {
      const tool = /This reply has to call (?:local_(\w+)|a local tool)/.exec(content);
      return tool ? call(tool[1] ?? 'json', { city: 'Paris' }) : '{"city": "Paris"}';
    };
    expect(await run(rig, library, 'json')).toEqual({ city: 'Paris' });
    expect(standIn.turns).toHaveLength(1);
  });

  test.for([
    ['a turn that fails', 'loop', [{ type: 'error', content: 'Boom' }], 1],
    ['an answer that is no JSON', 'json', 'Boom, no JSON.', 2],
  ])('pays once for %s', async ([, task, reply, turns], { rig, standIn }) => {
    standIn.script = () => reply;
    expect((await run(rig, library, task)).error).toContain('Boom');
    expect(standIn.turns).toHaveLength(turns);
  });
});
