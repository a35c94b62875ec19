import type { Readable } from 'node:stream';

/** Stops just past `maxBytes`, so that the caller can tell that there was more. */
export function readUpTo(stream: Readable, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  return new Promise((resolve, reject) => {
    const finish = (): void => resolve(Buffer.concat(chunks));
    stream.on('error', reject).on('end', finish);
    stream.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      if (size <= maxBytes) return;
      finish();
      stream.destroy();
    });
  });
}
