-- The same statements serve SQLite and PostgreSQL. Times are milliseconds since 1970.

CREATE TABLE deliveries (
    id TEXT PRIMARY KEY,
    received_at BIGINT NOT NULL
);
CREATE INDEX deliveries_by_age ON deliveries (received_at);

-- One row for each thing that needs work, however many events asked for it.
CREATE TABLE jobs (
    name TEXT PRIMARY KEY,
    installation BIGINT NOT NULL,
    payload TEXT NOT NULL,
    -- Raised by each event, so that a worker can tell that it must go again.
    generation BIGINT NOT NULL,
    run_at BIGINT NOT NULL,
    attempts BIGINT NOT NULL,
    set_aside BIGINT NOT NULL,
    last_error TEXT NOT NULL
);
CREATE INDEX jobs_by_turn ON jobs (set_aside, installation, run_at);

-- The newest verdict of each pull request, merge group and push. Check runs are written from these.
CREATE TABLE standings (
    name TEXT PRIMARY KEY,
    installation BIGINT NOT NULL,
    repository TEXT NOT NULL,
    head_sha TEXT NOT NULL,
    payload TEXT NOT NULL,
    verdict TEXT NOT NULL,
    title TEXT NOT NULL,
    summary TEXT NOT NULL,
    checked_at BIGINT NOT NULL
);
CREATE INDEX standings_by_head ON standings (repository, head_sha);

-- Every verdict, as a line of JSON.
CREATE TABLE records (
    recorded_at BIGINT NOT NULL,
    id TEXT NOT NULL,
    line TEXT NOT NULL,
    PRIMARY KEY (recorded_at, id)
);
