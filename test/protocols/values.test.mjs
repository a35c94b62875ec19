// No string and no number changes on its way through, but for half a character, which no client can read.
import fc from 'fast-check';
import { describe, expect } from 'vitest';
import { anyNumber, anyText } from '../support/arbitraries.mjs';
import { DIALECTS, DialectClient } from '../support/dialects.mjs';
import { user } from '../support/rig.mjs';
import { SEEDED, test } from '../support/test.mjs';

describe.concurrent.for(Object.keys(DIALECTS))('through %s', (dialect) => {
  const row = {
    type: 'object',
    properties: { id: { type: 'number' }, text: { type: 'string' }, note: { type: 'string' } },
  };
  const parameters = { type: 'object', properties: { row, again: { type: 'number' } } };
  const tools = [{ type: 'function', function: { name: 'save', parameters } }];

  test("a reply's text and arguments reach the client", async ({ rig, standIn }) => {
    await rig.serveHere();
    standIn.chunkChars = 1;
    const client = new DialectClient(rig.port, dialect);
    const check = async (text, number) => {
      const given = `{"row":{"id":${number},"text":${JSON.stringify(text)},"note":null},"again":"${number}"}`;
      standIn.script = ({ call }) => `(${text})\n${call('save', 'ARGS').replace('"ARGS"', () => given)}`;
      const reply = await client.ask([user(`Say (${text})`)], { tools });
      const sound = text.toWellFormed();
      expect(standIn.turns.at(-1).content).toContain(`Say (${sound})`);
      expect(reply.text).toBe(`(${sound})\n`);
      expect(reply.calls[0].function.arguments).toBe(
        `{"row":{"id":${number},"text":${JSON.stringify(sound)}},"again":${number}}`,
      );
    };
    await fc.assert(fc.asyncProperty(anyText, anyNumber, check), { ...SEEDED, numRuns: 30 });
  });

  test('the numbers in a schema and in a history reach the model', async ({ rig, standIn }) => {
    await rig.serveHere();
    const { route, body } = DIALECTS[dialect];
    const listed = [
      { type: 'function', function: { name: 'save', parameters: { properties: { id: { enum: [424242] } } } } },
    ];
    const made = {
      role: 'assistant',
      tool_calls: [{ id: 'c', function: { name: 'save', arguments: '{"id":424242}' } }],
    };
    const request = JSON.stringify({
      model: 'fable-5',
      ...body([user('Hi'), made, { role: 'tool', tool_call_id: 'c', content: 'Fine' }], listed),
    });
    const check = async (number) => {
      const { text } = await rig.post(route, request.replaceAll('424242', number));
      if (dialect === 'responses') expect(text).toContain(`"enum":[${number}]`);
      expect(standIn.turns.at(-1).content).toMatch(new RegExp(`"enum":\\[${number}\\].*"id":${number}\\}`, 's'));
    };
    const long = fc.bigInt({ min: 2n ** 53n, max: 2n ** 80n }).map(String);
    await fc.assert(fc.asyncProperty(long, check), { ...SEEDED, numRuns: 10 });
  });
});

test.concurrent('a stored response is fetched with the numbers of its tools', async ({ rig }) => {
  await rig.serveHere();
  const tool = '{"type":"function","name":"save","parameters":{"properties":{"id":{"const":1311768467463790321}}}}';
  const { json } = await rig.post('/v1/responses', `{"model":"fable-5","input":"Hi","tools":[${tool}]}`);
  const fetched = await fetch(`${rig.url}/v1/responses/${json.id}`);
  expect(fetched.headers.get('content-type')).toMatch(/^application\/json/);
  expect(await fetched.text()).toContain('"const":1311768467463790321');
});

test.concurrent('an MCP chat gets and gives well-formed text', async ({ rig, standIn }) => {
  standIn.script = ({ content }) => `${content} \udda6`;
  const { call } = await rig.mcpHere();
  expect((await call('chat', { model: 'fable-5', prompt: '🦦 \ud83e' })).response).toBe('🦦 \ufffd \ufffd');
  expect(standIn.turns[0].content).toBe('🦦 \ufffd');
});

test.concurrent('JSON output keeps a long number beside one that is coerced', async ({ rig, standIn }) => {
  standIn.script = () => '{"id": 1311768467463790321, "count": "2"}';
  await rig.serveHere();
  const schema = { type: 'object', properties: { id: { type: 'integer' }, count: { type: 'integer' } } };
  const { text } = await rig.ask('Hi', {
    response_format: { type: 'json_schema', json_schema: { name: 'row', schema } },
  });
  expect(text).toBe('{"id":1311768467463790321,"count":2}');
});
