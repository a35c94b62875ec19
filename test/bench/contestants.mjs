import { DialectClient } from '../support/dialects.mjs';
import { freePort } from '../support/http-server.mjs';
import { installTool } from '../support/install-tool.mjs';
import { cookieRow, eventually, ROOT } from '../support/rig.mjs';

/** A server under test, once it answers. */
async function contestant(child, port, dialect, fields) {
  await eventually(() => fetch(`http://127.0.0.1:${port}/health`).then(Boolean, () => false));
  return Object.assign(new DialectClient(port, dialect, fields), { child });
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
  return contestant(child, port, 'chat');
}

export async function startPipe(rig, upstream) {
  const port = await freePort();
  const child = rig.spawn(rig.node, [`${ROOT}/test/bench/bare-pipe.mjs`, upstream.url, String(port)]);
  return contestant(child, port, 'chat');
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
  return contestant(child, port, 'messages', { model: 'm' });
}
