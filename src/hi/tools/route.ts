import { z } from 'zod';
import { BridgeError } from '../../base/errors.js';
import { withoutUndefined } from '../../base/merge.js';
import { isDeliverable } from '../receiver/payload.js';
import type { ReplyRoute } from '../state.js';

export const optionalText = z.string().max(500).optional();

export const routeInput = {
  default_reply_channel: optionalText.describe(
    "a channel of the host's, such as telegram; needs default_reply_to. Give last for no route",
  ),
  default_reply_to: optionalText,
  default_reply_account_id: optionalText,
  default_reply_thread_id: optionalText,
  route_missing_policy: optionalText,
  host_agent_id: optionalText.describe("OpenClaw's agent, where it has no default one"),
  host_session_key: optionalText.refine(
    (key) => !key || (/^agent:[^:\s]+:\S+$/.test(key) && !/…|\.\.\./.test(key)),
    'must be a whole key that starts with agent:',
  ),
  wake_main_session: z
    .boolean()
    .optional()
    .describe("with no route, false keeps OpenClaw from telling the user's main session"),
  send_session_key: z
    .boolean()
    .optional()
    .describe("OpenClaw then starts that session afresh for each event, which wipes the user's visible chat"),
};

type RouteArguments = z.output<z.ZodObject<typeof routeInput>>;

/** Applies the arguments to a route. A field that is left out stays, except that a new channel clears the recipient. */
export function routeWith(known: ReplyRoute = {}, args: RouteArguments): ReplyRoute {
  const channel = args.default_reply_channel;
  const given = withoutUndefined({
    channel,
    to: args.default_reply_to,
    account_id: args.default_reply_account_id,
    thread_id: args.default_reply_thread_id,
    session_key: args.host_session_key,
    send_session_key: args.send_session_key,
    wake_main_session: args.wake_main_session,
    agent_id: args.host_agent_id,
    route_missing_policy: args.route_missing_policy,
  });
  const kept =
    channel && channel !== known.channel
      ? { ...known, to: undefined, account_id: undefined, thread_id: undefined }
      : known;
  const route: ReplyRoute = { ...kept, ...given };
  if (route.to && !route.channel)
    throw new BridgeError('bad_request', 'A recipient needs its channel.', 'Give the channel too.');
  return route;
}

export function routeNote(route: ReplyRoute): string | undefined {
  if (isDeliverable(route)) return undefined;
  const why = !route.channel
    ? 'There is no reply route'
    : `${route.channel}${route.to ? '' : ' with no recipient'} is no route to deliver to`;
  const outcome =
    route.wake_main_session === false ? 'the user is told of no event' : "each event wakes the user's main session";
  return `${why}, so ${outcome}. For a message in a chat, set default_reply_channel and default_reply_to.`;
}
