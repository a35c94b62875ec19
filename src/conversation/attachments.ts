import { createHash } from 'node:crypto';
import { BridgeError } from '../base/errors.js';
import { LIMITS, MIB } from '../base/limits.js';
import type { FilePart } from './conversation.js';

const DATA_URL = /^data:([\w.+-]+\/[\w.+-]+)(?:;[^;,]*)*;base64,/i;
const TEXT_TYPE = /^text\/|^application\/(?:[\w.-]+\+)?(?:json|xml|x-yaml|yaml|toml|javascript|typescript|x-sh|sql)$/;

function refusal(reason: string, nextStep: string): BridgeError {
  return new BridgeError('bad_request', reason, nextStep);
}

/** Reads an image's data URL. Any other URL stays a link. */
export function readImage(url: string): FilePart {
  if (!/^data:/i.test(url)) return { kind: 'image', link: url };
  const [head, mimeType = ''] = DATA_URL.exec(url.slice(0, 500)) ?? [];
  if (head && /^image\//i.test(mimeType)) return readBase64(mimeType, url.slice(head.length));
  throw refusal("An image's data URL is not a base64 image.", 'Send it as data:image/png;base64,… or the like.');
}

/** Reads a file's data URL, or its bare base64, whose type then follows from its first bytes. */
export function readFileData(data: string, name?: string | null): FilePart {
  const [head = '', stated] = DATA_URL.exec(data.slice(0, 500)) ?? [];
  const base64 = data.slice(head.length);
  const isStated = stated && stated !== 'application/octet-stream';
  return readBase64(isStated ? stated : guessType(base64), base64, name);
}

function guessType(base64: string): string {
  const start = Buffer.from(base64.slice(0, 400), 'base64');
  if (start.includes('%PDF-')) return 'application/pdf';
  return start.includes(0) ? 'application/octet-stream' : 'text/plain';
}

/** The file is named for its content, so the same one is uploaded once. */
export function readBase64(type: string, base64: string, name?: string | null): FilePart {
  const mimeType = type.toLowerCase();
  const imageType = /^image\/([a-z\d]{1,40})[\w.+-]{0,60}$/.exec(mimeType)?.[1];
  const isText = TEXT_TYPE.test(mimeType) && /^[\w/.+-]{1,100}$/.test(mimeType);
  const extension = imageType ?? (isText ? 'txt' : 'pdf');
  if (!imageType && !isText && mimeType !== 'application/pdf') {
    throw refusal(
      `A file of the type ${JSON.stringify(mimeType.slice(0, 100))} can't be attached.`,
      'Send an image, a PDF or a text file.',
    );
  }
  if ((!base64 && !isText) || /[^\w+/=\s-]/.test(base64))
    throw refusal("A file's data is not base64.", 'Encode it, and send it again.');
  if (Buffer.byteLength(base64, 'base64') > LIMITS.attachmentBytes) {
    throw refusal(`A file is over ${LIMITS.attachmentBytes / MIB} MiB.`, 'Send a smaller one.');
  }
  const digest = createHash('sha256').update(base64, 'latin1').digest('hex').slice(0, 24);
  if (imageType) return { kind: 'image', filename: `image-${digest}.${extension}`, mimeType, base64 };
  const ownName =
    (name ?? '')
      .slice(-80)
      .replace(/^.*[/\\]/s, '')
      .replace(/[^\p{L}\p{N}._-]+/gu, '_') || 'file';
  return {
    kind: 'file',
    filename: `${digest.slice(0, 16)}-${ownName}${/\.\w+$/.test(ownName) ? '' : `.${extension}`}`,
    mimeType,
    base64,
  };
}
