-- `holder` tells which machine traded the owner's password for a key, so that its next trade replaces it.
ALTER TABLE machine_keys ADD COLUMN holder TEXT;
ALTER TABLE machine_keys ADD COLUMN used REAL;

-- One random value, from which this home derives the holder that it names to each machine.
CREATE TABLE identity (seed TEXT NOT NULL);
INSERT INTO identity VALUES (lower(hex(randomblob(16))));
