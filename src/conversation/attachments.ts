import { createHash } from 'node:crypto';
import { BridgeError } from '../base/errors.js';
import { LIMITS, MIB } from '../base/limits.js';
import type { Image } from './conversation.js';

/** Reads a data URL. Any other URL stays a link. The file is named for its content. */
export function readImage(url: string): Image {
  if (!/^data:/i.test(url)) return { link: url };
  const [head, mimeType = '', extension] =
    /^data:(image\/([a-z\d]+)[\w.+-]*)(?:;[^;,]*)*;base64,/i.exec(url.slice(0, 500)) ?? [];
  const base64 = url.slice(head?.length);
  if (!head || !base64 || /[^\w+/=\s-]/.test(base64)) {
    const nextStep = 'Send it as data:image/png;base64,… or the like.';
    throw new BridgeError('bad_request', "An image's data URL is not a base64 image.", nextStep);
  }
  if (Buffer.byteLength(base64, 'base64') > LIMITS.imageBytes) {
    throw new BridgeError('bad_request', `An image is over ${LIMITS.imageBytes / MIB} MiB.`, 'Send a smaller one.');
  }
  const digest = createHash('sha256').update(base64, 'latin1').digest('hex').slice(0, 24);
  return { filename: `image-${digest}.${extension?.toLowerCase()}`, mimeType: mimeType.toLowerCase(), base64 };
}
