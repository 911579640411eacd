-- These say which watch a record is of. A record with a null in either speaks for any.
ALTER TABLE record ADD COLUMN config TEXT;
ALTER TABLE record ADD COLUMN aim TEXT;

-- One row for each watch, so that finding the silent ones reads no record. An empty `config` or `aim` means none.
CREATE TABLE watch (
  config TEXT,
  probe TEXT,
  aim TEXT,
  definition TEXT,
  source TEXT NOT NULL,
  configured INTEGER NOT NULL,
  first_ms INTEGER NOT NULL,
  last_ms INTEGER NOT NULL,
  last_position INTEGER NOT NULL,
  PRIMARY KEY (config, probe, aim)
) WITHOUT ROWID;
