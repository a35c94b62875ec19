import { z } from 'zod';
import { ourCommand } from '../../base/advice.js';
import { BridgeError } from '../../base/errors.js';
import type { Model } from '../../base/models.js';
import type { OfficialClient } from './official-client.js';

const agentsSchema = z.object({
  agents: z.array(z.object({ id: z.string(), name: z.string().catch(''), executionMode: z.string().catch('auto') })),
});

export type Agent = z.output<typeof agentsSchema>['agents'][number];

export async function listAgents(client: OfficialClient, signal?: AbortSignal): Promise<Agent[]> {
  return (await client.read('list_agents', {}, agentsSchema, signal)).agents;
}

export function agentsNamed(agents: Agent[], ...names: string[]): Agent[] {
  const wanted = names.map((name) => name.trim().toLowerCase());
  return agents.filter((agent) => wanted.includes(agent.name.trim().toLowerCase()));
}

/** Never falls back to another agent: it could have another model, or access to the user's mail. */
export function agentFor(model: Model, agents: Agent[], chosenId: string | undefined): Agent {
  const matches = chosenId ? agents.filter(({ id }) => id === chosenId) : agentsNamed(agents, model.alias, model.name);
  if (matches.length === 1) return matches[0] as Agent;
  const choose = ourCommand(`login --agent ${model.alias}=NAME_OR_ID`);
  if (matches.length) {
    const reason = `Several agents are named like ${model.name}.`;
    throw new BridgeError('no_agent', reason, `Rename all but one, or choose one with ${choose}.`);
  }
  throw new BridgeError(
    'no_agent',
    chosenId ? `The agent that was chosen for ${model.alias} is gone.` : `There is no agent named “${model.name}”.`,
    `In Hyperagent, create an agent named “${model.name}” with that model, execution mode auto and no integrations` +
      `${chosenId ? ', and choose it' : '; or choose another'} with ${choose}.`,
  );
}
