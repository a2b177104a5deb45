-- What an entry is found by, where that is not its text: see `searched` in search.py.
ALTER TABLE entries ADD COLUMN searched TEXT;

DROP TRIGGER entry_search_add;
DROP TRIGGER entry_search_remove;
DROP TRIGGER entry_search_change;

CREATE TRIGGER entry_search_add AFTER INSERT ON entries
WHEN new.role IN ('user', 'assistant') OR new.searched IS NOT NULL BEGIN
    INSERT INTO entry_search (rowid, text) VALUES (new.id, coalesce(new.searched, new.text));
END;

CREATE TRIGGER entry_search_remove AFTER DELETE ON entries
WHEN old.role IN ('user', 'assistant') OR old.searched IS NOT NULL BEGIN
    INSERT INTO entry_search (entry_search, rowid, text) VALUES ('delete', old.id, coalesce(old.searched, old.text));
END;

CREATE TRIGGER entry_search_change AFTER UPDATE OF text, searched ON entries
WHEN coalesce(old.searched, old.text) != coalesce(new.searched, new.text) OR old.searched IS NOT new.searched BEGIN
    INSERT INTO entry_search (entry_search, rowid, text) SELECT 'delete', old.id, coalesce(old.searched, old.text)
    WHERE old.role IN ('user', 'assistant') OR old.searched IS NOT NULL;
    INSERT INTO entry_search (rowid, text) SELECT new.id, coalesce(new.searched, new.text)
    WHERE new.role IN ('user', 'assistant') OR new.searched IS NOT NULL;
END;

UPDATE entries SET searched = searched(role, text, data) WHERE searched(role, text, data) IS NOT NULL
