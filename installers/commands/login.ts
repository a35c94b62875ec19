import { BridgeError } from '../../src/base/errors.js';
import { aliasesOf } from '../../src/base/models.js';
import type { Bridge } from '../../src/bridge.js';
import { type Agent, agentsNamed, listAgents } from '../../src/hyperagent/official/agents.js';
import { Authorization } from '../../src/hyperagent/official/authorization.js';
import { checkAgents } from '../../src/status/account-checks.js';
import { openBrowser } from '../browser.js';
import { say } from '../terminal.js';
import { openCallback } from './login-callback.js';

const WHAT_DIFFERS = `On this route:
- The agent's own settings decide its model, effort, tools and integrations. For coding, use a bare agent
  with no integrations: text in a repository could otherwise reach your mail or chat.
- Answers come whole, not streamed, and threads can't be interrupted or deleted.`;

/** Each `agent` is MODEL=NAME_OR_ID. */
export async function login(
  { official, models }: Bridge,
  { browser, agent: choices = [] }: { browser: boolean; agent?: string[] },
): Promise<void> {
  const wanted = choices.map((choice) => readChoice(choice, aliasesOf(models())));
  const earlier = official.signIn.chosenAgents();
  const callback = await openCallback();
  try {
    const authorization = new Authorization(official, callback.url);
    const link = await authorization.begin();
    const code = callback.awaitCode(authorization.state);
    say(`Open this link, and allow the access:\n\n${link.href}\n`);
    say('If the browser is on another computer, its last page will fail to load. Paste that address here.');
    if (browser) openBrowser(link.href);
    await authorization.finish(await code, earlier);
  } finally {
    callback.close();
  }
  say(`Signed in.\n\n${WHAT_DIFFERS}\n`);

  const agents = await listAgents(official);
  // An earlier choice stands unless its agent is gone, as after a change of account.
  const chosen = Object.fromEntries([
    ...Object.entries(earlier).filter(([, id]) => agents.some((agent) => agent.id === id)),
    ...wanted.map(([model, nameOrId]) => [model, findAgent(agents, nameOrId).id]),
  ]);
  const { signIn } = official;
  await signIn.locked(async () => signIn.write({ ...signIn.require(), agents: chosen }));
  for (const { name, detail, fix } of checkAgents(models(), agents, chosen))
    say(`The ${name}: ${detail} ${fix ?? ''}`.trimEnd());
}

function readChoice(choice: string, aliases: string[]): [string, string] {
  const [, model = '', nameOrId = ''] = /^([^=]*)=(.+)$/s.exec(choice) ?? [];
  if (aliases.includes(model)) return [model, nameOrId];
  const nextStep = `MODEL is ${aliases.join(' or ')}.`;
  throw new BridgeError('bad_request', `--agent takes MODEL=NAME_OR_ID, not ${JSON.stringify(choice)}.`, nextStep);
}

function findAgent(agents: Agent[], nameOrId: string): Agent {
  const byId = agents.filter(({ id }) => id === nameOrId);
  const [agent, rival] = byId.length ? byId : agentsNamed(agents, nameOrId);
  if (agent && !rival) return agent;
  const known = agents.map(({ id, name }) => `“${name}” (${id})`).join(', ') || 'none';
  throw new BridgeError(
    'no_agent',
    `${rival ? 'Several agents are' : 'No agent is'} called “${nameOrId}”, so no choice was saved. The agents are: ${known}.`,
    'Log in again with one of these ids.',
  );
}

export async function logout({ official }: Bridge): Promise<void> {
  say((await official.signIn.forget()) ? 'Forgot the sign-in.' : 'There is no sign-in.');
}
