CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    type TEXT NOT NULL,
    data TEXT NOT NULL
);

CREATE TABLE settings (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE owner (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    salt BLOB NOT NULL,
    hash BLOB NOT NULL
);

CREATE TABLE devices (
    id TEXT PRIMARY KEY,
    cookie_hash TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    created REAL NOT NULL,
    seen REAL NOT NULL
);

CREATE TABLE chats (
    id TEXT PRIMARY KEY,
    bot TEXT NOT NULL,
    title TEXT,
    session TEXT,
    imported INTEGER NOT NULL DEFAULT 0,
    stamp TEXT NOT NULL DEFAULT '',
    unread INTEGER NOT NULL DEFAULT 0,
    last TEXT NOT NULL DEFAULT 'null'
);
CREATE INDEX chats_by_bot ON chats (bot);

CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    chat TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    turn TEXT,
    role TEXT NOT NULL,
    author TEXT NOT NULL,
    text TEXT NOT NULL,
    data TEXT NOT NULL,
    at REAL NOT NULL,
    -- The id of what it is a copy of: a row in Hermes' database, or an entry on another machine.
    source INTEGER
);
CREATE INDEX entries_by_chat ON entries (chat, id);
CREATE INDEX entries_by_turn ON entries (turn) WHERE turn IS NOT NULL;

-- Each Hermes row seen, to know it again when Hermes inserts a copy, and to notice when it is undone.
CREATE TABLE seen_rows (
    chat TEXT NOT NULL REFERENCES chats ON DELETE CASCADE,
    id INTEGER NOT NULL,
    digest BLOB NOT NULL,
    at REAL NOT NULL,
    copy INTEGER NOT NULL,
    PRIMARY KEY (chat, id)
) WITHOUT ROWID;
CREATE INDEX seen_rows_by_digest ON seen_rows (chat, digest, at);

CREATE TABLE turns (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    bot TEXT NOT NULL,
    chat TEXT NOT NULL,
    kind TEXT NOT NULL,
    author TEXT NOT NULL,
    text TEXT NOT NULL,
    parent TEXT,
    request TEXT NOT NULL,
    hops INTEGER NOT NULL,
    key TEXT UNIQUE,
    state TEXT NOT NULL,
    reason TEXT NOT NULL DEFAULT '',
    detail TEXT NOT NULL DEFAULT '',
    reply TEXT NOT NULL DEFAULT '',
    data TEXT NOT NULL,
    -- The part of `data` that came with the message, and that a retry starts from. The rest is about one run.
    given TEXT NOT NULL,
    created REAL NOT NULL,
    started REAL,
    finished REAL
);
CREATE INDEX turns_by_chat ON turns (chat, seq);
CREATE INDEX turns_by_request ON turns (request);
CREATE INDEX turns_by_parent ON turns (parent);
CREATE INDEX turns_by_state ON turns (state, chat, seq);

-- What a running turn had said a moment ago, as a list of texts.
CREATE TABLE drafts (
    turn TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

-- Everything that one message causes. Its id is that of its first turn.
CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    allowances INTEGER NOT NULL DEFAULT 1,
    stopped INTEGER NOT NULL DEFAULT 0,
    -- For a request from another machine: how many turns that machine has let it have.
    share INTEGER,
    created REAL NOT NULL
);

-- The turns of a request that were set aside for what one of its turns causes on another machine.
CREATE TABLE loans (
    turn TEXT PRIMARY KEY,
    request TEXT NOT NULL,
    lent INTEGER NOT NULL,
    used INTEGER NOT NULL
);
CREATE INDEX loans_by_request ON loans (request);

CREATE TABLE asks (
    id TEXT PRIMARY KEY,
    turn TEXT NOT NULL,
    chat TEXT NOT NULL,
    bot TEXT NOT NULL,
    kind TEXT NOT NULL,
    data TEXT NOT NULL,
    state TEXT NOT NULL,
    created REAL NOT NULL
);
CREATE INDEX asks_by_state ON asks (state, turn);

-- Workers that may have left processes behind, until they are known to have ended cleanly.
CREATE TABLE workers (
    mark TEXT PRIMARY KEY
);
