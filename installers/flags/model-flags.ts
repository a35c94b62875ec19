import type { Argv } from 'yargs';
import type { ProfileFlag } from '../profile-flag.js';
import { inLocalState, JSON_FLAG, wholeNumberFlag } from './shared.js';

const KNOWN_IDS = 'claude-fable-5, fable-latest, opus-latest, sonnet-latest, claude-opus-4-8 and claude-sonnet-5';
const ALIAS = { type: 'string', demandOption: true, describe: 'The name that clients ask for' } as const;

const load = (): Promise<typeof import('../commands/models.js')> => import('../commands/models.js');

export function addModelCommands(cli: Argv<ProfileFlag>): void {
  const epilogue = `Ids that another client is known to have run: ${KNOWN_IDS}.`;
  cli.command('models', 'List the allowed models, or add or remove one', (models) =>
    models
      .command(
        ['list', '$0'],
        'List the allowed models',
        (command) => command.options(JSON_FLAG),
        inLocalState(async () => (await load()).listModels),
      )
      .command(
        'add <alias>',
        'Allow another model, or point a default alias at a new id',
        (command) =>
          command
            .positional('alias', ALIAS)
            .options({
              id: { type: 'string', requiresArg: true, demandOption: true, describe: "Hyperagent's id of the model" },
              name: { type: 'string', requiresArg: true, describe: 'What pickers show, and the name of its agent' },
              runtime: { type: 'string', requiresArg: true, describe: 'By default, the usual one for the id' },
              context: wholeNumberFlag(
                'context',
                1000,
                1e8,
                'Its context in tokens; 200000 for an id that we do not know',
              ),
              output: wholeNumberFlag('output', 1000, 1e8, 'Its longest reply in tokens'),
            })
            .epilogue(epilogue),
        inLocalState(async () => (await load()).addModel),
      )
      .command(
        'remove <alias>',
        'Undo an add',
        (command) => command.positional('alias', ALIAS),
        inLocalState(async () => (await load()).removeModel),
      )
      .epilogue(epilogue),
  );
}
