// A scratch home, a stand-in, and the built product run in it as a user would run it.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { AjvJsonSchemaValidator } from '@modelcontextprotocol/sdk/validation/ajv';
import { DatabaseSync } from '@photostructure/sqlite';
import OpenAI from 'openai';
import { HandClock, SteadyClock } from './hand-clock.mjs';
import { freePort, startServer } from './http-server.mjs';
import { ROOT, user } from './samples.mjs';
import { source } from './source.mjs';
import { SESSION_COOKIE, StandIn } from './stand-in.mjs';
import { watchTraffic } from './traffic.mjs';

export { ROOT, TOOLS, user } from './samples.mjs';
export { sleep };
export const cookieRow = (value, domain = '127.0.0.1') => `${SESSION_COOKIE}\t${value}\t${domain}\t/\n`;
export const isOnPath = (program) =>
  process.env.PATH.split(':').some((folder) => fs.existsSync(`${folder}/${program}`));
export const memoryMiB = (pid) => Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)])) / 1024;
export const visible = (text) => text.replaceAll('\u200C', '');

export async function eventually(look, seconds = 30) {
  for (const end = Date.now() + seconds * 1000; Date.now() < end; ) {
    const begun = Date.now();
    const found = await look();
    if (found) return found;
    // A look that starts a process must not keep a core busy.
    await sleep(Math.min(500, Math.max(30, Date.now() - begun)));
  }
  throw new Error(`Never came true: ${look}`);
}

/** A promise with a `release`, to hold the model in mid-turn. */
export function latch() {
  let release;
  const promise = new Promise((resolve) => {
    release = resolve;
  });
  return Object.assign(promise, { release });
}

/** The model says "First", and goes on with `rest(turn)` once released. */
export function holdAfterFirstWord(standIn, rest = () => ' and last') {
  const held = latch();
  standIn.script = async function* (turn) {
    yield 'First';
    await held;
    yield rest(turn);
  };
  return held;
}

/** The bytes of a new database. Running the migrations takes longer than most tests do. */
let emptyDatabase;

/** An MCP client compiles each tool's schema, and all servers have the same ones. */
const sharedValidator = {
  ajv: new AjvJsonSchemaValidator(),
  compiled: new Map(),
  getValidator(schema) {
    const key = JSON.stringify(schema);
    if (!this.compiled.has(key)) this.compiled.set(key, this.ajv.getValidator(schema));
    return this.compiled.get(key);
  },
};

export class Rig {
  home = fs.realpathSync(fs.mkdtempSync(path.join(process.env.TEST_HOMES ?? os.tmpdir(), 'hyperagent-')));
  /** The folder of the package under test, and the Node that runs it. */
  root = ROOT;
  node = process.execPath;
  #cleanUps = [];

  static async create() {
    const rig = new Rig();
    rig.standIn = await StandIn.start();
    rig.port = await freePort();
    rig.url = `http://127.0.0.1:${rig.port}`;
    rig.cookies = rig.write('cookies.md', cookieRow(rig.standIn.session));
    rig.stateDir = rig.path('.local/state/hyperagent/default');
    rig.openai = new OpenAI({ baseURL: `${rig.url}/v1`, apiKey: 'local', maxRetries: 0 });
    rig.env = {
      // A test can put a scripted systemctl or launchctl in bin. With no bus address, the real one reaches nothing.
      PATH: `${rig.path('bin')}:${process.env.PATH}`,
      HOME: rig.home,
      HYPERAGENT_BASE_URL: rig.standIn.url,
      HYPERAGENT_COOKIES_FILE: rig.cookies,
      HYPERAGENT_PROVIDER_PORT: String(rig.port),
      // Most broken turns in these tests leave no answer to wait for.
      HYPERAGENT_RECOVERY_SECONDS: '0',
    };
    return rig;
  }

  path(name) {
    return path.resolve(this.home, name);
  }

  write(name, content, mode = 0o600) {
    fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
    fs.writeFileSync(this.path(name), content, { mode });
    return this.path(name);
  }

  read(name) {
    return fs.readFileSync(this.path(name), 'utf8');
  }

  files() {
    return fs.readdirSync(this.home, { recursive: true }).sort();
  }

  /** From here on, the package under test is a copy in that folder. */
  copyPackage(folder) {
    this.root = this.path(folder);
    for (const name of ['dist', 'package.json'])
      fs.cpSync(`${ROOT}/${name}`, `${this.root}/${name}`, { recursive: true });
    fs.symlinkSync(`${ROOT}/node_modules`, `${this.root}/node_modules`);
  }

  /** Overrides that take all our settings out of a child's environment. */
  noSettings() {
    const names = Object.keys(this.env).filter((name) => name.startsWith('HYPERAGENT'));
    return Object.fromEntries(names.map((name) => [name, undefined]));
  }

  /** With no manager to be found, the service runs as a background process, which is stopped at the end. */
  hideServiceManagers() {
    for (const manager of ['systemctl', 'launchctl']) this.write(`bin/${manager}`, '#!/bin/sh\nexit 127\n', 0o755);
    this.endServiceOnClose();
  }

  /** For a service that a command has started in the background. */
  endServiceOnClose() {
    this.onClose(async () => {
      const workers = await this.inspect(({ workers }) => workers.alive()).catch(() => []);
      for (const { pid, role } of workers) if (role !== 'host' && pid !== process.pid) process.kill(pid, 'SIGKILL');
    });
  }

  /** A way to a port on loopback whose connections can be cut, and that can go down and come back. */
  async link(target) {
    const sockets = new Set();
    const server = net.createServer((near) => {
      const far = net.connect(target, '127.0.0.1');
      for (const socket of [near, far])
        sockets.add(socket.on('error', () => {}).on('close', () => near.destroy() && far.destroy()));
      near.pipe(far).pipe(near);
    });
    const port = await freePort();
    const up = () => once(server.listen(port, '127.0.0.1'), 'listening');
    const cut = () => {
      for (const socket of sockets) socket.destroy();
    };
    const down = () => server.close() && cut();
    await up();
    this.onClose(down);
    return { port, url: `http://127.0.0.1:${port}`, up, cut, down };
  }

  onClose(cleanUp) {
    this.#cleanUps.push(cleanUp);
  }

  spawn(command, args, env = {}, cwd = this.home) {
    const child = spawn(command, args, { env: { ...this.env, ...env }, cwd });
    Object.assign(child, { out: '', all: '', ended: once(child, 'close').then(([status]) => status) });
    child.stdin.on('error', () => {});
    child.stdout
      .setEncoding('utf8')
      .on('data', (text) => Object.assign(child, { out: child.out + text, all: child.all + text }));
    child.stderr.setEncoding('utf8').on('data', (text) => Object.assign(child, { all: child.all + text }));
    child.crash = () => child.kill('SIGKILL') && child.ended;
    this.onClose(child.crash);
    return child;
  }

  start(args, env) {
    return this.spawn(this.node, [path.join(this.root, 'dist/installers/cli.js'), ...args], env);
  }

  async run(args, { env, input } = {}) {
    const child = this.start(args, env);
    child.stdin.end(input);
    return { status: await child.ended, out: child.out, all: child.all };
  }

  async json(args, options) {
    return JSON.parse((await this.run([...args, '--json'], options)).out);
  }

  health(port = this.port) {
    return fetch(`http://127.0.0.1:${port}/health`).then(
      (response) => response.json(),
      () => undefined,
    );
  }

  async serve(env, flags = []) {
    const child = this.start(['serve', ...flags], env);
    await eventually(async () => {
      if (child.exitCode !== null) throw new Error(`The service exited: ${child.all}`);
      return (await this.health())?.pid === child.pid;
    });
    return child;
  }

  /** The profile's parts inside this process, which spares the start of another. */
  async #bridge(env, clock, note = () => {}) {
    const { Bridge, loadSettings } = await source();
    // This process has the real HOME.
    const folders = { XDG_CONFIG_HOME: this.path('.config'), XDG_STATE_HOME: this.path('.local/state') };
    return new Bridge(
      loadSettings({ ...this.env, ...folders, ...env }),
      { debug: note, info: note, warn: note },
      { clock },
    );
  }

  async #startService(bridge) {
    const { openDatabase, startService } = await source();
    const file = `${bridge.settings.stateDir}/state.db`;
    if (!fs.existsSync(file) && emptyDatabase) {
      fs.mkdirSync(path.dirname(file), { recursive: true, mode: 0o700 });
      this.write(file, emptyDatabase);
    } else if (!fs.existsSync(file)) {
      const database = openDatabase(file);
      database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
      database.close();
      emptyDatabase = fs.readFileSync(file);
    }
    return startService(bridge, {}, 'service');
  }

  /** The service inside this process, on the real clock. */
  async serveHere(env) {
    const bridge = await this.#bridge(env, new SteadyClock());
    bridge.clock.upstream = bridge.settings.baseUrl;
    this.onClose(await this.#startService(bridge));
  }

  /** The service inside this process, on a clock that the test winds. */
  async serveWithClock(env, clock = new HandClock()) {
    const logged = [];
    const bridge = await this.#bridge(env, clock, (message) => logged.push(message));
    const traffic = watchTraffic(bridge.settings.port, () => clock.noteRequestRead());
    Object.assign(clock, { upstream: bridge.settings.baseUrl, service: this.url });
    const stopService = await this.#startService(bridge);
    let stopped;
    const stop = () => (stopped ??= stopService().then(() => [clock.stop(), traffic.stop()]));
    this.onClose(stop);
    const leavings = () => traffic.counts.left;
    return {
      bridge,
      clock,
      logged,
      /** For an answer that is read from its thread, which takes a moment of the clock's. */
      ask: (...args) => clock.windUntil(this.ask(...args), 250),
      leavings,
      requests: () => traffic.counts.read,
      stop,
      restart: () => stop().then(() => this.serveWithClock(env, new HandClock(clock.now()))),
      /** Hangs up once the reply has begun, and gives the text so far when the service has noticed. */
      askAndLeave: async (messages, fields, options = {}) => {
        const [leaving, before] = [new AbortController(), leavings()];
        const onText = (text) => (text || this.route === 'official') && leaving.abort();
        const { text } = await this.ask(messages, fields, { ...options, signal: leaving.signal, onText });
        await eventually(() => leavings() > before);
        return text;
      },
    };
  }

  /** The service inside this process, on a clock that runs some 30 times too fast. */
  async serveQuickly(env) {
    const service = await this.serveWithClock(env);
    const closed = latch();
    this.onClose(closed.release);
    void service.clock.windUntil(closed, 500);
    return service;
  }

  /** As a database browser would. Gives the function that unlocks it. */
  lockDatabase() {
    const database = new DatabaseSync(`${this.stateDir}/state.db`, { timeout: 5000 });
    database.exec('BEGIN IMMEDIATE');
    return () => database.close();
  }

  /** A plain request, for what no client library would send or show. */
  async post(route, body, { headers, signal } = {}) {
    const init = { method: 'POST', headers: { 'content-type': 'application/json', ...headers }, signal };
    const response = await fetch(this.url + route, {
      ...init,
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = response.headers.get('content-type')?.includes('json');
    return { status: response.status, headers: response.headers, text, json: isJson ? JSON.parse(text) : undefined };
  }

  /** Looks at the profile's state, as a command would. */
  async inspect(look) {
    const bridge = await this.#bridge();
    try {
      return look(bridge);
    } finally {
      await bridge.close();
    }
  }

  books() {
    return this.inspect(({ usage }) => usage.turns(7));
  }

  async server(handle) {
    const server = await startServer(handle);
    this.onClose(server.close);
    return server;
  }

  /** One completion through the official client, streamed unless `fields` says otherwise. A failure comes as `error`. */
  async ask(messages, fields = {}, options = {}) {
    const body = { model: 'fable-5', messages: typeof messages === 'string' ? [user(messages)] : messages, ...fields };
    let text = '';
    let reasoning = '';
    try {
      const { completions } = this.openai.chat;
      const sent = { signal: options.signal, headers: { 'user-agent': options.userAgent, ...options.headers } };
      const hear = ({ choices }) => {
        text += choices[0]?.delta.content ?? '';
        reasoning += choices[0]?.delta.reasoning_content ?? '';
        options.onText?.(text);
      };
      const { choices, usage } = await (fields.stream === false
        ? completions.create(body, sent)
        : completions.stream(body, sent).on('chunk', hear).finalChatCompletion());
      const [{ message, finish_reason: finish }] = choices;
      const calls = (message.tool_calls ?? []).map((call) => [call.function.name, JSON.parse(call.function.arguments)]);
      return {
        message,
        text: message.content ?? '',
        reasoning: reasoning || message.reasoning_content,
        calls,
        finish,
        usage,
      };
    } catch (error) {
      return {
        text,
        error: { status: error.status, code: error.code, raw: error.message, message: visible(error.message) },
      };
    }
  }

  /** The SDK's own client, which checks each result against its tool's output schema. */
  async mcp(env = {}, url = undefined, [program, ...args] = ['dist/src/index.js'], name = 'test') {
    const options = {
      command: this.node,
      args: [path.join(this.root, program), ...args],
      cwd: this.home,
      stderr: 'ignore',
    };
    const transport = url
      ? new StreamableHTTPClientTransport(new URL(url))
      : new StdioClientTransport({ ...options, env: { ...this.env, ...env } });
    const client = new Client({ name, version: '0' }, { jsonSchemaValidator: sharedValidator });
    await client.connect(transport);
    const closed = latch();
    client.onclose = closed.release;
    const crash = () => {
      if (transport.pid) process.kill(transport.pid, 'SIGKILL');
      return url ? client.close() : closed;
    };
    this.onClose(crash);
    const { tools } = await client.listTools();
    const call = async (name, args = {}, callOptions = undefined) => {
      const result = await client.callTool({ name: `hyperagent_${name}`, arguments: args }, undefined, callOptions);
      return result.isError ? { failure: result.content[0].text } : result.structuredContent;
    };
    const finished = (run_id, seconds) =>
      eventually(async () => {
        const run = await call('run_get', { run_id, wait_seconds: 1 });
        return run.state !== 'running' && run;
      }, seconds);
    return { client, tools, call, finished, crash, pid: transport.pid };
  }

  /** A host of a service in this process, over HTTP. `serve` names the method that starts the service. */
  async mcpHere(env, serve = 'serveHere') {
    const service = await this[serve](env);
    return { ...(await this.mcp({}, `${this.url}/mcp`)), ...service };
  }

  async login(args = []) {
    const child = this.start(['login', '--no-browser', ...args]);
    await fetch(await eventually(() => /^http\S+authorize\S+$/m.exec(child.out)?.[0]));
    return { status: await child.ended, all: child.all };
  }

  /** Leaves only that route's credentials. */
  async use(route) {
    this.route = route;
    if (route === 'session') return;
    fs.rmSync(this.cookies);
    await this.signIn();
  }

  /** What `login` does, without its process. */
  async signIn() {
    const { Authorization } = await source();
    const authorization = new Authorization((await this.#bridge()).official, `${this.url}/callback`);
    const { headers } = await fetch(await authorization.begin(), { redirect: 'manual' });
    await authorization.finish({ code: new URL(headers.get('location')).searchParams.get('code'), issuer: null }, {});
  }

  async close() {
    for (const cleanUp of this.#cleanUps.reverse()) await cleanUp();
    this.standIn.close();
    fs.rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }
}
