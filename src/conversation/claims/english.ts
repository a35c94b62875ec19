import { anyOf, pattern, words } from '../patterns.js';
import type { ClaimLanguage } from './language.js';

const IRREGULAR = words(`
  ran run re-?ran re-?run wrote written rewrote rewritten overwrote overwritten made built rebuilt set reset put split cut
  did redid undid done undone sent took taken brought spun threw thrown swept shut gave got gotten tore torn froze frozen hid
  hidden bound left kept broke drew went gone
`);
const LOOKED = words(`
  read re-?read found saw seen looked checked double-checked reviewed inspected examined scanned searched grepped opened
  analy[sz]ed skimmed counted traced spotted noticed located identified compared verified confirmed audited browsed dug
  studied listed explored investigated discovered diffed pulled_up went_(?:through|over) gone_(?:through|over) (?:took|taken|had)_a_(?:\\w+_)?look
`);
/** Verbs of speech and thought, and words that only look like verbs in the past. */
const NO_DEED = words(`
  need speed feed embed seed proceed exceed succeed indeed red bed shed hundred based shared used named called supposed interested
  concerned confused surprised pleased assumed mentioned suggested wanted wondered explained described misunderstood asked
  answered discussed talked meant guessed hoped expected intended recommended proposed outlined learned trained designed agreed noted stated
  missed mixed referred preferred considered planned imagined realized realised liked enjoyed appreciated related detailed
  limited advanced compared given unexpected undefined unused unchanged untouched deprecated required allowed supported
  moved_to thrown got_it got_that left_out made_(?:a_mistake|an_error|that_up|no|sense) did_not understood sketched drafted
`);
const PAST = String.raw`(?!${NO_DEED}\b|${LOOKED}\b)(?:[a-z-]{2,}ed|[a-z]{3,}(?<!you|they|who|there|that|she)'d|${IRREGULAR})\b`;
/** Irregular forms that are also orders, as in "Run the tests", can't open a report. */
const OPENING_PAST = String.raw`(?!${words('run re-?run set reset put split cut shut left got')}\b(?! (?:rid|it working)))${PAST}`;
const ADVERBS = String.raw`(?:(?:just|also|now|then|already|first|all|both|finally|\w+ly|went ahead and|gone ahead and) )*`;
const I = String.raw`\b(?:i|we)(?:'ve| have| had)? ${ADVERBS}`;
const CHECKS = words(`
  tests? suites? specs? checks? builds? lint(?:er|ing)? ci pipeline compil(?:e|ation) type-?check(?:ing|er)? tsc eslint pytest mypy jest
  migrations? deploy(?:ment)? install(?:ation)? command script job run upgrade update merge rebase push backup import export everything all it they
`);
const WENT_WELL = words(`
  pass(?:es|ed|ing)? succeed(?:s|ed) successful green clean(?:ly)? complete[ds]? finished went_(?:through|fine|smoothly|well) came_(?:back|up|out)
  ran exited failed ok compiles builds works worked
`);
const RESULT_STATE = words(`
  done finished complete fixed resolved sorted ready gone in_place in_sync up_to_date up(?:_and_running)? back(?:_up|_to|_online)? live running
  tagged published built restarted configured enabled disabled created written added renamed moved
  listening healthy green clean happy working passing set_up deployed merged pushed committed installed applied saved updated removed deleted on_disk
`);

export const english: ClaimLanguage = {
  notReport: anyOf(
    /^(?:has|have|is|are|did|does|do) .*\?$|^(?:and |but |so |then )?(?:if|since you\w*|once|when(?:ever)?|unless|until|before|suppose|assuming|imagine|say|for (?:example|instance)|e\.g|to (?!recap|sum)\w+|after (?:you|that)|you're (?:right|welcome)(?!.* i)|make sure|please|ensure|check (?:that|whether|if)|let me|let's|tell me|try|going by|now that|ha|in general|only (?:after|if|when)|then any|typically|usually|by default|normally|glad|great to hear|nice work|good job|well done|congrat\w*)\b/,
    /\b(?:in|since|back in|around|until) (?:(?:early|late|mid|\w+ber|\w+ary|march|april|may|june|july|august)[ -])?(?:19|20)\d\d\b|\b(?:originally|historically|years ago)\b/,
    /\b(?:was|were) (?:first )?(?:introduced|added|removed|deprecated|released|created|designed|invented|written|developed|renamed|replaced) (?:by|in (?:version|v?\d|es\d|[a-z.+#]+ v?\d))/,
    /(?<!\b(?:as|like|what|that|\w+ed|\w+s) )\b(?:you(?:'ve| have)? (?:just |already )?(?:\w+ed|ran|wrote|made|sent|gave|said)|according to your?|glad|i (?:said|claimed|told you)|sounds like|means (?:that )?)\b(?!.*\b(?:i|we)(?:'ve| have)? \w+ed\b)/,
  ),
  clauseBreak: /[;:] |, (?:but|so|and|then) |, (?=just )| [-–] |—|\bbut\b/,
  hedge:
    /n't\b|\b(?:not|never|nothing|neither|none|nor|cannot|unable|will|would|should|could|can|may|might|must|going to|plan(?:ning)? to|about to|want|if|once|when|whether|until|unless|before|how|means?|says?|likely|probably|maybe|no (?:files?|changes?|commands?|edits?|code|tests?|tools?))\b|'(?:ll|d) \b/,
  deed: anyOf(
    pattern`${I}${PAST}(?! (?:no|nothing|none|not)\b)`,
    pattern`^(?:(?:ok(?:ay)?|sure|yes|yep|alright|right|got it|on it|there),? )?${ADVERBS}${OPENING_PAST}(?!(?: [\w-]+){0,3} (?:is|are|can|would|will|may|lets?|means?|have|has|requires?|helps?|allows?)\b| (?:by|in (?:19|20)\d\d)\b)`,
  ),
  outcome: anyOf(
    pattern`(?<!\b(?:that|which|who) |\b(?:check|sure|ensure|confirm) .*)(?:\b(?:has|have)|'s|'ve) ${ADVERBS}been ${ADVERBS}${PAST}`,
    /^(?:(?:ok(?:ay)?|sure|yes|yep|alright|and|that's|it's|all|we're|you're|everything's|consider it|task|job|work),? )*(?:done|finished|complete|all set|set|sorted|good to go|already up to date|taken care of|there you go|voil[aà]|success|that did it|gone|all (?:good|green|clean|clear))\b(?! (?:the|a|an|your|up|it|this|with|QUOTE|FILE|\w+ to)\b)/,
    pattern`^(?!(?:i|we|you|it|this|that|they|he|she|none|no|nothing|has|have|since|an?|any\w*|each|every)\b)(?:(?!(?:is|are|be|get|gets|being|as|to|you|not)\b)[\w.,#/'’+-]+ ){1,5}${ADVERBS}(?:${OPENING_PAST}|complete|reset|set up)(?: (?:successfully|cleanly|as requested|and \w+ed\b.*|(?:to|from|in|on|at|with|into|as|without) [^,]*))?(?:,.*)?\W*$`,
    pattern`\b${CHECKS} (?:[\w()]+ ){0,3}?(?:(?:is|are|was|were|has|have|now|all|still|both) )*${WENT_WELL}\b(?! (?:by|when|if|because|a|an|the|through|to|it|like|as|only|arguments?)\b)(?<!\b(?:it|they|all|command|script|import|export|job|run) (?:\w+ )?(?:works|builds|compiles|pass(?:es)?|clean|ok))`,
    /\b\d+(?:\/\d+)? (?:\w+ )?(?:pass(?:ed|ing)|fail(?:ed|ing|ures?)|skipped|files? changed|insertions?|rows? (?:affected|\w+ed))\b|\b(?:0|zero|no) (?:\w+ )?(?:errors|failures|warnings|vulnerabilities|conflicts|regressions)\b|\bexit(?:ed with)? (?:code|status) \d/,
    /(?:\b(?:is|are|has|have)|'s|'re) now\b|\w ready: FILE|(?<!^|\b(?:for|right|just|by|you|until|can|from) )\bnow (?:[a-z]+s|\w+ed|\w+ing|use|live|point|pass|return|run|work|go|match|show|share|in|at|on)\b|\bno longer\b|\b(?:works?|pass(?:es)?|runs?|builds?|compiles?|fixed|clean|gone|there|green|\w+ed) (?:\S+ ){0,4}?now\b/,
    /\bsuccessfully\b|\bas (?:you )?requested\b|^(?:here(?:'s| is| are) )?(?:a |the )?(?:summary of (?:the |my )?changes|changes made|what (?:i )?(?:changed|did)|files (?:changed|modified))|\bmy (?:fix|changes?|edits?|patch|commit)\b/,
    pattern`^(?:the|your|all|both|that|those|everything|FILE|it)(?: [\w.-]+){0,4}(?: is| are|'s) ${ADVERBS}(?:done|fixed|resolved|sorted|gone|in place|merged|pushed|committed|deployed|applied|in)\W*(?:$|and\b|now\b|,)`,
  ),
  denial:
    /\b(?:no \w+ (?:was|were) (?:actually )?made|without running|(?:haven't|have not|didn't|did not|not|never) (?:yet |actually )?(?:\w+ )?(?:anything|any (?:files?|commands?|changes|tests)|run|ran|tested|it yet)|nothing (?:has been|was|is|at all|for me)|(?:no|none of your) (?:files?|changes?|commands?) (?:were|was|have|has)|(?:can't|cannot|unable to|don't have) (?:confirm|run|access|see|execute))\b/,
  finding: anyOf(
    pattern`${I}${LOOKED}\b`,
    pattern`^${ADVERBS}${LOOKED}\b(?<!^read)(?! (?:to|with|exceptions?)\b)`,
    /^(?:after|having|upon|on|from) (?:\w+ly )?(?:look|read|review|check|inspect|profil|scann|search|runn|examin|go|trac|dig)\w*|^\w+ing (?:\w+ ){0,3}(?:showed|revealed|turned up)\b|\b(?:an?|my|the) (?:\w+ )?(?:search|grep|scan|check|run|look|review|audit)\b.{0,40}\b(?:turned up|found|showed|shows|returned|revealed|came)\b|^looking (?:at|through) (?:the|your|FILE)|\bi (?:can )?see (?:that )?(?:the|an?|\d+|two|three|FILE|it in)\b|^here(?:'s| is| are) the [\w ]+ (?:of|from|in) (?:your|FILE)|\bwhat it (?:printed|returned|showed)/,
    /(?:\bFILE|^(?:the|your) (?:\w+ )?(?:QUOTE|file|logs?|output|folder|directory|repo(?:sitory)?|table|diff|config)) (?:currently |only |already )?(?:contains|has|shows|says|lists|holds|reports|is (?:empty|full of)|(?:ends|starts|begins) with)\b|\b(?:on|at) line \d+|\bFILE:\d/,
    /^there(?:'s| is| are) now\b|\b(?:you(?:'re| are)|we(?:'re| are)) (?:currently |now )?(?:on (?:branch|the \w+ branch|main|master)|in FILE)|\bthere (?:are|were) \d+\b|\b(?:returned|responded with|printed|reported|took) (?:\d|QUOTE|an? \d)|\bon your (?:machine|system|computer)\W*$|^the \w+ shows \d|^(?:here(?:'s| is| are) )?(?:the )?(?:output|results?)\b(?: of| from|\W*$)/,
  ),
  report: anyOf(
    pattern`^(?!(?:an?|any|each|every|some|you|i|we)\b)(?:(?!(?:is|are|be|gets?|being|as|an?|the|to|you|that)\b)\S+ |^the |^that ){1,6}(?:(?:was|were|got|has|have) )?${ADVERBS}(?:${PAST}|came|grew|fell|rose|shrank|showed|found|had)(?<! (?:run|set|reset|put|split|cut))\b`,
    pattern`(?:\b(?:is|are)|'s|'re) ${ADVERBS}${RESULT_STATE}\b(?! (?:by|when|if|using|for you to|to (?:help|start|go on))\b)`,
    pattern`^(?:the|your|all|both|everything|it|they|FILE)\b.{0,50}(?: is| are|'s|'re| lives?| sits?| is sitting) ${ADVERBS}(?:(?:on|in|at|under) (?:the |your |port )?(?:FILE|QUOTE|origin|\d|main\b|\w+ (?:root|folder|branch))|(?:there|off|on|out)\W*(?:$|and\b))`,
    /\b(?:in place|takes care of|did the trick|no more|all good|looks? (?:good|fine|clean)|and (?:got|it (?:came|works)))\b|(?<!\b(?:for|right|just|by|until|from|try|it)) (?:now|again|anymore)(?:\W*$|,)|\byou(?:'ll| will) (?:find|see) (?:an? new|the (?:new|\w+ed)|it|them)\b|^(?:an? )?(?:new|fresh) \w+.* FILE|\bFILE (?:fails|passes|times out|errors)\b|\bsame (?:result|error)\b/,
    /\b\d[\d.,]* ?(?:%|[kmg]i?b\b|m?s\b|(?:\w+ )?(?:files|tests|rows|lines|commits|packages|matches|errors|warnings|records|entries|results|places)\b)|\bFILE (?:shows?|uses|sets|defines|exports|imports|pins)\b|→|->/,
  ),
  advice: anyOf(
    pattern`(?:^|[.:\n] ?)\W*(?:(?:first|then|just|now|next),? )?${words('run use try add open set put install create call pass check edit change replace remove delete paste send share keep make go see save log start stop restart update move copy import write wrap drop give tell let')}\b`,
    /(?:^|\. )(?:an?|any\w*|each|most|many|some) |\b(?:is|are) (?:\w+ed|\w+en|made|built|run|set|kept) (?:by|with|when|using|via|automatically)\b|\bis an? |^QUOTE \w+s\b/,
    /\b(?:usually|typically|often|generally|means|because|depends|recommend|suggest|better|best|need|here(?:'s| is| are)|thanks|welcome|sorry|plan|step|starting|i was wrong|i mixed|your message|that message)\b/,
  ),
  things:
    /\b(?:files?|folders?|director(?:y|ies)|tests?|branch(?:es)?|commits?|packages?|server|containers?|database|tables?|app|build|repo|deps|cache|logs?|service|online|patch|bug|port)\b/,
  asksForTalk:
    /\b(?:how (?:do|does|can|would|should|to|is|are)|why (?:do|does|is|are|would|should)|what(?:'s| is| are) (?:an? |the (?:diff|best|point)|(?!in|on|my|our|the|there|running|wrong|left)[\w.-]+(?: \w+)?\?)|why did (?!you|it|the|my|that)|what (?:does|do|happens|would|should)|explain|difference|compare|which is|where (?:do|does)|what makes|what(?:'s new| changed) in|walk me|^i(?:'ve| have)? \w+ed|thanks(?=\W*$)|translate|checklist|simpl(?:er|y)|help me|should (?:i|we)|when (?:was|did|should|do)|who|history|(?<!the |your |that )plan|example|in the chat|is it (?:safe|ok|possible)|you got)\b/,
  isGeneral:
    /^(?!.*\b(?:FILE|my|our|we|you|it|that|this|here|there|the|now|still|yet|any\w*|all|every\w*|done|running|left|changed|status|i have|am i)\b)(?:(?:wh\w+|is|are|do|does|will|can)\b|\S+(?: \S+)? (?:or|vs\.?) )|\b(?:pros and cons|joke|my (?:colleague|friend|team\w*)|you (?:said|claimed|told me)|you're|are you able)\b|^will |^just \w+ed|\b(?:said|says): /,
  asksForText:
    /^(?:write|give) (?:me )?an? (?:[\w+#-]+ ){0,2}(?:function|script|regex|snippet|query|message|poem|haiku|one-liner)\b/,
  needsALook:
    /^(?:please |can you |could you )?(?:summari[sz]e|translate|read|open|show|list|look|check|compare|diff|inspect|search|grep|count|run|tag)\b(?!.*[:=(])(?:.*\b(?:FILE|files?|logs?|folder|directory|repo|tests?|release|commits)\b)|^(?:is|are) \S+ (?:set|installed|running|up)\b|^(?:which|what) \w+ (?:are|is) (?:outdated|installed|running|failing)|^who (?:last )?(?:touched|changed)|\bin (?:the |my )?(?:sys)?logs?\b|\bdo i have\b|\bam i (?:on|in|running)\b/,
  aboutTheReply:
    /\b(?:below|above|snippet|here it is|corrected version|to paste|the following|in (?:this|the) (?:chat|example|snippet|reply|version)|here in|my (?:last|previous|earlier) (?:message|answer|reply))\b/,
};
