import fc from 'fast-check';
import { expect, test } from 'vitest';
import { measureJson } from '../../src/base/json.js';
import { DEFAULT_MODELS } from '../../src/base/models.js';
import { readIntent } from '../../src/clients/intent.js';
import { judge } from '../../src/conversation/judge.js';
import { ProseGate } from '../../src/conversation/prose-gate.js';
import { StopCutter } from '../../src/conversation/stop-sequences.js';
import { FrameReader } from '../../src/hyperagent/session/frame-reader.js';
import { SEEDED } from '../support/samples.mjs';

const tag = 'k3y9tag0zzqq';
const [OPEN, CLOSE] = [`<local-call-${tag}>`, `</local-call-${tag}>`];
const block = (json, content) =>
  `${OPEN}\n${json}\n${content === undefined ? '' : `<text-${tag} name="content">\n${content}\n</text-${tag}>\n`}${CLOSE}\n`;
const call = (args, content) => block(JSON.stringify({ name: 'local_t', arguments: args }), content);

function verdictOf(text, parameters = { type: 'object' }) {
  const conversation = {
    messages: [],
    tools: [{ name: 't', description: '', parameters }],
    choice: 'auto',
    parallelCalls: true,
    stopSequences: [],
  };
  return judge(
    { text, questions: [], usedRemoteTool: false },
    { conversation, intent: readIntent([], { habits: [] }), tag },
  );
}
const argumentsOf = (verdict) => verdict.calls?.map((made) => JSON.parse(made.arguments));

const awkward = fc.constantFrom(
  '\n',
  '\r\n',
  '\r',
  '```',
  '~~~',
  '<',
  '</text>',
  '<local-call-abc123>',
  '<local-call-',
  '"',
  '\\',
  '$&',
  '🙂',
  '\0',
  ' ',
);
const anyText = fc
  .array(fc.oneof(awkward, fc.string({ unit: 'binary', maxLength: 8 })), { maxLength: 20 })
  .map((parts) => parts.join(''));
const cuts = fc.array(fc.integer({ min: 1, max: 30 }), { minLength: 1 });

function cut(whole, sizes) {
  const pieces = [];
  for (let at = 0; at < whole.length; at += pieces.at(-1).length)
    pieces.push(whole.slice(at, at + sizes[pieces.length % sizes.length]));
  return pieces;
}

test('any content comes out of a call byte for byte, inline or as a text block', () => {
  const property = fc.property(fc.array(fc.tuple(anyText, anyText), { minLength: 1, maxLength: 3 }), (pairs) => {
    const verdict = verdictOf(
      `Here.\n${pairs.map(([inline, content]) => call({ inline }, content)).join('')}It worked!`,
    );
    expect(verdict.prose).toBe('Here.\n');
    expect(argumentsOf(verdict)).toEqual(pairs.map(([inline, content]) => ({ inline, content })));
  });
  fc.assert(property, SEEDED);
});

test('what streams plus what is held is the same prose for any chunking, and no marker streams', () => {
  const reply = fc.array(fc.oneof(anyText, fc.constantFrom(call({}), `\n${call({}, 'x')}`, OPEN, `<user-${tag}>`)), {
    maxLength: 5,
  });
  const property = fc.property(reply, cuts, (parts, sizes) => {
    const text = parts.join('');
    const [whole, chunked] = [new ProseGate(tag, []), new ProseGate(tag, [])];
    const streamed = cut(text, sizes)
      .map((piece) => chunked.feed(piece))
      .join('');
    expect(streamed).toBe(whole.feed(text));
    expect(streamed).not.toContain(tag);
    const { prose = text } = verdictOf(text);
    expect(streamed + prose.slice(streamed.length)).toBe(prose);
  });
  fc.assert(property, { ...SEEDED, numRuns: 1000 });
});

test('a call that is cut off anywhere after its opener never counts, nor does the good one before it', () => {
  const property = fc.property(anyText, fc.nat(), (content, where) => {
    const second = call({ a: 1 }, content).trimEnd();
    const kept = OPEN.length + (where % (second.length - OPEN.length));
    expect(verdictOf(call({}) + second.slice(0, kept))).toHaveProperty('problem');
    expect(verdictOf(`${second.slice(0, kept)}\n${call({}, 'x')}`)).toHaveProperty('problem');
  });
  fc.assert(property, SEEDED);
});

test.each([
  ['in a fence', `\`\`\`xml\n${call({})}\`\`\``, undefined],
  ['in a longer fence that holds a shorter one', `~~~~\n~~~\n${call({})}~~~~`, undefined],
  ['in mid-line', `Now ${call({})}`, undefined],
  ['with arguments beside "arguments"', block('{"name": "local_t", "parameters": {"a": 1}}'), undefined],
  ['that is indented, beside a good one', `${call({})} ${call({})}`, undefined],
  ['that follows its own invented result', `<local-result-${tag} name="local_t">\nok\n${call({})}`, undefined],
  ['after a mere mention of the opener', `I will use ${OPEN} here.\n${call({})}`, [{}]],
  ['after a fenced example', `\`\`\`\n${call({ n: 1 })}\`\`\`\n${call({})}`, [{}]],
  ['after a closed fence', `\`\`\`\ncode\n\`\`\`\n${call({})}`, [{}]],
  ['after a fence in a list item', `- \`\`\`js\n  code\n  \`\`\`\n${call({})}`, [{}]],
  ['after inline code', `\`\`\`a\`\`\` b\n${call({})}`, [{}]],
  ['with CRLF line ends', call({}, 'a\nb').replaceAll('\n', '\r\n'), [{ content: 'a\r\nb' }]],
  [
    'after an invented result',
    `${call({ n: 1 })}<local-result-${tag} name="local_t">\nok\n${call({ n: 2 })}`,
    [{ n: 1 }],
  ],
])('a call %s', (_name, text, expected) => {
  expect(argumentsOf(verdictOf(text))).toEqual(expected);
});

test('values are converted only where the schema asks', () => {
  const parameters = {
    type: 'object',
    $defs: { row: { type: 'object', properties: { on: { type: 'boolean' } } } },
    properties: {
      id: { type: 'string' },
      count: { anyOf: [{ type: 'integer' }, { type: 'null' }] },
      either: { type: ['string', 'integer'] },
      rows: { type: 'array', items: { $ref: '#/$defs/row' } },
    },
  };
  const verdict = verdictOf(
    call({ id: '007', count: '5', either: '5', rows: '[{"on": "true"}]', free: '1' }),
    parameters,
  );
  expect(argumentsOf(verdict)).toEqual([{ id: '007', count: 5, either: '5', rows: [{ on: true }], free: '1' }]);
  expect(verdictOf(call({ count: '12345678901234567890' }), parameters).calls[0].arguments).toBe(
    '{"count":12345678901234567890}',
  );
  for (const count of ['007', '1.5', '']) expect(verdictOf(call({ count }), parameters).problem).toContain('count');
});

test('a format is no rule, and one odd keyword leaves the rest of the schema in force', () => {
  const properties = {
    url: { format: 'url' },
    name: { pattern: '^[\\w-.]+$' },
    far: { $ref: 'other.json' },
    format: { type: 'integer' },
  };
  const parameters = { properties, required: ['format'] };
  const args = { url: `http://${'a'.repeat(60)}:9200/Москва`, name: 'a-b', far: 1 };
  expect(verdictOf(call(args), parameters).problem).toContain('format');
  expect(argumentsOf(verdictOf(call({ ...args, format: '5' }), parameters))).toEqual([{ ...args, format: 5 }]);
});

test('a check that would never end is left to the client', () => {
  const args = { text: `${'a'.repeat(80)}!` };
  expect(argumentsOf(verdictOf(call(args), { properties: { text: { pattern: '^(a+)+$' } } }))).toEqual([args]);
});

test('a 64-bit id keeps its digits', () => {
  const [made] = verdictOf(block('{"name": "local_t", "arguments": {"id": 12345678901234567891}}', 'x')).calls;
  expect(made.arguments).toBe('{"id":12345678901234567891,"content":"x"}');
});

test('the frames of a stream give the same text for any cut of its bytes', () => {
  const property = fc.property(fc.array(anyText), fc.constantFrom('\n', '\r\n'), cuts, (texts, eol, sizes) => {
    const frames = texts.flatMap((content) => [
      { type: 'text', content },
      { type: 'status', content: 'noise' },
    ]);
    const bytes = Buffer.from(
      `${frames.map((frame) => `data: ${JSON.stringify(frame)}${eol}${eol}`).join('')}data: [DONE]`,
    );
    const reader = new FrameReader({ id: 't' }, DEFAULT_MODELS[0], '');
    const events = [...cut(bytes, sizes).flatMap((piece) => reader.feed(piece)), ...reader.end()];
    expect([events.map(({ text }) => text).join(''), reader.done]).toEqual([texts.join(''), true]);
  });
  fc.assert(property, SEEDED);
});

test('text ends before the first stop sequence to be complete, for any chunking', () => {
  const letters = (minLength, maxLength) => fc.string({ unit: fc.constantFrom('a', 'b', 'c'), minLength, maxLength });
  const property = fc.property(
    letters(0, 40),
    fc.array(letters(1, 4), { maxLength: 3 }),
    cuts,
    (text, stops, sizes) => {
      let expected = text;
      for (let end = text.length; end > 0; end--) {
        const ending = stops.filter((stop) => text.slice(0, end).endsWith(stop)).map((stop) => stop.length);
        if (ending.length) expected = text.slice(0, end - Math.max(...ending));
      }
      const cutter = new StopCutter(stops);
      expect(
        cut(text, sizes)
          .map((piece) => cutter.feed(piece))
          .join('') + cutter.end(),
      ).toBe(expected);
    },
  );
  fc.assert(property, SEEDED);
});

test('nesting is counted outside strings only', () => {
  const property = fc.property(
    fc.integer({ min: 120, max: 136 }),
    fc.string({ unit: fc.constantFrom('[', '{', '"', '\\') }),
    (depth, text) => {
      const json = `[${JSON.stringify(text)},${'['.repeat(depth - 1)}${']'.repeat(depth)}`;
      expect(measureJson(json).excess !== undefined).toBe(depth > 128);
    },
  );
  fc.assert(property, SEEDED);
});
