import { once } from 'node:events';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import readline from 'node:readline';
import { BridgeError } from '../../src/base/errors.js';
import { safeQuote } from '../../src/base/secrets.js';
import { MINUTE, within } from '../../src/base/time.js';
import type { Grant } from '../../src/hyperagent/official/authorization.js';
import { remark } from '../terminal.js';

const WAIT_MINUTES = 15;

export interface Callback {
  url: string;
  /** The code, from the browser's visit or from a pasted address, whichever comes first. */
  awaitCode(state: string): Promise<Grant>;
  close(): void;
}

export async function openCallback(): Promise<Callback> {
  const server = http.createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/callback`;
  let pasted: readline.Interface | undefined;

  /** An answer with another `state` belongs to someone else's sign-in, and the wait goes on. */
  const awaitAnswer = (state: string): Promise<URLSearchParams> =>
    new Promise((resolve) => {
      const ours = (address: string): URLSearchParams | undefined => {
        const query = URL.parse(address, url)?.searchParams;
        return query?.get('state') === state ? query : undefined;
      };
      server.on('request', (request, response) => {
        const query = ours(request.url ?? '');
        response.writeHead(query ? 200 : 400, { 'content-type': 'text/plain', connection: 'close' });
        response.end(
          query
            ? 'You can close this page and go back to the terminal.\n'
            : 'This is not the sign-in that is waiting here.\n',
        );
        if (query) response.once('close', () => resolve(query));
      });
      pasted = readline.createInterface({ input: process.stdin }).on('line', (line) => {
        const query = ours(line.trim().replace(/^['"<]|['">]$/g, ''));
        if (query) resolve(query);
        else if (line.trim())
          remark("That address is not from this sign-in: its state differs. Paste the browser's whole address.");
      });
    });

  return {
    url,
    async awaitCode(state) {
      const query = await within(WAIT_MINUTES * MINUTE, awaitAnswer(state));
      const code = query?.get('code');
      if (code) return { code, issuer: query?.get('iss') ?? null };
      const reason = query ? 'Hyperagent did not grant the access.' : `No answer came in ${WAIT_MINUTES} minutes.`;
      const quote = safeQuote(`${query?.get('error') ?? ''} ${query?.get('error_description') ?? ''}`);
      throw new BridgeError('not_signed_in', reason, 'Run the login again.', { quote });
    },
    close() {
      pasted?.close();
      server.close().closeAllConnections();
    },
  };
}
