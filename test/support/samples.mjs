// What unit tests share with the others. It loads no part of the rig.
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const SEEDED = { seed: 20261231, numRuns: 300 };
export const user = (content) => ({ role: 'user', content });

const tool = (name, properties) => ({
  type: 'function',
  function: { name, description: name, parameters: { type: 'object', properties, required: Object.keys(properties) } },
});
export const TOOLS = [
  tool('read', { path: { type: 'string' } }),
  tool('write', { path: { type: 'string' }, content: { type: 'string' } }),
];
