/** A file's text. installers/build.mjs and Vitest both know the suffix. */
declare module '*?raw' {
  const text: string;
  export default text;
}
