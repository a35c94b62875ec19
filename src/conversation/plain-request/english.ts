import { anyOf, pattern, words } from '../patterns.js';
import type { Language } from './language.js';

const WRITE_VERBS = `
  create make write add append prepend insert put save store generate scaffold touch edit change modify update fix
  correct patch replace swap rename move copy duplicate delete remove drop erase clear empty wipe strip trim truncate set
  bump increase decrease raise lower enable disable turn switch toggle comment uncomment refactor rewrite overwrite
  reformat format convert split merge sort implement extract dump export adjust tweak clean tidy get_rid_of stick throw
  pin upgrade downgrade translate revert restore initiali[sz]e init jot record wrap reorder dedupe amend alter rm mv cp
  mkdir nuke back_up whip_up start port migrate reset paste place include flip rip kill extend point take_out
  trash apply cut take_(?:it|that|them)_out log capture persist rework restructure simplify shorten fill populate
`;
const READ_VERBS = `
  read re-?read open show display print cat view (?:(?:have|take)_a_(?:quick_)?)?(?:look|peek|read|glance|gander) give_FILE_a check inspect examine review
  scan skim go_(?:through|over) summari[sz]e load tail head grep search find list count compare diff pull_up see
  analy[sz]e verify parse output proofread
`;
/** A verb as an order, or after "would you mind". */
const asked = (verbs: string): string => `(?:${words(verbs)}|mind ${words(verbs.replace(/e(?=\s)/g, ''))}\\w?ing)`;
const [WRITE, READ] = [asked(WRITE_VERBS), asked(READ_VERBS)];
const TEXT = words(`
  functions? scripts? programs? snippets? examples? samples? one-liners? commands? regex(?:es)? regexps? haikus? poems?
  limericks? story stories jokes? essays? songs? tutorials? guides? class(?:es)? methods? code pseudocode algorithms?
  explanations? e-?mails? tweets? posts? commit_messages? descriptions? paragraphs? sentences? quiz checklists? plans?
  ways? syntax differences? analog(?:y|ies) query loops? helpers? utility tool slogans? practices names ideas? pros
`);
/** Words that start a clause about a file without ordering anything done to it. */
const NO_ORDER = words(`
  i we you he she they it this that these those the a an my our your his her their is are was were am be do does did has
  had can could should would will may might must what which who where when why how whether if unless because since while
  in on at to for from with without about of by as like after before than or nor not no never don't dont thanks thank
  nice good great love hate prefer think explain describe define discuss tell teach ignore forget skip leave keep avoid
  use run execute commit push stage compile test deploy install remember consider imagine wrote made saw found got
  broke lost left said took put new old every each any some both only even still
`);
const DIRECTORY = words('directory dir folder');
const FILE_NOUN = '(?:FILE|files?)';

export const english: Language = {
  talkOnly: anyOf(
    /\b(?:here )?in (?:the |this )?chat\b/,
    /\b(?:no need to|don't|do not|without) (?:actually )?(?:use|using|run|running|call|calling) (?:any )?tools\b/,
    /\b(?:hypothetically|in theory|from memory)\b/,
  ),
  noChanges: anyOf(
    /\b(?:don't|dont|do not|never|no need to|without) (?:actually )?(?:edit|chang|modify|touch|writ|creat|sav|mak)\w* (?:any ?thing|any (?:files?|changes|edits)|files|to disk|it yet|it anywhere|the file yet|a file)(?! else)/,
    /\bno (?:edits|changes|files?) (?:yet|for now|needed|please)\b/,
  ),
  notRequest: anyOf(
    /^(?:how|why|when (?:should|do|would)|what (?:happens|would|if|is the (?:best|right|difference))|what's the (?:best|right|difference))\b/,
    /^(?:should|shall|can|could|do|would|did) (?:i|we)\b|^(?:is|would|was) (?:it|there)\b|^(?:did|does|have you|are you able)\b/,
    /^(?:explain|describe|teach|quiz|suppose|imagine|pretend|if i\b|if we\b|if you (?:were|had)|let's say|tell me (?:how|why|about)|walk me)/,
    /^(?:i|we)(?:'ll| will| usually| always| often| normally|'m going to|'m gonna| plan to)\b|^(?:later|tomorrow|yesterday)\b/,
    /^(?:don't|dont|do not|never) \w+$|\b(?:lets|allows|helps) (?:customers|users|people|you|them)\b/,
  ),
  clauseBreak: /[,:] |\s[-–—]+\s|—| (?:and then|and|then|but|so) (?=[a-z])/,
  leadIn: anyOf(
    pattern`^${words(`
      please pls plz but do(?=_(?!you|i\\b|we\\b|not|they)) kindly now just also and then so ok(?:ay)? hey hi hello next first finally quickly quick alright
      great cool thanks yes yeah yep sure actually oh well simply maybe go_ahead(?:_and)? let's lets let_me try_(?:to|and)
      make_sure_(?:to|you) be_sure_to remember_to don't_forget_to time_to help_me(?:_to)? do_me_a_favou?r(?:_and)? need_to
      feel_free_to you_(?:can|should|need_to|may) gotta
    `)}\b[ ,!]*`,
    /^(?:(?:can|could|would|will) (?:you|u|ya)(?: be able to| be so kind as to)?|do you(?= mind)|any chance you (?:can|could)) /,
    /^(?:i|we)(?:'d| would)? (?:need|want|like|love) (?:you )?to /,
    /^(?:it would be|it'd be|i'd appreciate it|i was wondering)\b.{0,12}? if you (?:could |would )?/,
    /^go (?!through|over)/,
  ),
  asksDirectory: anyOf(
    /^(?:do a )?(?:pwd|cwd)[^\p{L}]*(?:please|pls)?[^\p{L}]*$/u,
    /^(?:run|print|show|give|what's|whats|what is|tell me)\b.{0,20}\b(?:pwd|cwd)\W*(?:right now|please|here)?\W*$/,
    pattern`^(?:what's|whats|what is|which is|print|show|tell me|give me|display|confirm|check|get|output|echo|remind me|know|i need)\b(?!.* (?:how|mean|means|concept|difference|of a|in (?:python|node|java|go|rust|c|bash|linux)))(?! a ).{0,40}\b(?:(?:current|working|present) ${DIRECTORY}|${DIRECTORY} (?:you|we)(?:'re| are) (?:\w+ )?in|cwd|pwd)\b`,
    pattern`^(?:(?:tell me|show me|remind me|check|confirm|know|in|from) )?(?:what|which) (?:working )?(?:${DIRECTORY}|path) (?:are|am|is this|r|you|we|i'm|i am|(?:is )?(?:the|your|this) (?:session|shell|agent))\b`,
    /^(?:(?:tell me|show me) )?where (?:are (?:we|you)|am i|we are|you are)\b.*\b(?:file ?system|disk|directory|folder|path|running)\b/,
    pattern`^(?:current )?(?:current|working) ${DIRECTORY}\W*(?:please|pls)?\W*$`,
  ),
  asksContents: anyOf(
    /^(?:tell me |show me |know )?(?:what's|whats|what is) (?:currently |written |listed )?(?:in|inside|on line \d+ of)(?: of)? (?:the |my |our |this |that )?(?:file )?(?:FILE|\w+ file\b)/,
    /^(?:tell me )?what (?:does )?(?:line \d+ of )?(?:the |my |our )?(?:file )?FILE (?:currently )?(?:says?|contains?|ha(?:ve|s))\b/,
    /^(?:tell me|give me|get me|what are|what is|what's|i need) (?:what )?.{0,12}\b(?:contents?|(?:first|last) (?:\w+ )?lines?) (?:of|in|from) .{0,12}FILE/,
    /^(?:tell me )?(?:what|which|how many) (?:\w+ ){1,3}(?:is|are|does|do) .{0,25}\b(?:in|does) (?:my|our) FILE/,
  ),
  writeVerb: anyOf(
    pattern`^${WRITE}\b(?! (?:sense|sure (?:i|we)|me (?:understand|laugh)|is|are|was|were|failed|works?|worked)\b)`,
    pattern`^(?:in|inside|within|to|into|under|at the (?:top|end|bottom) of|on line \d+ of) (?:the |my |our )?(?:file )?FILE (?:please )?${WRITE}\b`,
    pattern`^(?:(?:i|we)(?:'d| would)? )?(?:need|want|like) (?:an? (?:\w+ ){0,2}${FILE_NOUN}|.{0,60}\b(?:created|added|removed|deleted|changed|updated|renamed|moved|saved|written|replaced|bumped|appended|gone)\b)`,
    /^.{0,40}\bFILE .{0,25}\b(?:needs?|has|should) (?:to )?(?:be )?(?:updat|chang|delet|remov|renam|mov|creat|fix|bump|go\b)/,
    /^(?:FILE needs an?|new file\b|have an? (?:new )?FILE)/,
    // An unlisted verb, known by its place.
    pattern`^(?!${NO_ORDER}\b)[a-z]+(?<!ed|ing|[^s]s|ly) (?:(?:all of )?(?:the|my|our|that|this|an?) (?:\w+ )?FILE|(?:all of )?FILE (?:to|into|as|from|with|so|for me)\b|(?:QUOTE|it|this|that) .{0,30}\b(?:to|onto|into|in|from|of) (?:the |my |our )?FILE)(?! (?:is|was|has|looks?|seems?)\b)`,
    /^(?:(?:i|we)(?:'d| would)? )?(?:need|want|like) (?!to |help|advice).{1,50} in(?:to)? (?:a (?:new )?file|FILE)/,
  ),
  readVerb: pattern`^${READ}\b(?! (?:like|is|are|was|were|you)\b)`,
  wantsText: anyOf(
    /^\w+(?: me| us)? (?:how|why|what an?|whether (?:i|we) should)\b/,
    pattern`^(?!.*\b(?:with the (?:text|words?|contents?)) )(?:mind )?(?:writ|mak|creat|generat|show|print|implement|list|find|output)(?:e|ing)?(?: me| us| up| out)? (?:(?!FILE|files? |folder |directory )[\w+#-]+ ){0,4}${TEXT}\b(?! file)`,
    /\b(?:typical|example|sample|generic) FILE|\ban? FILE (?:would|should|might|usually|looks?)\b/,
    /^(?:summari[sz]e|compare|review|list|see|check)\b(?!.*\b(?:FILE|the file|this file|that file|my \w+ file))/,
    /^(?:summari[sz]e|compare)\b.*\b(?:differences?|purpose|pros|formats?|in general|vs)\b/,
  ),
  destination: anyOf(
    /^(?!\w+(?: me| us)? (?:how|why)\b)(?!.*\b(?:that|which|for|about) .*(?<! in )FILE).*\b(?:in|into|to|as|at|called|named|from|of) (?:the |my |our |a new |a )?(?:file )?(?:called |named )?FILE/,
    /^(?:write|make|create|generate)\b(?:(?! that | which | to | for | about ).)*(?<!(?:typical|example|sample|generic)) FILE/,
  ),
  savesIt: /^(?:save|put|store|write|add|append|drop|stick|place|call|name) (?:it|that|this|them|the \w+) /,
  file: anyOf(
    /FILE|^overwrite /,
    /(?<!\b(?:about|of|on|for|large|big|temp|binary|do) )\bfiles?\b(?! (?:systems?|formats?|permissions|descriptors?|handl\w+|types?|i\/o|uploads?|extensions?|names?|paths?|locking)\b)/,
    /\b(?:a|the|new|my|that|this) (?:\w+ )?(?:folder|directory)\b(?! structure)|\b(?:to|on) disk\b/,
  ),
  refersBack: anyOf(
    /^(?:\w+ ){1,3}(?:it|that|them|there|one)\b/,
    /^(?:fix|add|turn|enable|disable|remove|delete|change|update|replace|set|rename|append|insert|bump|correct|open|take a look|have a look)\b/,
  ),
};
