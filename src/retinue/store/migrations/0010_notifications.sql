-- What has yet to be told, once for each target: a device's id, or 'channel'. It holds no words of a bot.
CREATE TABLE notifications (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    target TEXT NOT NULL,
    bot TEXT NOT NULL,
    chat TEXT NOT NULL,
    item TEXT,
    title TEXT NOT NULL,
    created REAL NOT NULL
);

-- An empty routine stands for the whole bot.
CREATE TABLE mutes (
    bot TEXT NOT NULL,
    routine TEXT NOT NULL,
    PRIMARY KEY (bot, routine)
);

CREATE TABLE push_subscriptions (
    device TEXT PRIMARY KEY REFERENCES devices (id) ON DELETE CASCADE,
    endpoint TEXT NOT NULL UNIQUE,
    p256dh TEXT NOT NULL,
    auth TEXT NOT NULL
);

CREATE TABLE push_key (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    pem TEXT NOT NULL
);
