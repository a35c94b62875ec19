const EXTENSIONS = new Set(
  `txt md mdx rst tex pdf csv tsv log json jsonc jsonl yaml yml toml ini cfg conf config env properties xml lock mod
  js mjs cjs jsx ts tsx vue svelte html css scss svg png jpg py ipynb rb go rs java kt swift c h cc cpp hpp cs php lua
  dart ex sh ps1 bat sql graphql proto prisma tf gradle service bak old example local`.split(/\s+/),
);
const WELL_KNOWN = /(?:^|\/)(?:readme|makefile|dockerfile|changelog|gemfile|procfile|license|\.[a-z][\w.-]{2,30})$/;
const PATH = /^(?:~|\.\.?)?\/[\w.-]+\/?|^(?:src|lib|docs?|tests?)\//;
/** These look like file names, and aren't. */
const NOT_FILES = new Set(['node.js', 'next.js', 'vue.js', 'three.js', 'd3.js', '.net', 'console.log', 'process.env']);

function isFile(word: string): boolean {
  const extension = word.slice(word.lastIndexOf('.') + 1);
  return (
    !NOT_FILES.has(word) &&
    ((word.includes('.') && EXTENSIONS.has(extension)) || WELL_KNOWN.test(word) || PATH.test(word))
  );
}

/** Lower-cases a message, and puts FILE for each file name or path, and QUOTE for each link or quoted phrase. */
export function mask(message: string, knownFiles: ReadonlySet<string>): string {
  return message
    .toLowerCase()
    .replaceAll('’', "'")
    .replaceAll('ё', 'е')
    .replace(/https?:\/\/[!-~]+/g, 'QUOTE')
    .replace(/[\wа-я~./\\-]+(?::\d+)?/g, (token) => {
      const word = token.slice(0, 300).replace(/:\d+$|\.{1,3}$/, '');
      return isFile(word) || knownFiles.has(word) ? `FILE${token.endsWith('.') ? '.' : ''}` : token;
    })
    .replace(/["`“«「]@?FILE["`”»」]|@FILE/g, 'FILE')
    .replace(/"[^"\n]{0,500}"|`[^`\n]{0,500}`|“[^“”\n]{0,500}”|«[^«»\n]{0,500}»|「[^「」\n]{0,500}」/g, 'QUOTE');
}
