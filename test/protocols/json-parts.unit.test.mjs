import { expect, test } from 'vitest';
import { partsInJson } from '../../src/protocols/json-parts.js';

const [data, url] = ['R0lGODlh', 'data:image/gif;base64,R0lGODlh'];

test.for([
  [{ type: 'input_image', image_url: url, detail: 'auto' }, true],
  [{ type: 'image_url', image_url: { url } }, true],
  [{ type: 'image', data, mimeType: 'image/gif' }, true],
  [{ type: 'image', source: { type: 'base64', media_type: 'image/gif', data } }, true],
  [{ type: 'file', data: { type: 'data', data }, mediaType: 'image/gif' }, true],
  [{ type: 'image-data', data, mediaType: 'image/gif' }, true],
  [{ type: 'image', url: 'https://pictures.example/a.gif' }, false],
  [{ type: 'image', data, mimeType: 'image/gif', caption: 'A dot' }, false],
  [{ type: 'file', data, mediaType: 'application/zip' }, false],
  [{ type: 'file', name: 'a.txt' }, false],
  [{ type: 'text', text: 'More' }, false],
])('a result with %j in its JSON is read as parts: %s', ([part, isRead]) => {
  const parts = partsInJson([JSON.stringify([{ type: 'text', text: 'See' }, part])]);
  expect(parts).toEqual(isRead ? ['See', expect.objectContaining({ kind: 'image', base64: data })] : undefined);
});
