import net from 'node:net';
import { describe, expect } from 'vitest';
import { eventually, latch, sleep, TOOLS as tools, user } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

const MIB = 1 << 20;
const ROUTE = '/v1/chat/completions';

test.for([
  ['ASCII', 10, 'word '.repeat(700_000), 192],
  ['other', 18, `é→${'word '.repeat(700_000)}`, 256],
])(
  'large requests of %s text at once fit in a small heap, and all are answered',
  async ([, count, text, heapMiB], { rig, standIn }) => {
    standIn.keepsHistory = false;
    standIn.script = () => sleep(1500, 'OK');
    await rig.serve({ NODE_OPTIONS: `--max-old-space-size=${heapMiB}` });
    const body = JSON.stringify({ model: 'fable-5', messages: [user(text)], tools });
    const replies = await Promise.all(Array.from({ length: count }, () => rig.post(ROUTE, body)));
    expect(replies.map(({ status }) => status)).toEqual(Array(count).fill(200));
  },
);

test('a request that the heap could never hold is refused at once', async ({ rig }) => {
  await rig.serve({ NODE_OPTIONS: '--max-old-space-size=128' });
  expect((await rig.ask(`→${'x'.repeat(30 * MIB)}`)).error).toMatchObject({
    status: 413,
    message: expect.stringContaining('memory'),
  });
  expect((await rig.ask('Hi')).text).toBe('OK');
});

describe.concurrent('past a limit', () => {
  test('large bodies that never come do not hold up a small request', async ({ rig }) => {
    await rig.serveHere();
    for (let count = 0; count < 8; count++) {
      const socket = net.connect(rig.port, '127.0.0.1').on('error', () => {});
      socket.write(
        `POST ${ROUTE} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: ${32 * MIB}\r\n\r\n{`,
      );
      rig.onClose(() => socket.destroy());
    }
    await rig.health();
    expect((await rig.ask('Hi')).text).toBe('OK');
  });

  test('a body with too many values is refused', async ({ rig }) => {
    await rig.serveHere();
    expect(await rig.post(ROUTE, `[${'{},'.repeat(1_000_000)}0]`)).toMatchObject({
      status: 400,
      text: expect.stringMatching(/more than .* values/),
    });
  });

  test('a reply with too many calls delivers none', async ({ rig, standIn }) => {
    standIn.chunkChars = 50_000;
    standIn.script = ({ call }) => call('read', { path: 'a' }).repeat(1001);
    await rig.serveHere();
    expect((await rig.ask('Go on', { tools })).error.message).toMatch(/1,?000/);
  });

  test('images are uploaded four at a time', async ({ rig, standIn }) => {
    const [held, waiting] = [latch(), []];
    standIn.override = ({ method }) => method === 'PUT' && waiting.push(1) && held.then(() => false);
    await rig.serveHere();
    const image = (number) => ({
      type: 'image_url',
      image_url: { url: `data:image/png;base64,${btoa(`image ${number}`)}` },
    });
    const reply = rig.ask([user(Array.from({ length: 12 }, (_, number) => image(number)))]);
    await eventually(() => waiting.length >= 4).then(() => sleep(200));
    expect(waiting).toHaveLength(4);
    held.release();
    await reply;
    expect(standIn.uploads.size).toBe(12);
  });
});
