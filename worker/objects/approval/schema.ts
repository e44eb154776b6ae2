import { SUMS_TABLE } from "../../storage/hourly-sums.ts";
import { WEBHOOKS_TABLE } from "../../storage/webhooks.ts";

// A pending approval's `due` is when it expires. After that, `due` is when it will be deleted. A meter is a budget, or
// the attempts of one kind of task. An account is one `per` value of a meter.
export const APPROVAL_MIGRATIONS = [
  `CREATE TABLE approvals (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, key TEXT NOT NULL, call TEXT NOT NULL,
     waiting INTEGER NOT NULL, due INTEGER NOT NULL, record TEXT NOT NULL);
   CREATE INDEX approvals_by_call ON approvals (call);
   CREATE INDEX approvals_waiting ON approvals (key) WHERE waiting;
   CREATE INDEX approvals_due ON approvals (due);
   ${WEBHOOKS_TABLE}`,
  `CREATE TABLE meters (meter INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, window_ms REAL NOT NULL);
   CREATE TABLE accounts (id TEXT PRIMARY KEY, meter INTEGER NOT NULL, last INTEGER NOT NULL, label TEXT, slices TEXT NOT NULL) WITHOUT ROWID;
   CREATE INDEX accounts_by_age ON accounts (meter, last);
   CREATE TABLE limits (budget TEXT PRIMARY KEY, change TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE takes (nonce TEXT PRIMARY KEY, ticket INTEGER NOT NULL, gate TEXT NOT NULL, shard TEXT NOT NULL, parts TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE denials (id TEXT PRIMARY KEY, expires INTEGER NOT NULL, note TEXT) WITHOUT ROWID;
   CREATE INDEX denials_by_expiry ON denials (expires);`,
  `ALTER TABLE approvals ADD COLUMN question TEXT;
   CREATE INDEX approvals_by_question ON approvals (key, question) WHERE question IS NOT NULL;`,
  `CREATE TABLE repeats (id TEXT NOT NULL REFERENCES approvals (id) ON DELETE CASCADE, call TEXT NOT NULL,
     names TEXT NOT NULL);
   CREATE INDEX repeats_by_id ON repeats (id);
   CREATE INDEX repeats_by_call ON repeats (call);`,
  // Some records stored their group only as the last element of `call`.
  `UPDATE approvals SET record = json_set(record, '$.group', record ->> '$.call' ->> '$[4]')
     WHERE record ->> '$.group' IS NULL AND record ->> '$.call' ->> '$[4]' IS NOT NULL;
   DROP INDEX approvals_by_question;
   CREATE INDEX approvals_by_group ON approvals (key, record ->> '$.group', record ->> '$.actionDigest');
   ALTER TABLE denials RENAME TO earlier_denials;
   CREATE TABLE denials (id TEXT, situation TEXT, expires INTEGER NOT NULL, approval TEXT NOT NULL, PRIMARY KEY (id, situation)) WITHOUT ROWID;
   INSERT INTO denials SELECT id, '', expires, '' FROM earlier_denials;
   DROP TABLE earlier_denials;
   CREATE INDEX denials_by_expiry ON denials (expires);
   CREATE TABLE answers (decision TEXT PRIMARY KEY, approval TEXT NOT NULL, due INTEGER NOT NULL, answer TEXT NOT NULL) WITHOUT ROWID;
   CREATE INDEX answers_due ON answers (due);
   INSERT OR IGNORE INTO answers SELECT record ->> '$.decisionId', id, due, record ->> '$.answer' FROM approvals
     WHERE record ->> '$.answer' IS NOT NULL;`,
  `${SUMS_TABLE};
   CREATE TABLE summed (through INTEGER NOT NULL, since INTEGER NOT NULL);
   INSERT INTO summed SELECT coalesce(max(seq), 0), coalesce((SELECT record ->> '$.openedAt' + 1 FROM approvals ORDER BY seq DESC LIMIT 1), 0) FROM approvals;`,
  // Unsettled rows in `takes` stay counted.
  `DROP TABLE takes;
   ALTER TABLE accounts RENAME COLUMN slices TO buckets;
   CREATE TABLE slices (account TEXT, request TEXT, gate TEXT NOT NULL, shard TEXT NOT NULL, budget TEXT, bucket INTEGER NOT NULL,
     units TEXT NOT NULL, since INTEGER NOT NULL, due INTEGER NOT NULL, PRIMARY KEY (account, request)) WITHOUT ROWID;`,
];
