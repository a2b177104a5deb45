-- The secret is kept whole, because a signature cannot be checked against a digest.
CREATE TABLE webhooks (
    id TEXT PRIMARY KEY,
    bot TEXT NOT NULL,
    routine TEXT NOT NULL,
    secret TEXT NOT NULL,
    UNIQUE (bot, routine)
);

-- It outlasts the runs, so that a delivery which is repeated late still runs once.
CREATE TABLE webhook_deliveries (
    webhook TEXT NOT NULL REFERENCES webhooks (id) ON DELETE CASCADE,
    id TEXT NOT NULL,
    run TEXT NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (webhook, id)
);
CREATE INDEX webhook_deliveries_by_time ON webhook_deliveries (webhook, at);
