-- Version 1. Times are microseconds, since 1970 for a moment.

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- Of its logs, which are the files logs/DIGEST-0.itelog and so on.
    digest TEXT NOT NULL UNIQUE,
    logs INTEGER NOT NULL,
    project TEXT NOT NULL,
    system TEXT NOT NULL,
    origin TEXT NOT NULL,
    started INTEGER NOT NULL,
    duration INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    passed INTEGER NOT NULL,
    failed INTEGER NOT NULL,
    errors INTEGER NOT NULL,
    inconclusive INTEGER NOT NULL,
    skipped INTEGER NOT NULL,
    status TEXT NOT NULL DEFAULT 'new'
) STRICT;
CREATE INDEX runs_by_time ON runs (started);

CREATE TABLE tests (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL,
    file TEXT NOT NULL,
    name TEXT NOT NULL,
    UNIQUE (project, file, name)
) STRICT;

CREATE TABLE results (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    test INTEGER NOT NULL REFERENCES tests,
    verdict TEXT NOT NULL,
    duration INTEGER NOT NULL,
    headline TEXT NOT NULL,
    -- A hash of the test's file and of the system. Null if the run was stepped or the test skipped.
    conditions INTEGER,
    PRIMARY KEY (run, position)
) STRICT, WITHOUT ROWID;
CREATE INDEX results_by_test ON results (test);

CREATE TABLE comments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    -- Null if it is about the whole run.
    position INTEGER,
    author TEXT NOT NULL,
    time INTEGER NOT NULL,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX comments_by_run ON comments (run);

CREATE TABLE users (
    name TEXT PRIMARY KEY COLLATE NOCASE,
    role TEXT NOT NULL,
    -- Argon2id, as a PHC string.
    password TEXT NOT NULL,
    -- SHA-256 of the upload token.
    token TEXT UNIQUE
) STRICT;

-- The names of the project's own logs that were read, so that a deleted run stays deleted.
CREATE TABLE imported (name TEXT PRIMARY KEY) STRICT, WITHOUT ROWID;

PRAGMA user_version = 1;
