// Turns that outlast every client's own timeout, in real time. It takes 20 minutes, so it is not part of CI.
import assert from 'node:assert/strict';
import { createOpenAI } from '@ai-sdk/openai';
import Anthropic from '@anthropic-ai/sdk';
import { generateText } from 'ai';
import OpenAI from 'openai';
import { launcher, CLIENTS as REAL_CLIENTS } from '../support/real-clients.mjs';
import { Rig, sleep, user } from '../support/rig.mjs';

const rig = await Rig.create();
const options = { baseURL: `${rig.url}/v1`, apiKey: 'local' };
const model = 'fable-5';
const launched = (client) => async (prompt) => (await launcher(rig, client)(...REAL_CLIENTS[client].args, prompt)).all;

/** Each has its defaults, and the minutes for which its turn is silent. The SDKs do not stream. */
const CLIENTS = {
  'openai chat': [
    20,
    async (prompt) =>
      (await new OpenAI(options).chat.completions.create({ model, messages: [user(prompt)] })).choices[0].message
        .content,
  ],
  'openai responses': [20, async (input) => (await new OpenAI(options).responses.create({ model, input })).output_text],
  'AI SDK chat': [
    20,
    async (prompt) => (await generateText({ model: createOpenAI(options).chat(model), prompt })).text,
  ],
  'AI SDK responses': [
    20,
    async (prompt) => (await generateText({ model: createOpenAI(options)(model), prompt })).text,
  ],
  anthropic: [
    20,
    async (prompt) =>
      (
        await new Anthropic({ ...options, baseURL: rig.url }).messages.create({
          model,
          max_tokens: 1000,
          messages: [user(prompt)],
        })
      ).content[0].text,
  ],
  Codex: [15, launched('codex')],
  'Claude Code': [15, launched('claude')],
};

try {
  rig.copyPackage('package');
  const nameIn = (content) => /\[\[(.*)\]\]/.exec(content.slice(content.lastIndexOf('[[')))[1];
  rig.standIn.script = ({ content }) => sleep(CLIENTS[nameIn(content)][0] * 60_000, `Answer for ${nameIn(content)}`);
  await rig.serve({ HYPERAGENT_RECOVERY_SECONDS: '' });
  const results = await Promise.allSettled(
    Object.entries(CLIENTS).map(async ([name, [minutes, ask]]) => {
      assert.match(await ask(`Hello [[${name}]]`), new RegExp(`Answer for ${name}`));
      assert.equal(rig.standIn.turns.filter(({ content }) => nameIn(content) === name).length, 1, name);
      console.log(`ok   ${name}: answered after ${minutes} silent minutes, billed once`);
    }),
  );
  assert.deepEqual(
    results.filter(({ status }) => status === 'rejected'),
    [],
  );
} finally {
  await rig.close();
}
