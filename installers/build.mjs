// Bundles the package. npm also runs this for a git URL, where it may not have installed the bundler.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { asciiHelp, dropUnused, fewMediaTypes, rawImports } from './build-plugins.mjs';

/**
 * Each layer is one file: these modules, and all that they import and no earlier layer has. Node takes about a millisecond
 * for each file, and left alone the bundler makes one for each set of commands that share a module.
 */
const LAYERS = {
  commands: /\/(?:installers\/(?:terminal|flags\/\w+-flags)|src\/base\/package-info)\.ts$/,
  state: /\/(?:src\/local-state|installers\/commands\/(?:profile|status-line))\.ts$/,
  network: /\/src\/base\/network\.ts$/,
};
const CLI = 'dist/installers/cli.js';

/** The licence of each package that has code in the bundle. */
function noticesFor(moduleIds) {
  const folders = moduleIds.flatMap((id) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(id) ?? []);
  const notices = [...new Set(folders)].map((folder) => {
    const { name, version, license, author } = JSON.parse(fs.readFileSync(`${folder}/package.json`, 'utf8'));
    const files = fs.readdirSync(folder).filter((file) => /^(?:licen[sc]e|copying|notice)/i.test(file));
    const texts = files.map((file) => fs.readFileSync(`${folder}/${file}`, 'utf8').trim());
    const credit = `The package ships no licence text. Its author: ${author?.name ?? author ?? 'not named'}.`;
    return `${name} ${version} (${license})\n\n${texts.join('\n\n') || credit}\n`;
  });
  return [...new Set(notices)].sort().join(`\n${'-'.repeat(80)}\n\n`);
}

async function bundle() {
  const { build } = await import('rolldown');
  const { output } = await build({
    input: { 'installers/cli': 'installers/cli.ts', 'src/index': 'src/index.ts' },
    platform: 'node',
    plugins: [asciiHelp, fewMediaTypes, dropUnused, rawImports],
    checks: { eval: false },
    // It loads a native binary from its own folder.
    external: ['@photostructure/sqlite'],
    // jsonc-parser's `main` is a UMD file whose imports no bundler can follow.
    resolve: { alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' } },
    output: {
      dir: 'dist',
      chunkFileNames: 'chunks/[name]-[hash].js',
      codeSplitting: { groups: Object.entries(LAYERS).map(([name, test]) => ({ name, test })) },
      // V8 keeps the source in memory, at two bytes a character unless it is ASCII. Functions keep their names, for
      // stack frames.
      charset: 'ascii',
      minify: { compress: { keepNames: { function: true, class: true } }, mangle: { keepNames: true } },
      comments: false,
    },
  });
  fs.writeFileSync('dist/THIRD-PARTY-NOTICES.txt', noticesFor(output.flatMap((chunk) => chunk.moduleIds ?? [])));
}

if (!(process.argv.includes('--if-missing') && fs.existsSync(CLI))) {
  if (!fs.existsSync('node_modules/rolldown')) {
    const flags = ['--global=false', '--prefix=.', '--include=dev', '--ignore-scripts'];
    execFileSync('npm', ['ci', ...flags], { stdio: ['ignore', 2, 2] });
  }
  fs.rmSync('dist', { recursive: true, force: true });
  await bundle();
  fs.chmodSync(CLI, 0o755);
}
