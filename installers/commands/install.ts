import { isCancel, select, text } from '@clack/prompts';
import { BridgeError } from '../../src/base/errors.js';
import { createLog } from '../../src/base/log.js';
import { dollarAmount } from '../../src/base/variables.js';
import type { Bridge } from '../../src/bridge.js';
import { EXIT } from '../exit.js';
import { install } from '../install.js';
import { type InstallOptions, planInstall } from '../install-plan.js';
import { environmentOf, type ProfileFlag } from '../profile-flag.js';
import { cancelled, isInteractive, remark, say } from '../terminal.js';
import { saveCookies } from './cookies.js';
import { login } from './login.js';

type Flags = ProfileFlag & Omit<InstallOptions, 'env' | 'clients'> & { port?: number; cookies?: string; yes: boolean };

export async function runInstall(flags: Flags): Promise<number> {
  const env = environmentOf(flags);
  if (flags.port) env.HYPERAGENT_PROVIDER_PORT = String(flags.port);
  if (flags.cookies) env.HYPERAGENT_COOKIES_FILE = flags.cookies;
  const options = { ...flags, env, clients: { ...flags } };
  const plan = await planInstall(options, createLog('silent'));
  try {
    if (isInteractive() && !flags.yes && !flags.dryRun) {
      if (!plan.bringsCookies) await offerCredentials(plan.bridge);
      await offerCap(plan.bridge);
    }
    const interrupt = new AbortController();
    for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => interrupt.abort(cancelled()));
    return (await install(plan, { ...options, signal: interrupt.signal }, say)) ? EXIT.ok : EXIT.partlyInstalled;
  } finally {
    await plan.bridge.close();
  }
}

async function offerCredentials(bridge: Bridge): Promise<void> {
  const needsCookies = (): Promise<boolean> =>
    bridge.upstream.checkSession().then(
      () => false,
      () => bridge.accountStatus.session() !== 'unknown',
    );
  while (!bridge.signIn.exists() && (await needsCookies())) {
    const way = await select({
      message: 'How should the bridge reach your Hyperagent account?',
      options: [
        { value: 'cookies', label: 'Paste cookies', hint: 'streams; lasts until the session expires' },
        { value: 'login', label: 'Sign in with OAuth', hint: 'official; slower; needs an agent for each model' },
        { value: 'later', label: 'Later' },
      ],
    });
    if (isCancel(way)) throw cancelled();
    if (way === 'later') return;
    await (way === 'cookies' ? saveCookies(bridge, {}) : login(bridge, { browser: true })).catch((error) => {
      if (BridgeError.from(error).code === 'cancelled') throw error;
      remark(BridgeError.from(error).reason);
    });
  }
}

/** Asked once. */
async function offerCap({ budget }: Bridge): Promise<void> {
  if (budget.caps().length || budget.wasChosen()) return;
  const read = (typed = ''): number | undefined => dollarAmount.safeParse(typed.trim()).data;
  const typed = await text({
    message: 'Set a daily cap, in dollars? Press Enter for none.',
    validate: (value) => (value?.trim() && read(value) === undefined ? 'Give a number, such as 20.' : undefined),
  });
  if (isCancel(typed)) throw cancelled();
  await budget.save({ usd: read(typed) });
}
