import { describe, expect } from 'vitest';
import { TOOLS as tools, user } from '../support/rig.mjs';
import { ROUTES, test } from '../support/test.mjs';

const CREATE = 'Create a file notes.txt';
const CLAIM = 'I have created it.';
const WRITE = ['write', { path: 'notes.txt', content: 'a\n' }];
const write = ({ call }) => call('write', { path: 'notes.txt' }, { content: 'a\n' });
const image = (url) => ({ type: 'image_url', image_url: { url } });
const PNG = 'data:image/png;base64,AAECAwQF';

describe.concurrent.each(ROUTES)('over the %s route', (route) => {
  const serve = async (rig) => {
    await rig.use(route);
    rig.standIn.official.startMs = 30;
    return route === 'official' ? rig.serveQuickly() : rig.serveHere();
  };

  test('both models answer, streamed or not', async ({ rig, standIn }) => {
    standIn.script = () => 'Привет, 世界 🙂';
    await serve(rig);
    for (const [model, stream] of [
      ['fable-5', true],
      ['gpt-5.6-sol', false],
    ]) {
      const reply = await rig.ask('Hi', { model, stream });
      expect(reply).toMatchObject({ text: 'Привет, 世界 🙂', finish: 'stop' });
      expect(reply.usage.total_tokens).toBeGreaterThan(0);
    }
    const expected = route === 'session' ? ['claude-fable-5', 'openai/gpt-5.6-sol'] : ['fable', 'sol'];
    expect(standIn.turns.map(({ thread }) => thread.modelId ?? thread.agentId)).toEqual(expected);
    expect(standIn.turns[0].content).toBe('Hi');
  });

  test('a tool loop stays on one thread, and sends only what is new', async ({ rig, standIn }) => {
    standIn.script = (turn) => (turn.isFirst ? `Writing.\n${write(turn)}It worked!` : 'Done.');
    await serve(rig);
    const messages = [{ role: 'developer', content: 'Be brief' }, user([{ type: 'text', text: CREATE }])];
    const first = await rig.ask(messages, { tools });
    expect(first).toMatchObject({ text: 'Writing.\n', calls: [WRITE], finish: 'tool_calls' });
    const result = { role: 'tool', tool_call_id: first.message.tool_calls[0].id, content: 'Saved' };
    expect((await rig.ask([...messages, first.message, result], { tools })).text).toBe('Done.');
    const [{ tag, content, thread }, second] = standIn.turns;
    expect(content).toContain(`<system-${tag}>\nBe brief\n</system-${tag}>`);
    expect(second.thread).toBe(thread);
    expect(second.content).toBe(`<local-result-${tag} name="local_write">\nSaved\n</local-result-${tag}>`);
  });

  test('a false claim is repaired unseen, and made twice it is an error', async ({ rig, standIn }) => {
    standIn.script = (turn) => (turn.isFirst ? CLAIM : write(turn));
    await serve(rig);
    expect(await rig.ask(CREATE, { tools })).toMatchObject({ text: '', calls: [WRITE] });
    standIn.script = () => CLAIM;
    expect(await rig.ask(CREATE, { tools })).toMatchObject({
      text: '',
      error: { message: expect.stringContaining('nothing was done on this computer') },
    });
    expect((await rig.ask(CREATE, { tools, stream: false })).error.status).toBe(400);
    expect(standIn.turns).toHaveLength(4);
  });

  test('work in the remote sandbox is repaired, and the model may decline', async ({ rig, standIn }) => {
    standIn.script = ({ isFirst, tag }) =>
      isFirst ? [{ type: 'tool_start' }, CLAIM] : `<no-local-call-${tag}/>\nWhich folder?`;
    await serve(rig);
    expect((await rig.ask('Go on', { tools })).text).toBe('No local tool ran.\n\nWhich folder?');
  });

  test('after a broken call, neither a claim nor the way out passes', async ({ rig, standIn }) => {
    await serve(rig);
    for (const repair of [() => CLAIM, ({ tag }) => `<no-local-call-${tag}/>\n${CLAIM}`]) {
      standIn.script = (turn) => (turn.isFirst ? turn.call('write', { path: 1 }) : repair(turn));
      expect(await rig.ask('Go on', { tools })).toMatchObject({ text: '', error: { code: 'no_local_call' } });
    }
  });

  test('tool_choice is kept', async ({ rig, standIn }) => {
    await serve(rig);
    const read = ({ call }) => call('read', { path: 'a' });
    for (const [fields, wrong] of [
      [{ tool_choice: 'required' }, () => 'Words.'],
      [{ tool_choice: { type: 'function', function: { name: 'write' } } }, read],
    ]) {
      standIn.script = (turn) => (turn.isFirst ? wrong : write)(turn);
      expect(await rig.ask('Go on', { tools, ...fields })).toMatchObject({ text: '', calls: [WRITE] });
    }
    standIn.script = () => 'Words.';
    expect((await rig.ask(CREATE, { tools, tool_choice: 'none' })).text).toBe('Words.');
  });

  test('a turn with nothing in it is an error', async ({ rig, standIn }) => {
    standIn.script = () => [{ type: 'thinking', content: 'Hm' }, ' \n'];
    await serve(rig);
    expect((await rig.ask('Hi', { stream: false })).error).toMatchObject({ status: 400, code: 'empty_turn' });
    expect(standIn.turns).toHaveLength(1);
  });

  test('a thread that has vanished is replaced', async ({ rig, standIn }) => {
    await serve(rig);
    const { message } = await rig.ask('one');
    standIn.threads.clear();
    expect((await rig.ask([user('one'), message, user('two')])).text).toBe('OK');
    expect(standIn.turns[1].content).toMatch(/one.*OK.*two/s);
  });

  test('an image is uploaded once, with no credential', async ({ rig, standIn }) => {
    await serve(rig);
    const first = user([{ type: 'text', text: 'Look' }, image(PNG), image(PNG)]);
    await rig.ask([first, (await rig.ask([first])).message, user([{ type: 'text', text: 'Sure?' }, image(PNG)])]);
    const [[fileId, { raw, headers }], ...more] = standIn.uploads;
    expect([[...raw], more, headers.cookie, headers.authorization]).toEqual([
      [0, 1, 2, 3, 4, 5],
      [],
      undefined,
      undefined,
    ]);
    expect(headers).toMatchObject(route === 'session' ? { 'if-none-match': '*' } : { 'x-required': 'yes' });
    expect(standIn.turns.map(({ body }) => body.attachmentIds)).toEqual([[fileId], undefined]);
  });

  test('both the model and the user hear of a missing image, and a link is not fetched', async ({ rig, standIn }) => {
    standIn.override = ({ method, send }) => method === 'PUT' && send(403);
    await serve(rig);
    for (const url of [PNG, `${standIn.url}/picture.png`]) {
      const first = user([image(url)]);
      const { text, message } = await rig.ask([first]);
      expect(text).toMatch(/image is missing.*OK/s);
      const turn = standIn.turns.at(-1);
      expect(turn.content).toContain('image is missing');
      await rig.ask([first, message, user('And now?')]);
      expect(standIn.turns.at(-1).thread).toBe(turn.thread);
    }
    expect(standIn.calls.map(({ path }) => path)).not.toContain('/picture.png');
  });

  test('a reply that is wrapped in a block, or speaks for the user, is cut to its own words', async ({
    rig,
    standIn,
  }) => {
    const tagOf = ({ content }) => /<user-(\w+)>/.exec(content)[1];
    standIn.script = (turn) =>
      `<assistant-${tagOf(turn)}>\nHello</assistant-${tagOf(turn)}>\n<user-${tagOf(turn)}>Thanks`;
    await serve(rig);
    expect((await rig.ask([{ role: 'system', content: 'Rules' }, user('Hi')])).text).toBe('Hello');
  });

  test('a stop sequence ends the text', async ({ rig, standIn }) => {
    standIn.script = () => 'one two END three';
    await serve(rig);
    expect((await rig.ask('Count', { stop: [' END'], temperature: 0, seed: 1 })).text).toBe('one two');
  });
});
