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
  [{ type: 'image', source_type: 'base64', data, mime_type: 'image/gif' }, true],
  [{ type: 'image', base64: data, mime_type: 'image/gif', meta: null }, true],
  [{ type: 'input_image', image_url: url, file_id: null }, true],
  [{ type: 'file', filename: 'todo.txt', mimeType: 'text/plain', data: 'buy milk' }, false],
  [{ type: 'file', url: '/api/files/42', mimeType: 'application/pdf' }, false],
  [{ type: 'document', source: { type: 'text', media_type: 'text/plain', data: 'Ferns' } }, false],
  [{ type: 'file', data, mediaType: 'application/zip' }, false],
  [{ type: 'file', name: 'a.txt' }, false],
  [{ type: 'text', text: 'More' }, false],
])('a result with %j in its JSON is read as parts: %s', ([part, isRead]) => {
  const parts = partsInJson([JSON.stringify([{ type: 'text', text: 'See' }, part])]);
  expect(parts).toEqual(isRead ? ['See', expect.objectContaining({ kind: 'image', base64: data })] : undefined);
});

test('what we do not know beside a picture stays JSON', () => {
  const link = { type: 'resource_link', uri: 'file:///a' };
  const parts = partsInJson([JSON.stringify([{ type: 'image', data, mimeType: 'image/gif', caption: 'A dot' }, link])]);
  expect(parts.slice(1)).toEqual(['{"caption":"A dot"}', JSON.stringify(link)]);
});
