// A meter is a budget, or the attempts of one kind of task. An account is one `per` value of it.
export const CONTROLS_TABLES = `
  CREATE TABLE meters (meter INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, window_ms REAL NOT NULL);
  CREATE TABLE accounts (id TEXT PRIMARY KEY, meter INTEGER NOT NULL, last INTEGER NOT NULL, label TEXT, slices TEXT NOT NULL) WITHOUT ROWID;
  CREATE INDEX accounts_by_age ON accounts (meter, last);
  CREATE TABLE limits (budget TEXT PRIMARY KEY, change TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE takes (nonce TEXT PRIMARY KEY, ticket INTEGER NOT NULL, gate TEXT NOT NULL, shard TEXT NOT NULL, parts TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE denials (id TEXT PRIMARY KEY, expires INTEGER NOT NULL, note TEXT) WITHOUT ROWID;
  CREATE INDEX denials_by_expiry ON denials (expires);`;
