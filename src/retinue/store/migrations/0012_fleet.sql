-- This machine's membership of a fleet, if it has one, as a single row.
CREATE TABLE fleet (
    id INTEGER PRIMARY KEY,
    data TEXT NOT NULL
);

-- A request here whose last report a member of the fleet has yet to be sent.
CREATE TABLE fleet_followers (
    member TEXT NOT NULL,
    request TEXT NOT NULL,
    PRIMARY KEY (member, request)
)
