// The limit: Node's http module making the bridge's upstream calls and piping the reply back unread.
// It checks no caller, hashes no history and stores nothing; a request with a history just goes to its last thread.
import http from 'node:http';
import { json } from 'node:stream/consumers';

const [upstream, port] = process.argv.slice(2);
const headers = { cookie: '__Host-hyperagent_session=bench-session', 'content-type': 'application/json' };
const call = (method, path, body) =>
  new Promise((resolve) =>
    http.request(`${upstream}/api/threads${path}`, { method, headers }, resolve).end(JSON.stringify(body)),
  );

let thread;
http
  .createServer({ keepAliveTimeout: 600_000 }, async (request, response) => {
    if (request.method === 'GET') return response.end();
    const { messages } = await json(request);
    if (messages.length === 1 || !thread) {
      thread = (await json(await call('POST', '', {}))).id;
      const configured = call('PATCH', `/${thread}`, { effort: 'max' }).then(json);
      void call('PATCH', `/${thread}`, { enableMemorySuggestions: false }).then(json);
      await configured;
    }
    const reply = await call('POST', `/${thread}/chat`, { content: messages.at(-1).content });
    reply.pipe(response.writeHead(200, { 'content-type': 'text/event-stream' }));
  })
  .listen(Number(port), '127.0.0.1');
