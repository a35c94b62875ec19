import { anyOf, type Language } from './language.js';

const WRITE = anyOf(`
  create make write add append prepend insert put save store generate scaffold touch edit change modify update fix correct
  patch replace swap rename move copy duplicate delete remove rm drop clear empty wipe strip trim set bump increase lower
  enable disable turn switch comment uncomment refactor rewrite overwrite format reformat convert split merge sort dedupe
  implement apply extract dump export clean get_rid_of jot stick
`);
const READ = anyOf(`
  read open show display print cat head tail view look (?:have|take)_a_(?:look|peek) check inspect review skim go_through
  pull_up summari[sz]e grep search count
`);
const TEXT = anyOf(`
  function script program snippet example one-liner command regex poem haiku limerick story joke essay tutorial guide
  class code email post explanation
`);
const LEAD_IN = anyOf(`
  please pls plz now just also but so ok(?:ay)? hey hi next first quickly great thanks yes go_ahead let's help_me
  (?:can|could|would|will)_(?:you|u) i(?:'d)?_(?:need|want|like)_you_to
`);

export const english: Language = {
  hedges: [
    // "Don't edit anything yet", "without changing it", "no edits"
    /\b(?:don'?t|do not|never|without|no need to) (?:actually )?(?:edit|chang|modif|touch|writ|creat|sav|mak|appl|us|open|read|run)[a-z]{0,4}\b(?! the (?!file))/,
    /\bno (?:edits|changes|tools)\b/,
    // "Just suggest wording here", "in the chat"
    /\b(?:suggest|propos|hypothetical|in theory|from memory|imagine|pretend|suppose)|\b(?:just|only) (?:tell|describe|say)\b/,
    /\b(?:the|this|in) chat\b|\b(?:reply|answer|it|them|text|diff|version|wording) here\b|\bcommit message/,
    // "Summarise what you changed in app.py"
    /\b(?:you(?:'ve| have)?(?: just)? (?:[a-z]{2,20}ed|made|did|wrote)|did you|your (?:last )?(?:changes?|edits?))\b/,
  ],
  talk: [
    // "How do I create a file and write to it?", "If I delete a.txt, ..."
    /^(?:how|why|when|explain|describe|teach|quiz|should|is|does|if|can i|what (?:would|happens)|i'll|i will|i usually)\b/,
    // "Show me how to read a.txt", "a typical .gitignore"
    /\b(?:me how|how to|typical|(?:example|sample) FILE|an? FILE (?:would|should|looks?))\b/,
  ],
  // "Write a function that reads a file"
  wantsText: new RegExp(
    `\\b(?:write|make|create|generate|show)(?: me)? (?:an?|some) (?:[a-z+#]{1,20} ){0,2}${TEXT}s?\\b(?! file)`,
  ),
  destination: /\b(?:save|put|store) (?:it|that|this) |\b(?:called|named|script) FILE/,
  leadIn: new RegExp(`^${LEAD_IN}\\b`),
  writes: [
    new RegExp(`^(?:(?:in|to) FILE )?${WRITE} (?!sense|sure|is |was )`),
    // "I need a Dockerfile", "new file: a.ts"
    /^i(?:'d)? (?:need|want|like) an? (?:[a-z]{1,20} )?(?:FILE|file)|^new file$/,
  ],
  reads: [
    new RegExp(`^${READ} `),
    // "What's in a.txt?", "What does a.txt say?", "Give me the contents of a.txt"
    /^what(?:'?s| is) (?:in|inside) (?:the |my )?(?:file )?FILE|^what does (?:the |my )?FILE (?:say|contain)|^give me the contents of/,
  ],
  // "a.txt", "a new file", but not "file systems"
  file: /FILE|\b(?:a|an|the|this|that|my|new) (?:[a-z]{1,20} )?(?:file|folder)\b(?! (?:system|format|type|name|path|permission|upload))/,
  asksDirectory: [
    // "What is the current working directory?", "Print the cwd"
    /^(?:what(?:'?s| is)|print|show|tell me)\b(?! a ).{0,30} (?:(?:current|working) (?:directory|dir|folder)|cwd|pwd)(?: is| right now| please)?$/,
    // "Which folder are we in?"
    /^(?:what|which) (?:directory|dir|folder) (?:are (?:you|we)|am i|is this) |^(?:run )?pwd$/,
  ],
};
