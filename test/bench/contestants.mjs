import { execFileSync } from 'node:child_process';
import http from 'node:http';
import { createParser } from 'eventsource-parser';
import { freePort } from '../support/http-server.mjs';
import { installTool } from '../support/install-tool.mjs';
import { cookieRow, eventually, ROOT } from '../support/rig.mjs';

/** A server under test, with a keep-alive client that parses every frame of its replies. */
class Contestant {
  agent = new http.Agent({ keepAlive: true });

  constructor(child, port, route, fields) {
    Object.assign(this, { child, port, route, fields });
  }

  async ready() {
    await eventually(() => fetch(`http://127.0.0.1:${this.port}/health`).then(Boolean, () => false));
    return this;
  }

  memoryMiB() {
    return Number(execFileSync('ps', ['-o', 'rss=', '-p', String(this.child.pid)])) / 1024;
  }

  /** The clock starts once the body is ready. `leave` hangs up at the first text. */
  ask(messages, { leave, ...fields } = {}) {
    const body = Buffer.from(JSON.stringify({ ...this.fields, stream: true, messages, ...fields }));
    const reply = { text: '', calls: [] };
    const start = performance.now();
    return new Promise((resolve, reject) => {
      const finish = () => resolve({ ...reply, totalMs: performance.now() - start });
      const onEvent = ({ data }) => {
        if (data === '[DONE]') return;
        const frame = JSON.parse(data);
        const delta = frame.choices?.[0]?.delta;
        const text = delta?.content ?? frame.delta?.text ?? (frame.type === 'text' ? frame.content : '');
        if (text) reply.firstMs ??= performance.now() - start;
        reply.text += text;
        reply.error ??= frame.error;
        if (delta?.tool_calls) reply.calls.push(...delta.tool_calls);
        if (text && leave) request.destroy();
      };
      const options = { host: '127.0.0.1', port: this.port, path: this.route, method: 'POST', agent: this.agent };
      const request = http.request({ ...options, headers: { 'content-type': 'application/json' } }, (response) => {
        if (response.statusCode !== 200) reject(new Error(`HTTP ${response.statusCode} from port ${this.port}`));
        response.setEncoding('utf8').on('data', createParser({ onEvent }).feed).on('close', finish).on('error', finish);
      });
      request.on('error', leave ? finish : reject).end(body);
    });
  }
}

export async function startUpstream(rig) {
  const child = rig.spawn(rig.node, [`${ROOT}/test/bench/upstream.mjs`]);
  const url = await eventually(() => child.out.trim());
  rig.write(rig.cookies, cookieRow('bench-session'));
  rig.env.HYPERAGENT_BASE_URL = url;
  return { url, takeCounts: () => fetch(`${url}/counts`).then((response) => response.json()) };
}

export async function startBridge(rig, env = {}) {
  const port = await freePort();
  // It logs to a file, as it does under launchd, so that this process spends nothing on reading the log.
  const settings = { HYPERAGENT_PROVIDER_PORT: String(port), HYPERAGENT_STATE_DIR: rig.path(`state-${port}`), ...env };
  const child = rig.start(['serve', '--supervisor', 'background'], settings);
  return new Contestant(child, port, '/v1/chat/completions', { model: 'fable-5' }).ready();
}

export async function startPipe(rig, upstream) {
  const port = await freePort();
  const child = rig.spawn(rig.node, [`${ROOT}/test/bench/bare-pipe.mjs`, upstream.url, String(port)]);
  return new Contestant(child, port, '/', {}).ready();
}

/** claude-code-router, with its logs off and the stand-in as its only provider. It serves Anthropic's protocol. */
export async function startPeer(rig, upstream) {
  const folder = installTool('@musistudio/claude-code-router', '2.0.0');
  const port = await freePort();
  const provider = {
    name: 'local',
    api_base_url: `${upstream.url}/v1/chat/completions`,
    api_key: 'none',
    models: ['m'],
  };
  const config = {
    HOST: '127.0.0.1',
    PORT: port,
    LOG: false,
    NON_INTERACTIVE_MODE: true,
    Providers: [provider],
    Router: { default: 'local,m' },
  };
  rig.write('.claude-code-router/config.json', JSON.stringify(config));
  const child = rig.spawn(rig.node, [`${folder}/dist/cli.js`, 'start'], { TMPDIR: rig.home });
  return new Contestant(child, port, '/v1/messages', { model: 'm', max_tokens: 1000 }).ready();
}
