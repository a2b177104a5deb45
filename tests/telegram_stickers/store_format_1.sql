BEGIN TRANSACTION;
CREATE TABLE bans (uid TEXT PRIMARY KEY);
INSERT INTO "bans" VALUES('HotCherry-3');
CREATE TABLE chats (
        id TEXT PRIMARY KEY,
        muted INTEGER NOT NULL DEFAULT 0,
        on_request INTEGER NOT NULL DEFAULT 0,
        gap INTEGER,
        sent_at REAL NOT NULL DEFAULT 0,
        messages_since INTEGER NOT NULL DEFAULT 0,
        wait_until REAL NOT NULL DEFAULT 0,
        recent TEXT NOT NULL DEFAULT '[]'
    );
INSERT INTO "chats" VALUES('11',0,0,NULL,1.79890959891143965721e+09,1,0.0,'["HotCherry-1"]');
INSERT INTO "chats" VALUES('-1000000000033',1,0,NULL,0.0,0,0.0,'[]');
CREATE TABLE descriptions (
        uid TEXT PRIMARY KEY,
        text TEXT NOT NULL DEFAULT '',
        source TEXT NOT NULL DEFAULT '',
        prompt INTEGER NOT NULL DEFAULT 0,
        failures INTEGER NOT NULL DEFAULT 0,
        tried_at REAL NOT NULL DEFAULT 0
    );
INSERT INTO "descriptions" VALUES('HotCherry-2','juggling','owner',0,0,0.0);
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "facts" VALUES('pace.direct','12');
INSERT INTO "facts" VALUES('revision','4');
CREATE TABLE learned (pack TEXT PRIMARY KEY COLLATE NOCASE, at REAL NOT NULL);
INSERT INTO "learned" VALUES('HotCherry',1.79890959870123720164e+09);
CREATE TABLE packs (
        name TEXT PRIMARY KEY COLLATE NOCASE,
        title TEXT NOT NULL DEFAULT '',
        bot_id TEXT NOT NULL DEFAULT '',
        synced_at REAL NOT NULL DEFAULT 0,
        retry_at REAL NOT NULL DEFAULT 0,
        error TEXT NOT NULL DEFAULT ''
    );
INSERT INTO "packs" VALUES('HotCherry','Hot Cherry','1001',1.79890959887970542903e+09,0.0,'');
CREATE TABLE stickers (
        key INTEGER PRIMARY KEY,
        pack TEXT NOT NULL COLLATE NOCASE,
        number INTEGER NOT NULL,
        uid TEXT NOT NULL,
        emoji TEXT NOT NULL,
        file_id TEXT NOT NULL,
        preview TEXT NOT NULL,
        present INTEGER NOT NULL DEFAULT 1,
        UNIQUE (pack, number),
        UNIQUE (pack, uid)
    );
INSERT INTO "stickers" VALUES(1,'HotCherry',1,'HotCherry-1','😂','1001.webp/HotCherry-1','1001.webp/HotCherry-1',1);
INSERT INTO "stickers" VALUES(2,'HotCherry',2,'HotCherry-2','😍','1001.webp/HotCherry-2','1001.webp/HotCherry-2',1);
INSERT INTO "stickers" VALUES(3,'HotCherry',3,'HotCherry-3','😭','1001.webp/HotCherry-3','1001.webp/HotCherry-3',1);
COMMIT;
PRAGMA user_version = 1;
