import { anyOf } from './patterns.js';

/** In the user's words, after `markFiles`: they speak of what the assistant has done, which the conversation shows. */
export const EARLIER_WORK = anyOf(
  /\b(?:you(?:'ve| have| had)?(?: just| already)? (?:\w+ed|made|did|done|wrote|written|ran|read|put|found|built)|did you|your (?:last |earlier |previous )?(?:changes?|edits?|fix))\b/,
  /(?:^|\s)(?:ты|вы)(?: \p{L}+){0,3} \p{L}+(?:л|ла|ли)(?!\p{L})|(?:сво|тво)\p{L}+ (?:изменени|правк)/u,
  /你(?:刚才|刚刚|之前|刚|上次)|(?:刚才|刚刚|之前)你?(?:修改|改|写|创建|做)|你[^，。]{0,12}(?:改|做|写|加|删)了/u,
);
