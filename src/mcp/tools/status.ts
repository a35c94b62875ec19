import { z } from 'zod';
import { diagnosisSchema } from '../../status/check.js';
import { statusSchema } from '../../status/report.js';
import { READS } from '../tool.js';
import { defineTool, type HyperagentTool } from './define.js';

const status = defineTool({
  name: 'hyperagent_status',
  description: "Show the bridge's service, session, route and queues. Free.",
  annotations: { ...READS, openWorldHint: true },
  input: z.object({}),
  output: statusSchema,
  run: (_args, { control }) => control.status(),
});

const doctor = defineTool({
  name: 'hyperagent_doctor',
  description: "Check the bridge's set-up, with a fix for each fault. Free.",
  annotations: { ...READS, openWorldHint: true },
  input: z.object({}),
  output: diagnosisSchema,
  run: (_args, { control }) => control.doctor(),
});

export const statusTools: HyperagentTool[] = [status, doctor];
