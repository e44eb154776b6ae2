import { SUMS_TABLE } from "../../storage/hourly-sums.ts";
import { WEBHOOKS_TABLE } from "../../storage/webhooks.ts";

export const GATE_MIGRATIONS = [
  `CREATE TABLE shards (shard TEXT PRIMARY KEY, record TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE watches (key TEXT PRIMARY KEY, used INTEGER NOT NULL, raised_by REAL, spec TEXT NOT NULL, state TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE hours (watch TEXT, hour INTEGER, trials INTEGER NOT NULL, hits INTEGER NOT NULL, evidence TEXT, PRIMARY KEY (watch, hour)) WITHOUT ROWID;
   CREATE TABLE hits (watch TEXT, unit TEXT, nonce TEXT, hour INTEGER NOT NULL, PRIMARY KEY (watch, unit, nonce)) WITHOUT ROWID;
   CREATE TABLE repeats (page INTEGER PRIMARY KEY, marks BLOB NOT NULL);
   CREATE TABLE doers (doer TEXT PRIMARY KEY, used INTEGER NOT NULL, labels INTEGER NOT NULL, verdicts TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE traffic (minute INTEGER PRIMARY KEY, verdicts TEXT NOT NULL);
   CREATE TABLE events (seq INTEGER PRIMARY KEY, event TEXT NOT NULL);
   CREATE TABLE samples (seq INTEGER PRIMARY KEY, id TEXT NOT NULL, summary TEXT NOT NULL, ids TEXT NOT NULL);
   ${WEBHOOKS_TABLE}`,
  "ALTER TABLE hours ADD COLUMN spare REAL NOT NULL DEFAULT 0",
  `CREATE TABLE labelled (shard TEXT, seq INTEGER, doer TEXT NOT NULL, task TEXT NOT NULL, PRIMARY KEY (shard, seq)) WITHOUT ROWID;
   CREATE INDEX labelled_by_task ON labelled (task, doer);
   CREATE INDEX hits_by_nonce ON hits (nonce);`,
  `ALTER TABLE hits ADD COLUMN key TEXT;
   ALTER TABLE hits ADD COLUMN action TEXT;
   CREATE TABLE raises (watch TEXT, unit TEXT, hour INTEGER NOT NULL, trials INTEGER NOT NULL, steps REAL NOT NULL, spare TEXT NOT NULL, PRIMARY KEY (watch, unit)) WITHOUT ROWID;
   CREATE TABLE sampled (shard TEXT, seq INTEGER, sample TEXT, watch TEXT NOT NULL, doer TEXT NOT NULL, task TEXT NOT NULL, call TEXT NOT NULL, at INTEGER NOT NULL, certified INTEGER,
     entry INTEGER NOT NULL DEFAULT 0, unsafe INTEGER, probe_unsafe INTEGER DEFAULT 0, labelled INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (shard, seq, sample)) WITHOUT ROWID;
   CREATE INDEX sampled_by_watch ON sampled (watch);`,
  "CREATE TABLE marks (marks TEXT NOT NULL)",
  // In existing samples `exempt` is null, because they recorded nothing about the calls that were stopped.
  `ALTER TABLE hours ADD COLUMN tasks INTEGER NOT NULL DEFAULT 0;
   UPDATE hours SET tasks = trials;
   CREATE TABLE task_hits (watch TEXT, hour INTEGER, task TEXT, hits INTEGER NOT NULL, PRIMARY KEY (watch, hour, task)) WITHOUT ROWID;
   CREATE INDEX task_hits_by_task ON task_hits (watch, task, hour);
   ALTER TABLE sampled ADD COLUMN exempt INTEGER;
   ALTER TABLE sampled ADD COLUMN would_harm INTEGER;
   ALTER TABLE sampled ADD COLUMN ordinal INTEGER;
   CREATE INDEX sampled_by_ordinal ON sampled (watch, ordinal) WHERE ordinal NOT NULL;`,
  `${SUMS_TABLE};
   CREATE TABLE calibrations (seq INTEGER PRIMARY KEY, artefact TEXT NOT NULL, stratum TEXT NOT NULL, at INTEGER NOT NULL, UNIQUE (artefact, stratum));`,
];
