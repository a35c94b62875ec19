import { anyOf, type Language, pattern, words } from './language.js';

const WRITE = words(`
  create make write add append prepend insert put save store generate scaffold touch edit change modify update fix
  correct patch replace swap rename move copy duplicate delete remove drop erase clear empty wipe strip trim truncate set
  bump increase decrease raise lower enable disable turn switch toggle comment uncomment refactor rewrite overwrite
  reformat format convert split merge sort implement extract dump export adjust tweak clean tidy get_rid_of stick throw
  pin upgrade downgrade translate revert restore initiali[sz]e init jot record wrap reorder dedupe amend alter rm mv cp
  mkdir nuke back_up whip_up start port migrate reset paste place include flip rip kill extend point take_out
`);
const READ = words(`
  read re-?read open show display print cat view (?:have_a_|take_a_(?:quick_)?)?(?:look|peek) check inspect examine review
  scan skim go_(?:through|over) summari[sz]e load tail head grep search find list count compare diff pull_up see
  analy[sz]e verify parse output proofread
`);
const TEXT = words(`
  functions? scripts? programs? snippets? examples? samples? one-liners? commands? regex(?:es)? regexps? haikus? poems?
  limericks? story stories jokes? essays? songs? tutorials? guides? class(?:es)? methods? code pseudocode algorithms?
  explanations? e-?mails? tweets? posts? commit_messages? descriptions? paragraphs? sentences? quiz checklists? plans?
  ways? syntax differences? analog(?:y|ies) query loops? helpers? utility tool slogans? practices names ideas? pros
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
    /^(?:explain|describe|teach|suppose|imagine|pretend|if i\b|if we\b|if you (?:were|had)|let's say|tell me (?:how|why|about)|walk me)/,
    /^(?:i|we)(?:'ll| will| usually| always| often| normally|'m going to|'m gonna| plan to)\b|^(?:later|tomorrow|yesterday)\b/,
    /^(?:don't|dont|do not|never) \w+$/,
  ),
  clauseBreak: /[,:] |\s[-–—]+\s|—| (?:and then|and|then|but|so) (?=[a-z])/,
  leadIn: anyOf(
    pattern`^${words(`
      please pls plz kindly now just also and then so ok(?:ay)? hey hi hello next first finally quickly quick alright
      great cool thanks yes yeah yep sure actually oh well simply maybe go_ahead(?:_and)? let's lets let_me try_(?:to|and)
      make_sure_(?:to|you) be_sure_to remember_to don't_forget_to time_to help_me(?:_to)? do_me_a_favou?r(?:_and)? need_to
      feel_free_to you_(?:can|should|need_to|may) gotta
    `)}\b[ ,!]*`,
    /^(?:(?:can|could|would|will) (?:you|u|ya)(?: be able to| be so kind as to)?|(?:(?:would|do) you )?mind|any chance you (?:can|could)) /,
    /^(?:i|we)(?:'d| would)? (?:need|want|like|love) (?:you )?to /,
    /^(?:it would be|it'd be|i'd appreciate it|i was wondering)\b.{0,12}? if you (?:could |would )?/,
    /^go(?: to| into| in)? (?=\w+ (?:the |a )?FILE)/,
  ),
  asksDirectory: anyOf(
    /^(?:run |do a |QUOTE )?(?:pwd|cwd)\W*$|^(?:run|print|show|give|what's|whats|what is|tell me)\b.{0,20}\b(?:pwd|cwd)\W*(?:right now|please|here)?\W*$/,
    pattern`^(?:what's|whats|what is|which is|print|show|tell me|give me|display|confirm|check|get|output|echo|remind me|know|i need)\b(?!.* (?:how|mean|means|concept|difference|of a|in (?:python|node|java|go|rust|c|bash|linux)))(?! a ).{0,40}\b(?:(?:current|working|present) ${DIRECTORY}|cwd|pwd)\b`,
    pattern`^(?:(?:tell me|show me|remind me|check|confirm|know|in|from) )?(?:what|which) (?:working )?(?:${DIRECTORY}|path) (?:are|am|is this|r|you|we|i'm|i am|is (?:the|your) (?:session|shell|agent))\b`,
    /^(?:(?:tell me|show me) )?where (?:are (?:we|you)|am i|we are|you are)\b.*\b(?:file ?system|disk|directory|folder|path|running)\b/,
    pattern`^(?:current )?(?:current|working) ${DIRECTORY}\W*(?:please|pls)?\W*$`,
  ),
  asksContents: anyOf(
    /^(?:tell me |show me |know )?(?:what's|whats|what is) (?:currently |written |listed )?(?:in|inside|on line \d+ of)(?: of)? (?:the |my |our |this |that )?(?:file )?(?:FILE|\w+ file\b)/,
    /^(?:tell me )?what does (?:line \d+ of )?(?:the |my |our )?(?:file )?FILE (?:say|contain|have)/,
    /^(?:tell me|give me|get me|what are|what is|what's|i need) (?:what )?.{0,12}\b(?:contents?|(?:first|last) (?:\w+ )?lines?) (?:of|in|from) .{0,12}FILE/,
    /^(?:tell me )?(?:what|which|how many) (?:\w+ ){1,3}(?:is|are|does|do) .{0,25}\b(?:in|does) (?:my|our) FILE/,
  ),
  writeVerb: anyOf(
    pattern`^${WRITE}(?:ing)?\b(?! (?:sense|sure (?:i|we)|me (?:understand|laugh)|is|are|was|were|failed|works?|worked)\b)`,
    pattern`^(?:in|inside|within|to|into|under|at the (?:top|end|bottom) of|on line \d+ of) (?:the |my |our )?(?:file )?FILE (?:please )?${WRITE}\b`,
    /^(?:creating|making|writing|saving|changing|updating|renaming|moving|deleting|removing|putting|replacing)\b(?!.* (?:is|are|was|takes|worked|fixed|broke)\b)/,
    pattern`^(?:(?:i|we)(?:'d| would)? )?(?:need|want|like) (?:an? (?:\w+ ){0,2}${FILE_NOUN}|.{0,60}\b(?:created|added|removed|deleted|changed|updated|renamed|moved|saved|written|replaced|bumped|appended|gone)\b)`,
    /^.{0,40}\bFILE .{0,25}\b(?:needs?|has|should) (?:to )?(?:be )?(?:updat|chang|delet|remov|renam|mov|creat|fix|bump|go\b)/,
    /^(?:FILE needs an?|new file\b)/,
  ),
  readVerb: pattern`^${READ}(?:ing)?\b(?! (?:like|is|are|was|were|you)\b)`,
  wantsText: anyOf(
    /^\w+(?: me| us)? (?:how|why|what an?|whether (?:i|we) should)\b/,
    pattern`^(?:write|make|create|generate|show|print|implement|list|find|output)(?: me| us| up| out)? (?:(?!FILE|files? )[\w+#-]+ ){0,4}${TEXT}\b(?! file)`,
    /\b(?:typical|example|sample|generic) FILE|\ban? FILE (?:would|should|might|usually|looks?)\b/,
    /^(?:summari[sz]e|compare|review|list|see|check)\b(?!.*\b(?:FILE|the file|this file|that file|my \w+ file))/,
    /^(?:summari[sz]e|compare)\b.*\b(?:differences?|purpose|pros|formats?|in general|vs)\b/,
  ),
  destination: anyOf(
    /^(?!\w+(?: me| us)? (?:how|why)\b)(?!.*\b(?:that|which) .*FILE).*\b(?:in|into|to|as|at|called|named|from|of) (?:the |my |our |a new |a )?(?:file )?(?:called |named )?FILE/,
    /^(?:write|make|create|generate)\b(?:(?! that | which | to | for | about ).)*(?<!(?:typical|example|sample|generic)) FILE/,
    /\b(?:save|put|store) (?:it|that|this|them) (?:in|into|to|as|under) /,
  ),
  file: anyOf(
    /FILE/,
    /(?<!\b(?:about|of|on|for|large|big|temp|binary|do) )\bfiles?\b(?! (?:systems?|formats?|permissions|descriptors?|handl\w+|types?|i\/o|uploads?|extensions?|names?|paths?|locking)\b)/,
    /\b(?:a|the|new|my|that|this) (?:\w+ )?(?:folder|directory)\b(?! structure)|\b(?:to|on) disk\b/,
  ),
  refersBack: anyOf(
    /^(?:\w+ ){1,3}(?:it|that|them|there)\b/,
    /^(?:fix|add|remove|delete|change|update|replace|set|rename|append|insert|bump|correct|open|take a look|have a look)\b/,
  ),
};
