-- Times are milliseconds since the epoch. `position` is the order of storing, which no clock change disturbs.
CREATE TABLE record (
  position INTEGER PRIMARY KEY,
  id TEXT NOT NULL UNIQUE,
  probe TEXT NOT NULL,
  reason TEXT NOT NULL,
  status TEXT NOT NULL,
  started_ms INTEGER NOT NULL,
  duration_ms INTEGER NOT NULL,
  first_token_ms INTEGER,
  exit_code INTEGER,
  imported INTEGER NOT NULL,
  cancelled INTEGER NOT NULL,
  json TEXT NOT NULL
);
CREATE INDEX record_by_probe ON record (probe, started_ms);
CREATE INDEX record_by_time ON record (started_ms);

-- Each request to a provider, for its breaker and its spending ceiling.
CREATE TABLE request (
  position INTEGER PRIMARY KEY,
  record_id TEXT NOT NULL,
  provider TEXT NOT NULL,
  breaker TEXT,
  reason TEXT NOT NULL,
  started_ms INTEGER NOT NULL,
  ended_ms INTEGER NOT NULL,
  probe_tokens INTEGER NOT NULL,
  retry_after_ms INTEGER
);
CREATE INDEX request_by_breaker ON request (breaker);
CREATE INDEX request_by_time ON request (ended_ms);

CREATE TABLE breaker_event (at_ms INTEGER NOT NULL, breaker TEXT NOT NULL, event TEXT NOT NULL, detail TEXT NOT NULL);

-- Small JSON values: breakers, outages, naps and the retention.
CREATE TABLE state (topic TEXT, name TEXT, json TEXT NOT NULL, PRIMARY KEY (topic, name)) WITHOUT ROWID;

CREATE VIEW runs AS SELECT
  id, probe, json_extract(json, '$.kind') AS kind, status, json_extract(json, '$.class') AS class, reason,
  datetime(started_ms / 1000, 'unixepoch') AS started_at, duration_ms, first_token_ms, exit_code,
  json_extract(json, '$.summary') AS summary, cancelled, json
FROM record;

CREATE VIEW attempts AS SELECT
  record.id AS run_id, probe, json_extract(value, '$.attempt') AS attempt, json_extract(value, '$.role') AS role,
  json_extract(value, '$.reason') AS reason, datetime(json_extract(value, '$.started_at')) AS started_at,
  json_extract(value, '$.duration_ms') AS duration_ms, json_extract(value, '$.provider') AS provider,
  json_extract(value, '$.model') AS model, json_extract(value, '$.provider_request_id') AS provider_request_id,
  json_extract(value, '$.tokens') AS tokens
FROM record, json_each(record.json, '$.attempts');
