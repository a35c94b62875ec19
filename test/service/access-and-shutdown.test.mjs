import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { DatabaseSync } from '@photostructure/sqlite';
import { describe, expect } from 'vitest';
import { ownedByLsof, ownedByProcNet } from '../../service/socket-owner.js';
import { createLog } from '../../src/base/log.js';
import { cookieRow, eventually, isOnPath, latch } from '../support/rig.mjs';
import { test } from '../support/test.mjs';

const KEY = 'a-key-of-sufficient-length';

async function statusOf(url, headers, method = 'GET') {
  const [response] = await once(http.request(url, { method, headers }).end(), 'response');
  return response.resume().statusCode;
}

describe.concurrent('who gets in', () => {
  test('no web page does, and a foreign Host needs the key', async ({ rig }) => {
    await rig.serveHere({ HYPERAGENT_API_KEY: KEY });
    const authorization = `Bearer ${KEY}`;
    for (const [headers, status] of [
      [{ authorization: 'Bearer anything' }, 200],
      [{ host: 'localhost:1' }, 200],
      [{ origin: 'http://localhost:3000' }, 403],
      [{ origin: 'https://example.com', authorization }, 403],
      [{ host: '127.0.0.1.example.com' }, 403],
      [{ host: 'host.docker.internal', authorization }, 200],
    ]) {
      expect(await statusOf(`${rig.url}/v1/models`, headers), JSON.stringify(headers)).toBe(status);
    }
    expect(await statusOf(`${rig.url}/v1/chat/completions`, { 'content-type': 'text/plain' }, 'POST')).toBe(415);
  });

  test.skipIf(process.getuid() !== 0 || !isOnPath('curl'))(
    'another OS user needs the key, but not for health',
    async ({ rig }) => {
      await rig.serve({ HYPERAGENT_API_KEY: KEY });
      const asNobody = (route, key) =>
        execFileSync('curl', ['-so/dev/null', '-w%{http_code}', `-HAuthorization: Bearer ${key}`, rig.url + route], {
          uid: 65534,
          cwd: '/',
          env: rig.env,
        }).toString();
      expect([asNobody('/v1/models', 'local'), asNobody('/v1/models', KEY), asNobody('/health', '')]).toEqual([
        '401',
        '200',
        '200',
      ]);
    },
  );

  const ways = [...(process.platform === 'linux' ? [ownedByProcNet] : []), ...(isOnPath('lsof') ? [ownedByLsof] : [])];
  test.for(ways)('%o knows the owner of an open connection only', async (isOwnedBy, { rig }) => {
    const { port, server } = await rig.server(() => {});
    const socket = net.connect(port, '127.0.0.1');
    await Promise.all([once(socket, 'connect'), once(server, 'connection')]);
    const ends = [socket.localPort, port].map((number) => ({ address: '127.0.0.1', port: number }));
    expect([await isOwnedBy(...ends, process.getuid()), await isOwnedBy(...ends, process.getuid() + 1)]).toEqual([
      true,
      false,
    ]);
    await once(socket.destroy(), 'close');
    expect(await isOwnedBy(...ends, process.getuid())).toBe(false);
  });
});

describe.concurrent('the process', () => {
  test('health follows the cookie file through a new folder, a symlink, a rename and deletion', async ({
    rig,
    standIn,
  }) => {
    const file = rig.path('not/yet/cookies.md');
    const becomes = (state) => eventually(async () => (await rig.health()).session === state);
    await rig.serve({ HYPERAGENT_COOKIES_FILE: file });
    await becomes('missing');
    rig.write(file, cookieRow('stale'));
    await becomes('expired');
    fs.symlinkSync(rig.cookies, `${file}.new`);
    fs.renameSync(`${file}.new`, file);
    await becomes('valid');
    fs.renameSync(rig.write('draft', 'nonsense'), rig.cookies);
    await becomes('unreadable');
    fs.rmSync(rig.cookies);
    await becomes('missing');
    rig.write(rig.cookies, cookieRow(standIn.session));
    await becomes('valid');
    fs.rmSync(rig.path('not'), { recursive: true });
    await becomes('missing');
    rig.write(file, cookieRow('stale'));
    await becomes('expired');
    expect(standIn.turns).toEqual([]);
  });

  test('it stays up with no network, and finds the session valid once that is back', async ({ rig, standIn }) => {
    standIn.override = ({ response }) => response.destroy();
    const { bridge } = await rig.serveQuickly();
    await eventually(() => bridge.accountStatus.faultOf('session'));
    standIn.override = () => false;
    await eventually(async () => (await rig.health()).session === 'valid');
  });

  test('on SIGTERM a quick turn ends well, and a slow one loses its connection but goes on', async ({
    rig,
    standIn,
  }) => {
    const quick = latch();
    standIn.script = ({ content }) => (content === 'quick' ? quick : latch());
    const service = await rig.serve();
    const [inTime, late] = [rig.ask('quick'), rig.ask('slow', { stream: false })];
    await eventually(() => standIn.turns.length === 2);
    service.kill();
    await eventually(() => rig.health().then((health) => !health));
    quick.release('In time');
    expect((await inTime).text).toBe('In time');
    expect((await late).error.message).toMatch(/Connection error/);
    expect(await service.ended).toBe(0);
    expect(standIn.turns.filter(({ interrupted }) => interrupted)).toEqual([]);
  });

  test('a bad setting ends it with 78, naming the setting and not the value', async ({ rig }) => {
    const { status, all } = await rig.run(['serve'], { env: { HYPERAGENT_API_KEY: 'secret' } });
    expect([status, all.includes('HYPERAGENT_API_KEY'), all.includes('secret')]).toEqual([78, true, false]);
  });

  test('a taken port ends it with 78, but with 0 under launchd', async ({ rig, standIn }) => {
    const env = { HYPERAGENT_PROVIDER_PORT: new URL(standIn.url).port };
    expect(await rig.run(['serve'], { env })).toMatchObject({
      status: 78,
      all: expect.stringContaining('HYPERAGENT_PROVIDER_PORT'),
    });
    expect((await rig.run(['serve', '--supervisor', 'launchd'], { env })).status).toBe(0);
  });

  test('it serves on after its files are taken away, and status says when they are newer', async ({ rig, standIn }) => {
    rig.copyPackage('package');
    fs.rmSync(rig.cookies);
    await rig.serve({ NODE_OPTIONS: '--preserve-symlinks' });
    expect((await rig.json(['status'])).needs_restart).toBe(false);
    fs.utimesSync(`${rig.root}/dist/installers/cli.js`, new Date(), new Date(Date.now() + 5000));
    expect((await rig.run(['status'])).out).toMatch(/package on disk is newer/);
    fs.rmSync(rig.root, { recursive: true });
    rig.write(rig.cookies, cookieRow(standIn.session));
    expect((await rig.ask('Hi')).text).toBe('OK');
    expect(
      (await (await rig.mcp({}, `${rig.url}/mcp`)).call('chat', { model: 'fable-5', prompt: 'Hi' })).response,
    ).toBe('OK');
  });

  test.for(['the service', 'a stdio server'])(
    '%s can turn to the sign-in after its files are taken away',
    async (kind, { rig }) => {
      rig.copyPackage('package');
      const env = { NODE_OPTIONS: '--preserve-symlinks' };
      const host = await (kind === 'the service'
        ? rig.serve(env).then(() => rig.mcp({}, `${rig.url}/mcp`))
        : rig.mcp(env));
      fs.rmSync(rig.root, { recursive: true });
      await rig.use('official');
      expect((await host.call('chat', { model: 'fable-5', prompt: 'Hi' })).response).toBe('OK');
    },
  );

  test.skipIf(!isOnPath('openssl'))(
    'https goes through HTTPS_PROXY unless NO_PROXY names the host',
    async ({ rig }) => {
      const [key, cert] = [rig.path('key.pem'), rig.path('cert.pem')];
      const subject = ['-subj', '/CN=localhost', '-addext', 'subjectAltName=IP:127.0.0.1'];
      execFileSync(
        'openssl',
        ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', '-keyout', key, '-out', cert, ...subject],
        { stdio: 'ignore' },
      );
      const secure = https.createServer({ key: rig.read(key), cert: rig.read(cert) }, (_request, response) =>
        response.end('{"userId": "u"}'),
      );
      await once(secure.listen(0, '127.0.0.1'), 'listening');
      rig.onClose(() => secure.close().closeAllConnections());
      const { port } = secure.address();
      const proxy = await rig.server(() => {});
      let tunnels = 0;
      proxy.server.on('connect', (_request, socket) => {
        tunnels++;
        socket.on('error', () => {}).write('HTTP/1.1 200 OK\r\n\r\n');
        socket.pipe(net.connect(port, '127.0.0.1').on('error', () => {})).pipe(socket);
      });
      const env = {
        HYPERAGENT_BASE_URL: `https://127.0.0.1:${port}`,
        HTTPS_PROXY: proxy.url,
        NODE_EXTRA_CA_CERTS: cert,
      };
      expect((await rig.json(['status'], { env: { ...env, NO_PROXY: '127.0.0.1' } })).session).toBe('valid');
      expect(tunnels).toBe(0);
      expect((await rig.json(['status'], { env })).session).toBe('valid');
      expect(tunnels).toBeGreaterThan(0);
    },
  );

  test('a log file cannot grow without bound', ({ rig }) => {
    const log = createLog('info', rig.path('service.log'));
    for (let line = 0; line < 1700; line++) log.info('x'.repeat(10_000));
    const logs = rig.files().filter((name) => name.startsWith('service.log'));
    expect(logs.map((name) => fs.statSync(rig.path(name)).size < 5.1 * 1024 * 1024)).toEqual([true, true]);
  });

  test('state from a newer release is refused and left as it is', async ({ rig }) => {
    const text = '{"format": 2, "settings": {}}';
    const file = rig.write('.config/hyperagent/settings.json', text);
    expect(await rig.run(['install'])).toMatchObject({
      status: 78,
      all: expect.stringContaining('newer hyperagent-svc'),
    });
    expect(rig.read(file)).toBe(text);
    fs.rmSync(file);
    await rig.run(['budget', '--off']);
    const database = new DatabaseSync(`${rig.stateDir}/state.db`);
    expect(database.prepare('PRAGMA user_version').get().user_version).toBe(4);
    database.exec('PRAGMA user_version = 5');
    database.close();
    expect(await rig.run(['runs', 'list'])).toMatchObject({
      status: 78,
      all: expect.stringContaining('newer hyperagent-svc'),
    });
  });
});
