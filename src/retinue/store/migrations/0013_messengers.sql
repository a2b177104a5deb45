-- A request that came from a messenger. `address` is JSON, and says where its answers go.
CREATE TABLE messenger_requests (
    id TEXT PRIMARY KEY,
    address TEXT NOT NULL,
    is_owners INTEGER NOT NULL,
    context TEXT NOT NULL,
    briefing TEXT NOT NULL,
    is_typed INTEGER NOT NULL
);

-- What has yet to be sent to a messenger, and the prompts there that wait for an answer.
CREATE TABLE messenger_outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    address TEXT NOT NULL,
    chat TEXT NOT NULL,
    text TEXT NOT NULL,
    file TEXT NOT NULL,
    choices TEXT NOT NULL,
    turn TEXT,
    message TEXT,
    is_closed INTEGER NOT NULL,
    created REAL NOT NULL
);
