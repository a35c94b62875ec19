import type { IncomingMessage } from 'node:http';
import type { Readable } from 'node:stream';
import { finished } from 'node:stream/promises';
import zlib from 'node:zlib';
import { BridgeError } from '../src/base/errors.js';
import { jsonExcess, parseJson } from '../src/base/json.js';
import { LIMITS, MIB } from '../src/base/limits.js';
import { SECOND, sleep, within } from '../src/base/time.js';
import type { Share } from './intake.js';

/** A client that stops in mid-body must not keep its room from the others. */
const READ_MS = 60 * SECOND;
const UNPACKERS = new Map([
  ['gzip', zlib.createUnzip],
  ['deflate', zlib.createUnzip],
  ['br', zlib.createBrotliDecompress],
]);

/** Large bodies are parsed one at a time, with a pause between them in which other requests get their turn. */
let lastLargeParse: Promise<unknown> = Promise.resolve();

function refusal(cause: string): BridgeError {
  return new BridgeError('bad_request', `The body ${cause}.`, 'Correct the request.');
}

function tooLarge(): BridgeError {
  return new BridgeError('too_large', `The request is over ${LIMITS.requestBytes / MIB} MiB.`, 'Send less.');
}

/** It leaves `share` at the body's size. */
export async function readJsonBody(request: IncomingMessage, share: Share): Promise<unknown> {
  if (!/^\s*application\/json\s*(?:;|$)/i.test(request.headers['content-type'] ?? '')) {
    throw new BridgeError('not_json', 'The body is not declared as JSON.', 'Send Content-Type: application/json.');
  }
  const bytes = await readBytes(request, share).catch(async (error) => {
    // A client that is still sending would get a reset in place of the refusal.
    await within(
      10 * SECOND,
      finished(request.unpipe().resume()).catch(() => {}),
    );
    throw error instanceof BridgeError ? error : refusal('could not be read to its end');
  });
  share.shrinkTo(bytes.length);
  if (bytes.length > LIMITS.smallRequestBytes) {
    lastLargeParse = lastLargeParse.then(() => sleep(10));
    await lastLargeParse;
  }
  const text = bytes.toString().replace(/^\uFEFF/, '');
  const excess = jsonExcess(text);
  if (excess) throw refusal(excess);
  const body = parseJson(text);
  if (body === undefined) throw refusal('is not valid JSON');
  return body;
}

async function readBytes(request: IncomingMessage, share: Share): Promise<Buffer> {
  const encoding = request.headers['content-encoding']?.toLowerCase() ?? 'identity';
  const unpack = UNPACKERS.get(encoding);
  if (!unpack && encoding !== 'identity') throw refusal('has a Content-Encoding other than gzip, deflate or br');
  const stated = unpack ? Number.NaN : Number(request.headers['content-length']);
  if (stated > LIMITS.requestBytes) throw tooLarge();

  // A body of unknown size is taken for a small one until it shows otherwise.
  let room = Number.isNaN(stated) ? LIMITS.smallRequestBytes / 8 : stated;
  await share.growTo(room);
  const source: Readable = unpack ? request.pipe(unpack()) : request;
  if (unpack) request.once('error', (error) => source.destroy(error));
  const timer = setTimeout(() => request.destroy(new Error('stalled')), READ_MS);
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of source.iterator({ destroyOnReturn: false })) {
      size += chunk.length;
      if (size > LIMITS.requestBytes) throw tooLarge();
      if (size > room) {
        room = size > LIMITS.smallRequestBytes ? LIMITS.requestBytes : LIMITS.smallRequestBytes;
        await share.growTo(room);
      }
      chunks.push(chunk);
    }
  } finally {
    clearTimeout(timer);
  }
  return Buffer.concat(chunks, size);
}
