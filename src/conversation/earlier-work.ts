import { anyOf } from './patterns.js';

/** In the user's words, after `markFiles`: they speak of what the assistant has done, which the conversation shows. */
export const EARLIER_WORK = anyOf(
  /\b(?:you(?:'ve| have| had)?(?: just| already)? (?:\w+ed|made|did|done|wrote|written|ran|read|put|found|built)|did you|your (?:last |earlier |previous )?(?:changes?|edits?|fix))\b/,
  /(?:^|\s)(?:ты|вы)(?: \p{L}+){0,3} \p{L}+(?:л|ла|ли)(?!\p{L})|(?:сво|тво)\p{L}+ (?:изменени|правк)/u,
  /你(?:刚才|刚刚|之前|刚|上次)|(?:刚才|刚刚|之前)你?(?:修改|改|写|创建|做)|你[^，。]{0,12}(?:改|做|写|加|删)了/u,
);

/** Beside such words, this asks for more work, as in "Run the tests that you wrote". */
export const FURTHER_WORK =
  /\b(?:(?:re)?run|test|commit|push|deploy|install|build|apply|undo|revert|redo|delete|remove|add|update|fix (?:it|that|the))\b|запус|прогон|закоммит|запуш|исправь|удали(?!л)|отмени(?!л)|运行|执行|跑|提交|推送|撤销|删掉/;
