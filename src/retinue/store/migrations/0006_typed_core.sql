-- Turns: `data` and `given` become a declared origin, payload and progress.

ALTER TABLE turns ADD COLUMN origin TEXT NOT NULL DEFAULT '';
-- The turns of one chat and lane run one at a time. With no lane, a turn is never dispatched.
ALTER TABLE turns ADD COLUMN lane TEXT;
-- Another process has changed the turn, and the server has yet to tell its listeners.
ALTER TABLE turns ADD COLUMN unannounced INTEGER NOT NULL DEFAULT 0;
-- Its words were deleted with a bot or a room.
ALTER TABLE turns ADD COLUMN erased INTEGER NOT NULL DEFAULT 0;

-- A routine's run is now its turn. Until now the turn was a copy, which could be missing or behind.
DROP TRIGGER routine_runs_remove;
INSERT OR IGNORE INTO requests (id, created)
SELECT id, coalesce(started, due) FROM routine_runs WHERE state != 'missed';
INSERT OR IGNORE INTO turns (id, bot, chat, kind, author, text, request, hops, state, data, given, created)
SELECT id, bot, bot, 'routine', 'retinue', 'Routine: ' || name, id, 0, state, '{}', '{}', coalesce(started, due)
FROM routine_runs WHERE state != 'missed' ORDER BY seq;
UPDATE turns SET
    state = run.state, reason = run.reason, detail = run.detail, reply = run.result,
    started = run.started, finished = run.finished,
    data = json_object('routine', run.routine, 'name', run.name),
    unannounced = run.news AND json_extract(run.data, '$.reviewed') IS NULL
FROM routine_runs run WHERE run.id = turns.id;

-- Patching an empty object drops the keys whose value is null.
UPDATE turns SET
    origin = json_object(
        'source', CASE
            WHEN instr(substr(author, 2), '@') AND (parent IS NULL OR kind = 'remote') THEN 'machine'
            WHEN author = 'user' THEN 'owner'
            WHEN author = 'hermes' THEN 'hermes'
            WHEN kind = 'room' THEN 'room'
            WHEN kind IN ('routine', 'routine_approval') THEN 'routine'
            WHEN author = 'retinue' THEN 'retinue'
            ELSE 'bot' END,
        'trust', CASE
            WHEN json_extract(data, '$.supervised') OR kind = 'remote' THEN 'none'
            WHEN author = 'user' AND parent IS NULL THEN 'owner'
            ELSE 'team' END,
        'peer', json_extract(data, '$.guest')
    ),
    lane = CASE kind
        WHEN 'routine' THEN json_extract(data, '$.routine') WHEN 'remote' THEN NULL WHEN 'outgoing' THEN NULL
        ELSE '' END,
    given = json_patch('{}', json_object(
        'attachments', json(nullif(json_extract(data, '$.attachments'), '[]')),
        'mentions', json(nullif(json_extract(data, '$.mentions'), '[]')),
        'askers', json(json_extract(data, '$.askers')),
        'answered', json_extract(data, '$.answered'),
        'reason', json_extract(data, '$.reason'),
        'chat', json_extract(data, '$.chat'),
        'room', json_extract(data, '$.room'),
        'read_up_to', json_extract(data, '$.upto'),
        'routine', json_extract(data, '$.routine'),
        'name', json_extract(data, '$.name'),
        'task', json_extract(data, '$.task'),
        'command', json_extract(given, '$.approved'),
        'earlier', json(json_extract(data, '$.earlier'))
    )),
    data = json_patch('{}', json_object(
        'position', json_extract(data, '$.position'),
        'retry', json_extract(data, '$.retry'),
        'retry_of', json_extract(data, '$.retry_of'),
        'retried_for', json_extract(data, '$.retried'),
        'worker_replaced', json_extract(data, '$.rewoken'),
        'unreachable', json_extract(data, '$.away'),
        'needs_more_turns', json_extract(data, '$.short'),
        'approved_command', json_extract(data, '$.approved'),
        'late_answers', json_extract(data, '$.late_answers')
    ));
ALTER TABLE turns RENAME COLUMN given TO payload;
ALTER TABLE turns RENAME COLUMN data TO progress;

DROP INDEX turns_by_state;
CREATE INDEX turns_by_state ON turns (state, chat, lane, seq);
CREATE INDEX turns_unannounced ON turns (unannounced) WHERE unannounced;
CREATE INDEX turns_with_files ON turns (seq) WHERE instr(payload, '"attachments"');

ALTER TABLE loans RENAME TO reservations;
ALTER TABLE reservations RENAME COLUMN lent TO reserved;

-- The calls of a request that is no longer on record are merged, into one row for each bot and day.
ALTER TABLE spending ADD COLUMN calls INTEGER NOT NULL DEFAULT 1;
DROP INDEX spending_by_day;
CREATE INDEX spending_by_day ON spending (day, bot, watched, tokens, cost, calls);

-- Routines.

CREATE TABLE run_details (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    -- Also the id of its turn. A record of missed times has no turn.
    id TEXT NOT NULL UNIQUE,
    bot TEXT NOT NULL,
    routine TEXT NOT NULL,
    name TEXT NOT NULL,
    cause TEXT NOT NULL,
    due REAL NOT NULL,
    created REAL NOT NULL,
    missed INTEGER NOT NULL,
    missed_reason TEXT,
    delivery TEXT NOT NULL,
    delivery_detail TEXT NOT NULL,
    job TEXT NOT NULL,
    denied TEXT NOT NULL,
    begun INTEGER NOT NULL,
    unannounced INTEGER NOT NULL
);
INSERT INTO run_details
SELECT
    seq, id, bot, routine, name, cause, due, coalesce(finished, due), missed, iif(state = 'missed', reason, NULL),
    delivery, delivery_detail, coalesce(json_extract(data, '$.job'), '{}'),
    coalesce(json_extract(data, '$.denied'), '[]'), coalesce(json_extract(data, '$.begun'), 0),
    state = 'missed' AND news
FROM routine_runs;
DROP TABLE routine_runs;
ALTER TABLE run_details RENAME TO routine_runs;
CREATE INDEX routine_runs_by_routine ON routine_runs (bot, routine, seq);
CREATE INDEX routine_runs_unannounced ON routine_runs (unannounced) WHERE unannounced;
CREATE INDEX routine_runs_to_deliver ON routine_runs (delivery) WHERE delivery = 'pending';

-- Chats.

-- What a running turn has said, in the pieces in which it was saved.
ALTER TABLE drafts RENAME TO whole_drafts;
CREATE TABLE drafts (
    turn TEXT NOT NULL,
    part INTEGER NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX drafts_by_turn ON drafts (turn);
INSERT INTO drafts
SELECT turn, said.key, said.value FROM whole_drafts, json_each(whole_drafts.value) said
WHERE turn IN (SELECT id FROM turns WHERE state IN ('running', 'waiting'));
DROP TABLE whole_drafts;

CREATE TABLE renamable_seen_rows (
    chat TEXT NOT NULL REFERENCES chats ON DELETE CASCADE ON UPDATE CASCADE,
    id INTEGER NOT NULL,
    digest BLOB NOT NULL,
    at REAL NOT NULL,
    copy INTEGER NOT NULL,
    PRIMARY KEY (chat, id)
) WITHOUT ROWID;
INSERT INTO renamable_seen_rows SELECT * FROM seen_rows;
DROP TABLE seen_rows;
ALTER TABLE renamable_seen_rows RENAME TO seen_rows;
CREATE INDEX seen_rows_by_digest ON seen_rows (chat, digest, at);

-- Turns that ended before Hermes had stored them, with the start of each prompt to know it by.
CREATE TABLE unstored_turns (
    turn TEXT PRIMARY KEY REFERENCES turns (id) ON DELETE CASCADE,
    chat TEXT NOT NULL REFERENCES chats ON DELETE CASCADE ON UPDATE CASCADE,
    opening TEXT NOT NULL
);

CREATE INDEX entries_with_files ON entries (id) WHERE instr(data, '"attachments": [{');
CREATE INDEX entries_without_result ON entries (chat, id) WHERE role = 'tool' AND text = '';

-- Deleted chats whose Hermes sessions have yet to be deleted.
CREATE TABLE discarded_chats (
    id TEXT PRIMARY KEY,
    bot TEXT NOT NULL,
    title TEXT NOT NULL
);

-- Rooms. Those that were disbanded left their words in turns, in the inbox and in their members' sessions.

UPDATE rooms SET data = json_set(
    json_remove(data, '$.floor', '$.seen'),
    '$.read_up_to', json(json_extract(data, '$.seen')),
    '$.order', json_set(
        json_remove(json_extract(data, '$.floor'), '$.party'),
        '$.participants', json(json_extract(data, '$.floor.party'))
    )
);
INSERT OR IGNORE INTO discarded_chats
SELECT chat, bot, 'Retinue ' || json_extract(payload, '$.room') FROM turns
WHERE kind = 'room' AND json_extract(payload, '$.room') NOT IN (SELECT id FROM rooms);
UPDATE turns SET
    text = '', reply = '', detail = '', erased = 1, progress = '{}',
    payload = json_patch('{}', json_object('room', json_extract(payload, '$.room')))
WHERE kind IN ('room', 'post') AND finished IS NOT NULL
    AND coalesce(json_extract(payload, '$.room'), chat) NOT IN (SELECT id FROM rooms);
DELETE FROM asks WHERE turn IN (SELECT id FROM turns WHERE erased);
DELETE FROM inbox WHERE NOT open;

-- Bots. `id` stays through a rename. Once `marked`, it is in the profile too, which tells a rename from a
-- deletion. A name here that has no profile is erased at the next start.

CREATE TABLE bots (
    name TEXT PRIMARY KEY,
    id TEXT NOT NULL,
    marked INTEGER NOT NULL
);
INSERT INTO bots
SELECT bot, lower(hex(randomblob(8))), 0
FROM (SELECT bot FROM chats UNION SELECT bot FROM turns UNION SELECT bot FROM spending)
WHERE bot != '' AND NOT instr(bot, '@');

-- Names under which something of a deleted bot may remain, such as its usage.
CREATE TABLE deleted_bots (
    name TEXT PRIMARY KEY
);

ALTER TABLE looks RENAME TO appearances;

-- Machines.

ALTER TABLE visits RENAME TO remote_deliveries;
UPDATE remote_deliveries SET data = json_set(
    json_remove(data, '$.letter'), '$.message', json(json_extract(data, '$.letter'))
);

-- The log has turns in their old form, and the words of what was deleted. Its clients start over.
DELETE FROM events;
INSERT INTO events (type, data) SELECT 'reset', '{}' FROM sqlite_sequence WHERE name = 'events'
