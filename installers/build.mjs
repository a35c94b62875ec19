// Compiles the package. npm also runs this for a git URL, where it may not have installed the compiler.
import { execFileSync } from 'node:child_process';
import { chmodSync, existsSync, rmSync } from 'node:fs';

const run = (command, ...args) => execFileSync(command, args, { stdio: ['ignore', 2, 2] });
const compiler = 'node_modules/.bin/tsc';
const cli = 'dist/installers/cli.js';

if (!(process.argv.includes('--if-missing') && existsSync(cli))) {
  if (!existsSync(compiler)) run('npm', 'ci', '--global=false', '--prefix=.', '--include=dev', '--ignore-scripts');
  rmSync('dist', { recursive: true, force: true });
  run(compiler);
  chmodSync(cli, 0o755);
}
