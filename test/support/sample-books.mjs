import { DatabaseSync } from '@photostructure/sqlite';
import fc from 'fast-check';

const DAY_MS = 86_400_000;
const WHY_NEW = [
  ...Array(6).fill('first_message'),
  'thread_expired',
  'thread_expired',
  'history_changed',
  'effort_changed',
];

/** Adds scripted turns to the books, spread over the days up to now. The database has to exist. */
export function fillBooks(rig, count, days = 30) {
  const database = new DatabaseSync(`${rig.stateDir}/state.db`, { timeout: 5000 });
  const open = database.prepare(
    `INSERT INTO turns (started_at, day, worker, model, effort, client, kind, route, why_new, outcome, input_tokens, launch_id)
     VALUES (?, ?, '', ?, ?, ?, 'completion', 'session', ?, 'running', ?, ?)`,
  );
  const close = database.prepare(
    `UPDATE turns SET outcome = 'completed', ended_at = started_at + ?, output_tokens = ?, estimated = 0,
     saved_tokens = ?, joins = ?, cache_read_tokens = iif(why_new IS NULL, input_tokens * 9 / 10, 0), cost_usd = ? WHERE id = ?`,
  );
  const launch = database.prepare('REPLACE INTO launches VALUES (?, ?, ?)');
  const dice = fc.sample(fc.noBias(fc.nat(999)), { seed: 7, numRuns: 1009 });
  database.exec('BEGIN');
  for (let at = 0, now = Date.now(); at < count; at++) {
    const [die, share] = [dice[at % dice.length], at / count];
    // The sine makes some days busier than others.
    const time = Math.floor(now - days * DAY_MS * (1 - share - Math.sin(share * 14 * Math.PI) / 60));
    const model = die % 3 ? 'fable-5' : 'gpt-5.6-sol';
    const client = ['opencode', 'codex', 'claude-code'][Math.floor(at / 4) % 3];
    if (at % 50 === 0) launch.run(String(at / 50), `/home/me/project-${die % 7}`, time);
    const row = [
      model,
      die % 5 ? 'max' : 'low',
      client,
      at % 8 ? null : WHY_NEW[die % WHY_NEW.length],
      4000 + 60 * die,
      String(Math.floor(at / 50)),
    ];
    const { lastInsertRowid } = open.run(time, new Date(time).toLocaleDateString('sv-SE'), ...row);
    close.run(4000 + 70 * die, 200 + die, at % 8 ? 50 * die : 0, Number(die < 20), 0.03 + die / 2500, lastInsertRowid);
  }
  database.exec('COMMIT');
  database.close();
}
