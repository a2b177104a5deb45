-- How the person has arranged a bot or a room in the roster. `picture` names the uploaded `png`, if any.
CREATE TABLE looks (
    id TEXT PRIMARY KEY,
    pinned INTEGER NOT NULL DEFAULT 0,
    hidden INTEGER NOT NULL DEFAULT 0,
    section TEXT NOT NULL DEFAULT '',
    picture TEXT NOT NULL DEFAULT '',
    png BLOB
);

-- Trigrams find parts of words, and words in scripts that use no spaces.
CREATE VIRTUAL TABLE entry_search USING fts5 (text, content = entries, content_rowid = id, tokenize = trigram);
INSERT INTO entry_search (rowid, text) SELECT id, text FROM entries WHERE role IN ('user', 'assistant');

CREATE TRIGGER entry_search_add AFTER INSERT ON entries WHEN new.role IN ('user', 'assistant') BEGIN
    INSERT INTO entry_search (rowid, text) VALUES (new.id, new.text);
END;

CREATE TRIGGER entry_search_remove AFTER DELETE ON entries WHEN old.role IN ('user', 'assistant') BEGIN
    INSERT INTO entry_search (entry_search, rowid, text) VALUES ('delete', old.id, old.text);
END;

CREATE TRIGGER entry_search_change AFTER UPDATE OF text ON entries WHEN old.role IN ('user', 'assistant') BEGIN
    INSERT INTO entry_search (entry_search, rowid, text) VALUES ('delete', old.id, old.text);
    INSERT INTO entry_search (rowid, text) VALUES (new.id, new.text);
END
