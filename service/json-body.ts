import { isAscii } from 'node:buffer';
import type { IncomingMessage } from 'node:http';
import { Transform } from 'node:stream';
import { finished } from 'node:stream/promises';
import zlib from 'node:zlib';
import getRawBody from 'raw-body';
import { BridgeError } from '../src/base/errors.js';
import { isTooPrecise, parseExact } from '../src/base/exact-json.js';
import { measureJson, parseJson } from '../src/base/json.js';
import { LIMITS, MIB } from '../src/base/limits.js';
import { SECOND, sleep, within } from '../src/base/time.js';
import { wellFormedJson } from '../src/base/well-formed.js';
import type { RequestMemory, Share } from './request-memory.js';

/** A client that stops in mid-body must not keep its room from the others. */
const READ_MS = 60 * SECOND;
/** A request's text is in the heap as parsed, as the message for Hyperagent, and as that message's JSON. */
const TEXT_COPIES = 3;
/** What a parsed object, and what is made from it, take beside their text. */
const BYTES_PER_VALUE = 150;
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

/**
 * It grows `heapShare` to what the request will cost, and the caller releases that once the request is over.
 * With `keepsDigits`, a long number is an `ExactNumber`.
 */
export async function readJsonBody(
  request: IncomingMessage,
  memory: RequestMemory,
  heapShare: Share,
  keepsDigits = false,
): Promise<unknown> {
  if (!/^\s*application\/json\s*(?:;|$)/i.test(request.headers['content-type'] ?? '')) {
    throw new BridgeError('not_json', 'The body is not declared as JSON.', 'Send Content-Type: application/json.');
  }
  const bodyShare = memory.bodies.share();
  try {
    return await parse(await readBytes(request, bodyShare), heapShare, keepsDigits);
  } finally {
    bodyShare.release();
  }
}

async function parse(bytes: Buffer, heapShare: Share, keepsDigits: boolean): Promise<unknown> {
  // One character beyond Latin-1 makes V8 keep the whole string at two bytes a character. For a small body the worst
  // case is assumed.
  const isLarge = bytes.length > LIMITS.smallRequestBytes;
  const textCost = bytes.length * TEXT_COPIES * (isLarge && isAscii(bytes) && !bytes.includes('\\u') ? 1 : 2);
  await heapShare.growTo(textCost);
  if (isLarge) {
    lastLargeParse = lastLargeParse.then(() => sleep(10));
    await lastLargeParse;
  }
  const text = bytes.toString().replace(/^\uFEFF/, '');
  const { values, excess, mayRound } = measureJson(text);
  if (excess) throw refusal(excess);
  await heapShare.growTo(textCost + values * BYTES_PER_VALUE);
  const json = wellFormedJson(text);
  const body = keepsDigits && mayRound ? parseExact(json, isTooPrecise) : parseJson(json);
  if (body === undefined) throw refusal('is not valid JSON');
  return body;
}

async function readBytes(request: IncomingMessage, share: Share): Promise<Buffer> {
  const encoding = request.headers['content-encoding']?.toLowerCase() ?? 'identity';
  const unpack = UNPACKERS.get(encoding);
  const length = unpack ? undefined : request.headers['content-length'];
  let timer: NodeJS.Timeout | undefined;
  try {
    if (!unpack && encoding !== 'identity') throw refusal('has a Content-Encoding other than gzip, deflate or br');
    if (Number(length) <= LIMITS.requestBytes) await share.growTo(Number(length));
    timer = setTimeout(() => request.destroy(new Error('stalled')), READ_MS);
    if (length) return await getRawBody(request, { length, limit: LIMITS.requestBytes });
    const meter = meterFor(share);
    const source = unpack ? request.pipe(unpack()) : request;
    for (const stream of [request, source]) stream.once('error', (error) => meter.destroy(error));
    return await getRawBody(source.pipe(meter), { limit: LIMITS.requestBytes });
  } catch (error) {
    // A client that is still sending would get a reset in place of the refusal.
    await within(
      10 * SECOND,
      finished(request.unpipe().resume()).catch(() => {}),
    );
    if (error instanceof BridgeError) throw error;
    if (Object(error).type !== 'entity.too.large') throw refusal('could not be read to its end');
    throw new BridgeError('too_large', `The request is over ${LIMITS.requestBytes / MIB} MiB.`, 'Send less.');
  } finally {
    clearTimeout(timer);
  }
}

/** Takes room for a body of unknown size. It grows in few steps, or half-read bodies could fill the pool between them. */
function meterFor(share: Share): Transform {
  const steps = [LIMITS.smallRequestBytes / 8, LIMITS.smallRequestBytes];
  let size = 0;
  return new Transform({
    transform(chunk: Buffer, _encoding, done): void {
      size += chunk.length;
      share.growTo(steps.find((step) => step >= size) ?? LIMITS.requestBytes).then(() => done(null, chunk), done);
    },
  });
}
