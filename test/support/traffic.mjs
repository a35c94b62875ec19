import diagnostics from 'node:diagnostics_channel';

/** Counts what a server in this process sees of its clients' POSTs. A count rises once the server has dealt with it. */
export function watchTraffic(port, onRead) {
  const counts = { read: 0, left: 0 };
  const listener = ({ request, response, socket }) => {
    if (socket.localPort !== port || request.method !== 'POST') return;
    const count = (name, then) => setImmediate(() => ++counts[name] && then?.());
    request.once('end', () => count('read', onRead));
    response.once('close', () => response.writableFinished || count('left'));
  };
  diagnostics.subscribe('http.server.request.start', listener);
  return { counts, stop: () => diagnostics.unsubscribe('http.server.request.start', listener) };
}
