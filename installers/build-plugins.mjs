import fs from 'node:fs';

/** Koa brings two tables of all media types, which take 2 MB at rest. The service names only these. */
export const fewMediaTypes = {
  name: 'few-media-types',
  load(id) {
    if (!id.endsWith('/mime-db/db.json')) return null;
    const all = JSON.parse(fs.readFileSync(id, 'utf8'));
    const used = ['application/json', 'application/octet-stream', 'text/event-stream', 'text/html', 'text/plain'];
    return JSON.stringify(Object.fromEntries(used.filter((type) => all[type]).map((type) => [type, all[type]])));
  },
};

/** Parts of libraries that we never call, and that would slow every start. A bundler can't drop them from CommonJS. */
const UNUSED = [
  // raw-body's tables of every text encoding.
  /\/iconv-lite\/lib\/index\.js$/,
  /\/undici\/lib\/(?:mock|cache|interceptor|web\/(?:websocket|eventsource|cookies))\//,
];
export const dropUnused = {
  name: 'drop-unused',
  load: (id) => (UNUSED.some((pattern) => pattern.test(id)) ? 'module.exports = {};' : null),
};

/** `import text from 'file?raw'`, as in Vite. */
export const rawImports = {
  name: 'raw-imports',
  async resolveId(source, importer) {
    return source.endsWith('?raw') ? `${(await this.resolve(source.slice(0, -4), importer)).id}?raw` : null;
  },
  load: (id) => (id.endsWith('?raw') ? { code: fs.readFileSync(id.slice(0, -4), 'utf8'), moduleType: 'text' } : null),
};

/** The parser measures its help with tables of all emoji, which take a third of a command's start. Our help is ASCII. */
export const asciiHelp = {
  name: 'ascii-help',
  load: (id) => (id.endsWith('/string-width/index.js') ? 'export default (text) => text.length;' : null),
};
