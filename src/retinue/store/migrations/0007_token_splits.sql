-- What a call's tokens were. Earlier calls have only their sum.
ALTER TABLE spending ADD COLUMN fresh INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spending ADD COLUMN cached INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spending ADD COLUMN output INTEGER NOT NULL DEFAULT 0;
ALTER TABLE spending ADD COLUMN estimated INTEGER NOT NULL DEFAULT 0;
-- The model, if Hermes knew no price for the call. Its cost then follows the table below.
ALTER TABLE spending ADD COLUMN unpriced_model TEXT;
DROP INDEX spending_by_day;
CREATE INDEX spending_by_day ON spending (day, bot, watched, tokens, cost, calls, fresh, cached, output, estimated);
CREATE INDEX spending_unpriced ON spending (unpriced_model) WHERE cost IS NULL;

-- The owner's prices, in dollars for a million tokens.
CREATE TABLE prices (
    model TEXT PRIMARY KEY,
    input REAL NOT NULL,
    cached REAL NOT NULL,
    output REAL NOT NULL
);
