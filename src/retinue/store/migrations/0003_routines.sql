-- Hermes' cron jobs are the routines. This is what Retinue last saw of each, to notice what was missed.
CREATE TABLE routines (
    bot TEXT NOT NULL,
    id TEXT NOT NULL,
    schedule TEXT NOT NULL,
    due REAL,
    claimed REAL,
    PRIMARY KEY (bot, id)
);

CREATE TABLE routine_runs (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    bot TEXT NOT NULL,
    routine TEXT NOT NULL,
    name TEXT NOT NULL,
    cause TEXT NOT NULL,
    state TEXT NOT NULL,
    reason TEXT NOT NULL DEFAULT '',
    detail TEXT NOT NULL DEFAULT '',
    result TEXT NOT NULL DEFAULT '',
    delivery TEXT NOT NULL DEFAULT 'none',
    delivery_detail TEXT NOT NULL DEFAULT '',
    missed INTEGER NOT NULL DEFAULT 0,
    -- The server has yet to tell clients and the inbox of the last change, which may be another process's.
    news INTEGER NOT NULL DEFAULT 1,
    data TEXT NOT NULL,
    due REAL NOT NULL,
    started REAL,
    finished REAL
);
CREATE INDEX routine_runs_by_routine ON routine_runs (bot, routine, seq);
CREATE INDEX routine_runs_by_state ON routine_runs (state);
CREATE INDEX routine_runs_with_news ON routine_runs (news) WHERE news;
CREATE INDEX routine_runs_to_deliver ON routine_runs (delivery) WHERE delivery = 'pending';

-- A run's turn has the run's id, and is kept as long as the run is.
CREATE TRIGGER routine_runs_remove AFTER DELETE ON routine_runs BEGIN
    DELETE FROM turns WHERE id = old.id;
    DELETE FROM requests WHERE id = old.id;
END
