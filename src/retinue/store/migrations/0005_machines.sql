-- What is known of each machine, and what Hermes' own list of peers has no place for.
CREATE TABLE machines (
    id TEXT PRIMARY KEY,
    data TEXT NOT NULL
);

-- A request on another machine that this one follows. `id` is the turn that stands for its root here.
CREATE TABLE visits (
    id TEXT PRIMARY KEY,
    data TEXT NOT NULL
);

-- Digests of the keys that other machines hold. The scope is message, manage or approve.
CREATE TABLE machine_keys (
    name TEXT NOT NULL,
    scope TEXT NOT NULL,
    digest TEXT NOT NULL UNIQUE,
    created REAL NOT NULL,
    PRIMARY KEY (name, scope)
)
