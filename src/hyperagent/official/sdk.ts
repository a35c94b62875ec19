// The MCP SDK's client takes a fifth of a command's start, and most commands never use the sign-in.
type Sdk = typeof import('./sdk-parts.js');
let loaded: Promise<Sdk> | undefined;

/** A process that stays calls this as it starts, since an upgrade may take the files away. */
export function loadSdk(): Promise<Sdk> {
  loaded ??= import('./sdk-parts.js');
  return loaded;
}
