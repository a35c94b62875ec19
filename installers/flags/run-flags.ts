import type { Argv } from 'yargs';
import { ENDPOINT_KINDS, TOPICS } from '../../src/events/topics.js';
import { RUN_STATES } from '../../src/runs/run.js';
import type { ProfileFlag } from '../profile-flag.js';
import { inLocalState, inProfile, JSON_FLAG, wholeNumberFlag } from './shared.js';

const REQUIRED = { type: 'string', demandOption: true } as const;

const runs = (): Promise<typeof import('../commands/runs.js')> => import('../commands/runs.js');
const endpoints = (): Promise<typeof import('../commands/endpoints.js')> => import('../commands/endpoints.js');

export function addRunCommands(cli: Argv<ProfileFlag>): void {
  cli.command('runs', 'List, show or cancel background runs', runsCommands);
  cli.command('endpoints', 'List, add, remove or test the endpoints that events go to', endpointsCommands);
  cli.command(
    'reset',
    "Delete the profile's runs, events and endpoints",
    (command) =>
      command.option('yes', { type: 'boolean', alias: ['y', 'confirm'], default: false, describe: "Don't ask" }),
    inProfile(async () => (await runs()).reset),
  );
}

function runsCommands(cli: Argv<ProfileFlag>): Argv {
  return cli
    .command(
      ['list', '$0'],
      'List recent runs, newest first',
      (command) =>
        command.options({
          ...JSON_FLAG,
          state: { choices: RUN_STATES, describe: 'Only runs in this state' },
          limit: { ...wholeNumberFlag('limit', 1, 10_000, 'How many'), default: 20 },
        }),
      inProfile(async () => (await runs()).listRuns),
    )
    .command(
      'show <id>',
      'Show a run and its answer',
      (command) => command.positional('id', REQUIRED).options(JSON_FLAG),
      inProfile(async () => (await runs()).showRun),
    )
    .command(
      'cancel <id>',
      'Stop a run',
      (command) => command.positional('id', REQUIRED),
      inProfile(async () => (await runs()).cancelRun),
    );
}

function endpointsCommands(cli: Argv<ProfileFlag>): Argv {
  return cli
    .command(
      ['list', '$0'],
      'List the endpoints and how their deliveries stand',
      (command) => command.options(JSON_FLAG),
      inLocalState(async () => (await endpoints()).listEndpoints),
    )
    .command(
      'add <name>',
      'Add or edit an endpoint. Its secret is asked for, or read from a pipe',
      (command) =>
        command.positional('name', REQUIRED).options({
          kind: { choices: ENDPOINT_KINDS, describe: 'The protocol' },
          url: { type: 'string', describe: 'https, or http to loopback' },
          topics: { type: 'string', describe: `Comma-separated; by default all of ${TOPICS.join(', ')}` },
          channel: { type: 'string', describe: 'openclaw: the reply channel, with --to' },
          to: { type: 'string', describe: 'openclaw: the recipient' },
          'agent-id': { type: 'string', describe: 'openclaw: the agent, where there is no default one' },
          model: { type: 'string', describe: 'openresponses: the model; openclaw by default' },
          'keep-secret': { type: 'boolean', default: false, describe: 'Edit without giving the secret again' },
        }),
      inLocalState(async () => (await endpoints()).addEndpoint),
    )
    .command(
      'remove <name>',
      'Remove an endpoint',
      (command) => command.positional('name', REQUIRED),
      inLocalState(async () => (await endpoints()).removeEndpoint),
    )
    .command(
      'test <name>',
      'Send a test event to an endpoint',
      (command) => command.positional('name', REQUIRED),
      inProfile(async () => (await endpoints()).testEndpoint),
    );
}
