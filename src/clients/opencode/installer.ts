import { ourCommand, shellQuoted } from '../../base/advice.js';
import { BridgeError } from '../../base/errors.js';
import { otherProfiles } from '../../profile/paths.js';
import type { Context } from '../../set-up/context.js';
import { saveClientRecord } from '../../set-up/install-record.js';
import type { Installer } from '../../set-up/set-up.js';
import { providerEntry } from './config.js';
import { planConfig, relocated, restoreConfig, writeConfig } from './config-file.js';
import { entriesFor } from './entries.js';
import { readRecord } from './record.js';

function plan(context: Context): ReturnType<typeof planConfig> {
  const { settings } = context;
  const others = otherProfiles(settings).flatMap((other) => readRecord(other) ?? []);
  return planConfig(settings, entriesFor(context), readRecord(settings), others);
}

export const installer: Installer = {
  target: (context) => plan(context).record.file,

  install(context) {
    const { text, record, leaves, formerCookies } = plan(context);
    const hasChanged = writeConfig(record.file, text);
    const left = leaves && restoreConfig(context.settings, leaves);
    saveClientRecord(context.settings, 'opencode', record);
    const what = record.entries.mcp ? 'the models and the MCP server' : 'the models (your remote MCP entry stays)';
    return [
      ...(left ? [`Our entries move from ${left.file} to ${record.file}.`] : []),
      ...(left?.copy ? [`You had edited them, so the file as it was is kept in ${left.copy}`] : []),
      hasChanged ? `Added ${what} to ${record.file}` : "OpenCode's entries are up to date.",
      ...(formerCookies
        ? [
            `Your MCP entry now reads the profile's cookies. To bring its old ones along, run ${ourCommand(`cookies ${shellQuoted(String(formerCookies))}`)}.`,
          ]
        : []),
    ];
  },

  refresh(context) {
    const { name, settings } = context;
    const earlier = readRecord(settings);
    if (!earlier || !relocated(settings, earlier)) return [];
    const provider = { ...Object(earlier.entries.provider)[name], models: providerEntry(context).models };
    const { text, record, leaves } = planConfig(
      settings,
      { ...earlier.entries, provider: { [name]: provider } },
      earlier,
      [],
    );
    // OPENCODE_CONFIG_DIR now names another folder, and only `install` moves the entries.
    if (leaves) return [];
    const hasChanged = writeConfig(record.file, text);
    saveClientRecord(settings, 'opencode', record);
    return hasChanged ? [`Updated the models in ${record.file}`] : [];
  },

  uninstall({ name, settings }) {
    try {
      const record = readRecord(settings);
      const { file, copy } = (record && restoreConfig(settings, record)) ?? {};
      return [
        ...(file ? [`Took our entries out of ${file}`] : []),
        ...(copy ? [`You had edited them, so the file as it was is kept in ${copy}`] : []),
      ];
    } catch (thrown) {
      const error = BridgeError.from(thrown);
      const undone = `Its entries provider.${name} and mcp.${name} are still there, and so are the settings and state.`;
      throw error.withReason(`${error.reason} ${undone}`);
    }
  },
};
