BEGIN TRANSACTION;
CREATE TABLE _sqlx_migrations (
    version BIGINT PRIMARY KEY,
    description TEXT NOT NULL,
    installed_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
    success BOOLEAN NOT NULL,
    checksum BLOB NOT NULL,
    execution_time BIGINT NOT NULL
);
INSERT INTO "_sqlx_migrations" VALUES(1,'start','2026-12-26 21:07:39',1,X'1B96DC88DC985F8143F75B49F4C387942B9D176C0B5C322178283A1A6293B4239B9F46BA299DE092120E3F5F1F738EA4',2069428);
CREATE TABLE deliveries (
    id TEXT PRIMARY KEY,
    received_at BIGINT NOT NULL
);
INSERT INTO "deliveries" VALUES('b11975581c52949f956ba2a54b03c90a',1798319259346);
INSERT INTO "deliveries" VALUES('85641c113c760218ae58f84288fa5658',1798319259433);
INSERT INTO "deliveries" VALUES('b17f4ef7be66f4bed6bfa9796b54e5ea',1798319259435);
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
INSERT INTO "jobs" VALUES('1 acme/app pull 1',1,'{"installation":1,"repository":"acme/app","task":{"kind":"pull","number":1,"head_hint":"93ad62ff98aa52c894ad9d146755c9da41cc74db"}}',1,1798319259433,0,0,'');
INSERT INTO "jobs" VALUES('1 acme/app merge_group 509628f0e98bb0bd4ac8c9eb8a76f12f51e510fb',1,'{"installation":1,"repository":"acme/app","task":{"kind":"merge_group","head_sha":"509628f0e98bb0bd4ac8c9eb8a76f12f51e510fb","head_ref":"refs/heads/gh-readonly-queue/main/pr-2-5f424319080ad797a76469b838600bcedb19e86e","base_sha":"5f424319080ad797a76469b838600bcedb19e86e"}}',1,1798319259435,0,0,'');
CREATE TABLE records (
    recorded_at BIGINT NOT NULL,
    id TEXT NOT NULL,
    line TEXT NOT NULL,
    PRIMARY KEY (recorded_at, id)
);
INSERT INTO "records" VALUES(1798319259384,'b8c62071283eced1','{"schema":1,"time":"2026-12-26T21:07:39.384778627Z","installation":1,"repository":"acme/app","event":"pull_request","pull_request":1,"head_sha":"93ad62ff98aa52c894ad9d146755c9da41cc74db","verdict":"fail","claude_code":"2.1.358","findings":[{"rule":"reviewer-forkable","severity":"error","subject":"change-review","path":".claude/settings.json","line":7,"side":"base","message":"`change-review` can now be handed to a fork. This change removes `Agent(fork)`, which refused forks.","waived":null,"suggestion":null,"fingerprint":"44e18d917c05354b"},{"rule":"posture-removed","severity":"error","subject":".","path":".claude/settings.json","line":7,"side":"base","message":"Forks are no longer held back. This change removes `Agent(fork)`, which refused forks.","waived":null,"suggestion":null,"fingerprint":"8fdf8df39d571c6a"}],"error":null}');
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
INSERT INTO "standings" VALUES('1 acme/app pull 1',1,'acme/app','93ad62ff98aa52c894ad9d146755c9da41cc74db','{"installation":1,"repository":"acme/app","task":{"kind":"pull","number":1,"head_hint":"93ad62ff98aa52c894ad9d146755c9da41cc74db"}}','fail','2 errors','### forkfence failed: 2 errors

|  | Before | After |
|---|---|---|
| Forks | closed | open |
| `change-review` | starts fresh | forkable |

---

`.claude/settings.json:7` (removed)

**`change-review` can now be handed to a fork**

This change removes `Agent(fork)`, which refused forks. A fork sees the conversation that produced the change, so its review is not independent.

- Forks are no longer held back

<sub>error: `reviewer-forkable`, `posture-removed`</sub>

<sub>Assuming Claude Code 2.1.358.</sub>
',1798319259384);
CREATE INDEX deliveries_by_age ON deliveries (received_at);
CREATE INDEX jobs_by_turn ON jobs (set_aside, installation, run_at);
CREATE INDEX standings_by_head ON standings (repository, head_sha);
COMMIT;
