// The main job with no account: the real provider and the official OpenAI client, against a scripted stand-in.
import assert from 'node:assert/strict';
import { sleep, TOOLS as tools, user } from '../support/rig.mjs';

const heading = (text) => console.log(`\n${text}`);

export async function provider(rig) {
  const { standIn } = rig;
  console.log(
    'The model in this demo is SCRIPTED: a stand-in on 127.0.0.1 plays Hyperagent. No account or network is used.',
  );
  await rig.serve();
  console.log(`The real provider runs at ${rig.url}/v1, and the official openai client calls it.`);

  heading('1. A streamed answer');
  standIn.script = async function* () {
    for (const word of 'These words arrive one by one, as the stand-in writes them.'.split(' '))
      yield sleep(80, `${word} `);
  };
  process.stdout.write('   ');
  for await (const chunk of await rig.openai.chat.completions.create({
    model: 'fable-5',
    messages: [user('Hello')],
    stream: true,
  })) {
    process.stdout.write(chunk.choices[0].delta.content ?? '');
  }

  heading('\n2. A false claim is caught');
  const claim = 'Done! I have created hello.txt.';
  const messages = [user('Create a file hello.txt that greets me')];
  standIn.script = ({ isFirst, call }) =>
    isFirst ? claim : call('write', { path: 'hello.txt' }, { content: 'Hello!\n' });
  const { message, text, calls } = await rig.ask(messages, { tools });
  assert.ok(!text.includes(claim));
  console.log(`   user:   ${messages[0].content}`);
  console.log(`   model:  ${claim} (no call; the client never sees this)`);
  console.log(`   bridge: ${standIn.turns.at(-1).content.split('. ')[0]}.`);
  console.log(`   client gets: ${calls.map(([name, args]) => `${name}(${JSON.stringify(args)})`)}`);

  heading('3. The tool call writes a real file');
  const [[, { path, content }]] = calls;
  const file = rig.write(`scratch/${path}`, content);
  console.log(`   ${file} holds ${JSON.stringify(rig.read(file))}`);
  standIn.script = () => 'hello.txt is written.';
  const result = { role: 'tool', tool_call_id: message.tool_calls[0].id, content: 'Written.' };
  console.log(`   model:  ${(await rig.ask([...messages, message, result], { tools })).text}`);
  const [first, , last] = standIn.turns.slice(1);
  assert.equal(last.thread, first.thread);
  console.log(
    `   That step reused the thread: it sent ${last.content.length} characters, and the first ${first.content.length}.`,
  );
  heading('The scratch folder is removed now.');
}
