import type { Argv } from 'yargs';
import { BridgeError } from '../../src/base/errors.js';
import { decodeText } from '../../src/base/files.js';
import { ENDPOINT_KINDS, endpointEditSchema } from '../../src/events/endpoints.js';
import { TOPICS } from '../../src/events/events.js';
import { parseArguments } from '../../src/mcp/tool.js';
import { RUN_STATES, summaryOf } from '../../src/runs/runs.js';
import { EXIT } from '../exit.js';
import { cancelled, isInteractive, readSecret, say, sayJson, sayTable } from '../terminal.js';
import { JSON_FLAG, type ProfileFlag, wholeNumber, withBridge } from './profile.js';

const REQUIRED = { type: 'string', demandOption: true } as const;

export function addRunCommands(cli: Argv<ProfileFlag>): void {
  cli.command('runs', 'List, show or cancel background runs', runsCommands);
  cli.command('endpoints', 'List, add, remove or test the endpoints that events go to', endpointsCommands);
  cli.command(
    'reset',
    "Delete the profile's runs, events and endpoints",
    (command) =>
      command.option('yes', { type: 'boolean', alias: ['y', 'confirm'], default: false, describe: "Don't ask" }),
    withBridge(async (bridge, { yes }) => {
      if (!yes) await confirmReset();
      const { runs, events, endpoints } = await bridge.carrier.reset();
      say(`Deleted ${runs} runs, ${events} events and ${endpoints} endpoints.`);
    }),
  );
}

async function confirmReset(): Promise<void> {
  if (!isInteractive()) throw new BridgeError('bad_request', 'reset deletes saved answers for good.', 'Add --yes.');
  const { confirm } = await import('@clack/prompts');
  const message = 'Delete all runs with their answers, all events and all endpoints?';
  if ((await confirm({ message, initialValue: false })) !== true) throw cancelled();
}

/** A model's text must not be able to drive the terminal. */
function printable(text: string): string {
  return process.stdout.isTTY ? text.replace(/[^\P{Cc}\n\t]/gu, '') : text;
}

function runsCommands(cli: Argv<ProfileFlag>): Argv {
  return cli
    .command(
      'list',
      'List recent runs, newest first',
      (command) =>
        command.options({
          ...JSON_FLAG,
          state: { choices: RUN_STATES, describe: 'Only runs in this state' },
          limit: { type: 'number', default: 20, coerce: wholeNumber('limit', 1, 10_000), describe: 'How many' },
        }),
      withBridge((bridge, { json, state, limit }) => {
        const runs = bridge.runs.recent(limit, state).map(summaryOf);
        if (json) sayJson({ runs });
        else if (!runs.length) say('There are no runs.');
        else sayTable(runs.map((run) => [run.run_id, run.state, run.model, run.created_at, run.thread_id ?? '']));
      }),
    )
    .command(
      'show <id>',
      'Show a run and its answer',
      (command) => command.positional('id', REQUIRED).options(JSON_FLAG),
      withBridge(({ runs }, { id, json }) => {
        const [summary, response] = [summaryOf(runs.get(id)), runs.responseOf(id)];
        if (json) return sayJson({ ...summary, response });
        sayTable(Object.entries(summary).flatMap(([key, value]) => (value === null ? [] : [[key, String(value)]])));
        if (response) say(`\n${printable(response)}`);
      }),
    )
    .command(
      'cancel <id>',
      'Stop a run',
      (command) => command.positional('id', REQUIRED),
      withBridge(async ({ carrier }, { id }) => {
        const { state } = await carrier.cancel(id);
        say(state === 'cancelled' ? 'The run is cancelled.' : `The run had already ${state}.`);
      }),
    )
    .demandCommand(1, 'Name one of list, show and cancel');
}

function endpointsCommands(cli: Argv<ProfileFlag>): Argv {
  return cli
    .command(
      'list',
      'List the endpoints and how their deliveries stand',
      (command) => command.options(JSON_FLAG),
      withBridge((bridge, { json }) => {
        const endpoints = bridge.endpoints.list();
        if (json) sayJson({ endpoints });
        else if (!endpoints.length) say('There are no endpoints.');
        else
          sayTable(
            endpoints.map(({ name, kind, url, pending, last_error }) => [
              name,
              kind,
              url,
              `${pending} pending`,
              last_error ?? '',
            ]),
          );
      }),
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
          model: { type: 'string', describe: 'openresponses: the model; openclaw by default' },
          'keep-secret': { type: 'boolean', default: false, describe: 'Edit without giving the secret again' },
        }),
      withBridge(async ({ endpoints }, { name, kind, url, topics, channel, to, model, keepSecret }) => {
        // Only an endpoint that exists may lack these, and nobody should type a secret to learn that.
        if (!(kind && url) && !endpoints.list().some((known) => known.name === name)) {
          throw new BridgeError('bad_request', 'A new endpoint needs --kind and --url.', 'Nothing was saved.');
        }
        const secret = keepSecret ? '' : decodeText(await readSecret('Secret (nothing is shown): ')).trim();
        const edit = {
          name,
          kind,
          url,
          channel,
          to,
          model,
          secret: secret || undefined,
          topics: topics?.split(/[\s,]+/),
        };
        endpoints.upsert(parseArguments(endpointEditSchema, edit));
        say(`Saved the endpoint ${name}. The service delivers to it while it runs.`);
      }),
    )
    .command(
      'remove <name>',
      'Remove an endpoint',
      (command) => command.positional('name', REQUIRED),
      withBridge(({ endpoints }, { name }) => {
        endpoints.remove(name);
        say(`Removed the endpoint ${name}.`);
      }),
    )
    .command(
      'test <name>',
      'Send a test event to an endpoint',
      (command) => command.positional('name', REQUIRED),
      withBridge(async ({ courier }, { name }) => {
        const { error } = await courier.test(name);
        say(error ? `The delivery failed: ${error}` : 'Delivered.');
        return error ? EXIT.failed : EXIT.ok;
      }),
    )
    .demandCommand(1, 'Name one of list, add, remove and test');
}
