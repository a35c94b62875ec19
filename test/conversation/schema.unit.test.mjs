import { describe, expect, test } from 'vitest';
import { callOf, verdictOn } from '../support/decisions.mjs';
import { user } from '../support/samples.mjs';

const toolWith = (value) => [
  { type: 'function', function: { name: 't', parameters: { type: 'object', properties: { value } } } },
];

describe('a schema', () => {
  test.for([
    [{ type: 'integer', minimum: 0, exclusiveMinimum: true }, 1, { value: 1 }],
    [{ type: 'string', nullable: true }, null, { value: null }],
    [{ type: 'string' }, null, {}],
    [{ type: 'ARRAY', items: { type: 'int' } }, [1], { value: [1] }],
    [{ type: 'ARRAY', items: { type: 'STRING' }, enum: ['x', 'y'] }, ['x'], { value: ['x'] }],
    [{ type: 'boolean', enum: ['true', 'false'] }, true, { value: true }],
    [{ type: 'any' }, 'x', { value: 'x' }],
    [{ $ref: '#/nowhere' }, 'x', { value: 'x' }],
    [{ type: 'string', pattern: '(?P<name>a)' }, 'a', { value: 'a' }],
  ])('%j takes %j at the first try', ([schema, value, delivered]) => {
    const { calls } = verdictOn(callOf('t', { value }), { messages: [user('Go on')], tools: toolWith(schema) });
    expect(calls).toEqual([{ name: 't', arguments: JSON.stringify(delivered) }]);
  });

  test.for([
    [{ type: 'integer', minimum: 0, exclusiveMinimum: true }, 0],
    [
      { type: 'OBJECT', properties: { a: { type: 'string', pattern: '^(a+)+$' }, b: { type: 'integer' } } },
      { a: `${'a'.repeat(60)}!`, b: 'x' },
    ],
  ])('%j still refuses %j', ([schema, value]) => {
    const { problem } = verdictOn(callOf('t', { value }), { messages: [user('Go on')], tools: toolWith(schema) });
    expect(problem).toContain("don't fit its schema");
  });
});

test.for([
  ['integer', '5.0', '5'],
  ['integer', '"5.0"', '5'],
  ['integer', '1e3', '1000'],
  ['integer', '12345678901234567890', '12345678901234567890'],
  ['number', '5.0', '5.0'],
])('as an argument of the type %s, %s is written %s', ([type, written, delivered]) => {
  const { calls } = verdictOn(callOf('t', { value: 'N' }).replace('"N"', written), {
    messages: [user('Go on')],
    tools: toolWith({ type }),
  });
  expect(calls[0].arguments).toBe(`{"value":${delivered}}`);
});
