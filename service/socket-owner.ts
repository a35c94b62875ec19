import { execFile } from 'node:child_process';
import fs from 'node:fs/promises';
import { isIPv4, type Socket } from 'node:net';
import os from 'node:os';
import { isLoopback } from '../src/base/urls.js';

export interface End {
  address: string;
  port: number;
}

const ESTABLISHED = '01';
/** Counted from the local address. */
const UID_COLUMN = 6;
const verdicts = new WeakMap<Socket, Promise<boolean>>();

/** Whether the OS says that the other end of a connection belongs to our own user. It asks once for a connection. */
export function isOwnUser(socket: Socket): Promise<boolean> {
  const verdict = verdicts.get(socket) ?? ask(socket).catch(() => false);
  verdicts.set(socket, verdict);
  return verdict;
}

async function ask(socket: Socket): Promise<boolean> {
  const endOf = (address = '', port = 0): End => ({ address: address.replace(/^::ffff:/, ''), port });
  const client = endOf(socket.remoteAddress, socket.remotePort);
  const server = endOf(socket.localAddress, socket.localPort);
  const uid = process.getuid?.();
  if (uid === undefined || !isLoopback(client.address) || !isLoopback(server.address)) return false;
  return (process.platform === 'linux' ? ownedByProcNet : ownedByLsof)(client, server, uid);
}

/** A read can skip a row while other sockets open and close, so a missing row is looked for again. */
export async function ownedByProcNet(client: End, server: End, uid: number): Promise<boolean> {
  for (let attempt = 0; attempt < 3; attempt++) {
    for (const table of isIPv4(client.address) ? (['tcp', 'tcp6'] as const) : (['tcp6'] as const)) {
      const rows = await fs.readFile(`/proc/net/${table}`, 'latin1').catch(() => '');
      // Only an established row counts: a closed socket shows uid 0.
      const at = rows.indexOf(` ${inProcNet(client, table)} ${inProcNet(server, table)} ${ESTABLISHED} `);
      if (at !== -1) return Number(rows.slice(at + 1, at + 200).split(/\s+/)[UID_COLUMN]) === uid;
    }
  }
  return false;
}

/** The kernel prints an address as 32-bit words in the machine's byte order. */
function inProcNet({ address, port }: End, table: 'tcp' | 'tcp6'): string {
  const bytes = Buffer.alloc(16);
  bytes.set(isIPv4(address) ? [0xff, 0xff, ...address.split('.').map(Number)] : [0, 0, 0, 0, 0, 1], 10);
  if (os.endianness() === 'LE') bytes.swap32();
  return `${bytes.toString('hex', table === 'tcp' ? 12 : 0)}:${port.toString(16).padStart(4, '0')}`.toUpperCase();
}

/** lsof also lists our own end, reversed, and its exit status tells nothing. So only the exact line counts. */
export function ownedByLsof(client: End, server: End, uid: number): Promise<boolean> {
  const named = ({ address, port }: End): string => `${isIPv4(address) ? address : `[${address}]`}:${port}`;
  const program = process.platform === 'darwin' ? '/usr/sbin/lsof' : 'lsof';
  const args = ['-nP', '-a', '-u', String(uid), `-iTCP@${named(client)}`, '-Fn'];
  return new Promise((resolve) => {
    execFile(program, args, { timeout: 10_000 }, (_error, listing) => {
      resolve(listing.split('\n').includes(`n${named(client)}->${named(server)}`));
    });
  });
}
