import type { Bridge } from '../src/bridge.js';
import type { Control } from '../src/status/report.js';
import { diagnose } from './health/doctor.js';
import { readStatus } from './health/status.js';
import { install } from './install.js';
import { planInstall } from './install-plan.js';

/** The commands, for the MCP tools of the same names. */
export function controlOf(bridge: Bridge): Control {
  return {
    status: () => readStatus(bridge),
    doctor: () => diagnose(bridge),
    async install({ port, clients, dryRun }) {
      const env = {
        ...process.env,
        // The calling host has `admin` on. Saving that would switch it on for every other host too.
        HYPERAGENT_MCP_TOOLS: undefined,
        // No tool may raise a cap, so the saved ones stay.
        HYPERAGENT_DAILY_USD: undefined,
        HYPERAGENT_DAILY_TURNS: undefined,
        HYPERAGENT_PROFILE: bridge.settings.profile,
        ...(port && { HYPERAGENT_PROVIDER_PORT: String(port) }),
      };
      const options = { env, clients, dryRun };
      const plan = await planInstall(options, bridge.log);
      const lines: string[] = [];
      const complete = await install(plan, options, (line) => lines.push(line)).finally(() => plan.bridge.close());
      return { complete, report: lines.join('\n') };
    },
  };
}
