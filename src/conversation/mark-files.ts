import { pattern, words } from './patterns.js';

const EXTENSION = words(`
  txt md mdx rst adoc tex pdf docx? xlsx? csv tsv log out json[cl5]? ya?ml toml ini cfg conf config env properties xml
  plist lock sum mod [cm]?[jt]sx? vue svelte astro html? s?css sass less svg png jpe?g gif pyi? ipynb rb erb go rs java
  kts? scala swift c h cc cpp hpp cs csproj sln php pl lua r dart exs? hs clj zig nix sh bash zsh fish ps1 bat cmd sql
  db sqlite graphql proto prisma tf tfvars hcl gradle cmake mk service bak tmp old orig patch diff example sample local
  pem key pub crt zip gz po j2 tpl dat bib twig ejs hbs pug jinja liquid org rtf odt pptx? srt parquet pkl
  rmd qmd jl ml elm groovy vim desktop ics ndjson geojson webp ico mp[34] wav tar bin cnf htaccess
`);
const PRODUCT = pattern`^${words('node next nuxt vue react express three d3 chart nest ember angular alpine solid p5')}\.js$`;
const NAME_WITH_EXTENSION = pattern`[^./]\.${EXTENSION}(?::\d+)*$`;
const NOT_FILES = ['.net', 'console.log', 'process.env', 'math.log', 'res.json', 'response.json'];
const DOTFILE = /(?:^|\/)\.[a-z][\w.-]+$/;
const PATH =
  /^(?:~|\.{1,2})\/|^\/[\w.-]+\/|^[a-z]:\\|^(?:src|lib|app|bin|docs?|tests?|config|scripts?|etc|build)\/|\w\/$/;
const WELL_KNOWN = pattern`(?:^|/)${words('readme makefile dockerfile changelog gemfile procfile jenkinsfile codeowners gitignore tsconfig bashrc zshrc vimrc justfile caddyfile')}$`;

function isFile(word: string): boolean {
  const name = word.toLowerCase();
  if (PRODUCT.test(name) || NOT_FILES.includes(name)) return false;
  return (
    /^(?:LICEN[SC]E|CONTRIBUTING|VERSION|NOTICE|AUTHORS)$/.test(word) ||
    [NAME_WITH_EXTENSION, DOTFILE, PATH, WELL_KNOWN].some((shape) => shape.test(name))
  );
}

/** Lower-cases a message, and puts FILE for each file name or path and QUOTE for each quoted phrase or link. */
export function markFiles(message: string): string {
  const [file, quote] = ['\uE000', '\uE001'];
  return message
    .replace(/https?:\/\/[!-~]+/g, quote)
    .replace(/\b[A-Z]:\\[^\s,，。]+/g, file)
    .replace(/(?:[a-z]:\\)?[\p{sc=Latin}\p{sc=Cyrillic}\d_~@*./\\-]+(?::\d+)*/giu, (token) => {
      const [, word = '', end = ''] = /^@?(.*?)(\.*)$/.exec(token.slice(0, 300)) ?? [];
      return isFile(word) ? file + end : token;
    })
    .replace(/"[^"\n]*"|`[^`\n]*`|“[^”\n]*”|«[^»\n]*»|「[^」\n]*」|(?<!\w)'[^'\n]*'(?!\w)/g, (quoted) => {
      return quoted.endsWith(file + quoted.slice(-1)) && quoted.split(' ').length <= 2 ? file : quote;
    })
    .toLowerCase()
    .replaceAll('’', "'")
    .replaceAll('ё', 'е')
    .replaceAll(file, 'FILE')
    .replace(/(?<= )\p{sc=Han}{1,8}(?=FILE(?: |$|，))/gu, (stem) =>
      /^[把将请帮给在看读写改删打]/.test(stem) ? stem : '',
    )
    .replaceAll(quote, 'QUOTE')
    .replace(/[^\S\n]+/g, ' ');
}
