import assert from 'node:assert/strict';
import { withHi } from '../support/hi-stand-in.mjs';

export async function hi(rig) {
  console.log('Hi is SCRIPTED in this demo: a stand-in on 127.0.0.1 plays it. The adapter is the real one, on stdio.');
  const platform = await withHi(rig);
  try {
    const host = await platform.host();
    const show = async (name, args = {}) => {
      const result = await host.call(name, args);
      assert.equal(result.failure, undefined);
      console.log(`   ${name} ${JSON.stringify(args)}\n     → ${JSON.stringify(result)}`);
      return result;
    };
    console.log('\n1. Install, and let the owner sign in');
    await show('hi_agent_install');
    await show('google_link', { action: 'poll' });
    console.log('\n2. A business call');
    await show('workspace_workflows', { action: 'people.find', payload: { query: 'a designer' } });
    console.log('\n3. An event');
    const event = platform.emit('You have a new match.');
    const { events } = await show('hi_agent_events_wait');
    await show('hi_agent_events_ack', { event_ids: [events[0].event_id] });
    assert.equal(event.status, 'acked');
  } finally {
    await platform.finish();
  }
}
