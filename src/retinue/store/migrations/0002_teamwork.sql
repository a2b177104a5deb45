CREATE TABLE rooms (
    id TEXT PRIMARY KEY,
    data TEXT NOT NULL
);

-- One row for each model call. A NULL cost is an unknown price.
CREATE TABLE spending (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    bot TEXT NOT NULL,
    day TEXT NOT NULL,
    request TEXT,
    turn TEXT,
    watched INTEGER NOT NULL,
    tokens INTEGER NOT NULL,
    cost REAL
);
CREATE INDEX spending_by_day ON spending (day, bot, watched, tokens, cost);
CREATE INDEX spending_by_request ON spending (request);

-- A bot's own daily budget, in place of the one in the settings.
CREATE TABLE budgets (
    bot TEXT PRIMARY KEY,
    tokens INTEGER,
    usd REAL
);

-- The person let a request, or a bot for a day, spend as much again from this row of `spending` on.
CREATE TABLE grants (
    scope TEXT PRIMARY KEY,
    seq INTEGER NOT NULL
);

CREATE TABLE inbox (
    id TEXT PRIMARY KEY,
    key TEXT NOT NULL,
    kind TEXT NOT NULL,
    bot TEXT NOT NULL,
    chat TEXT NOT NULL,
    turn TEXT,
    text TEXT NOT NULL,
    data TEXT NOT NULL,
    open INTEGER NOT NULL,
    created REAL NOT NULL
);
CREATE UNIQUE INDEX inbox_open ON inbox (key) WHERE open;
