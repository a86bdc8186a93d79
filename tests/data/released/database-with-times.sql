BEGIN TRANSACTION;
CREATE TABLE _sqlx_migrations (
    version BIGINT PRIMARY KEY,
    description TEXT NOT NULL,
    installed_on TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP,
    success BOOLEAN NOT NULL,
    checksum BLOB NOT NULL,
    execution_time BIGINT NOT NULL
);
INSERT INTO "_sqlx_migrations" VALUES(1,'start','2026-12-29 20:58:38',1,X'1B96DC88DC985F8143F75B49F4C387942B9D176C0B5C322178283A1A6293B4239B9F46BA299DE092120E3F5F1F738EA4',7588243);
CREATE TABLE deliveries (
    id TEXT PRIMARY KEY,
    received_at BIGINT NOT NULL
);
INSERT INTO "deliveries" VALUES('073d4046dc21a5eaeb3c862ed6c50d05',1798577918843);
INSERT INTO "deliveries" VALUES('e0d53b3e5fca7ef0fe32076ea9439bc7',1798577919189);
INSERT INTO "deliveries" VALUES('68be3cbc748a884dc271d83eb5021cae',1798577919196);
INSERT INTO "deliveries" VALUES('0ef5d9d058fffc6bdc1054534537eab4',1798577919203);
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
INSERT INTO "jobs" VALUES('1 acme/app pull 1',1,'{"installation":1,"repository":"acme/app","task":{"kind":"pull","number":1,"head_hint":"93ad62ff98aa52c894ad9d146755c9da41cc74db","updated_at":"2023-11-14T22:13:21Z"}}',1,1798577919189,0,0,'');
INSERT INTO "jobs" VALUES('1 acme/app merge_group 509628f0e98bb0bd4ac8c9eb8a76f12f51e510fb',1,'{"installation":1,"repository":"acme/app","task":{"kind":"merge_group","head_sha":"509628f0e98bb0bd4ac8c9eb8a76f12f51e510fb","head_ref":"refs/heads/gh-readonly-queue/main/pr-2-5f424319080ad797a76469b838600bcedb19e86e","base_sha":"5f424319080ad797a76469b838600bcedb19e86e"}}',1,1798577919196,0,0,'');
INSERT INTO "jobs" VALUES('1 acme/app push 509628f0e98bb0bd4ac8c9eb8a76f12f51e510fb refs/heads/queue',1,'{"installation":1,"repository":"acme/app","task":{"kind":"push","ref":"refs/heads/queue","before":"5f424319080ad797a76469b838600bcedb19e86e","after":"509628f0e98bb0bd4ac8c9eb8a76f12f51e510fb","forced":false,"commits":[{"id":"509628f0e98bb0bd4ac8c9eb8a76f12f51e510fb"}],"head_commit":{"id":"509628f0e98bb0bd4ac8c9eb8a76f12f51e510fb"},"repository":{"full_name":"acme/app","default_branch":"main","archived":false}}}',1,1798577919204,0,0,'');
CREATE TABLE records (
    recorded_at BIGINT NOT NULL,
    id TEXT NOT NULL,
    line TEXT NOT NULL,
    PRIMARY KEY (recorded_at, id)
);
INSERT INTO "records" VALUES(1798577919043,'73c8a0661e26c829','{"schema":1,"time":"2026-12-29T20:58:39.043792221Z","installation":1,"repository":"acme/app","event":"pull_request","pull_request":1,"head_sha":"93ad62ff98aa52c894ad9d146755c9da41cc74db","verdict":"fail","claude_code":"2.1.358","findings":[{"rule":"reviewer-forkable","severity":"error","subject":"change-review","path":".claude/settings.json","line":7,"side":"base","message":"`change-review` can now be handed to a fork subagent. This change removes `Agent(fork)`, which refused forks.","waived":null,"suggestion":null,"fingerprint":"44e18d917c05354b"},{"rule":"posture-removed","severity":"error","subject":".","path":".claude/settings.json","line":7,"side":"base","message":"Forks are no longer held back. This change removes `Agent(fork)`, which refused forks.","waived":null,"suggestion":null,"fingerprint":"8fdf8df39d571c6a"}],"error":null}');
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
INSERT INTO "standings" VALUES('1 acme/app pull 1',1,'acme/app','93ad62ff98aa52c894ad9d146755c9da41cc74db','{"installation":1,"repository":"acme/app","task":{"kind":"pull","number":1,"head_hint":"93ad62ff98aa52c894ad9d146755c9da41cc74db","updated_at":"2023-11-14T22:13:21Z"}}','fail','2 errors','### forkfence failed: 2 errors

|  | Before | After |
|---|---|---|
| Forks | closed | open |
| `change-review` | starts fresh | can go to a fork |

---

`.claude/settings.json:7` (removed)

**`change-review` can now be handed to a fork subagent**

This change removes `Agent(fork)`, which refused forks. A fork subagent inherits the whole conversation that produced the change, so its review is not independent.

- Forks are no longer held back

<sub>error: [`reviewer-forkable`](https://github.com/forkfence/forkfence/blob/main/docs/rules.md#reviewer-forkable), [`posture-removed`](https://github.com/forkfence/forkfence/blob/main/docs/rules.md#posture-removed). If this is meant, [waive it](https://github.com/forkfence/forkfence/blob/main/docs/policy.md#waivers) in a pull request of its own.</sub>

**1 review: 1 can go to a fork**

```mermaid
flowchart LR
  r1["change#45;review<br>can go to a fork"]:::forkable
  classDef forkable fill:#fff1a8,stroke:#57606a,color:#1f2328
```

<sub>Assuming Claude Code 2.1.358.</sub>
',1798577919043);
CREATE INDEX deliveries_by_age ON deliveries (received_at);
CREATE INDEX jobs_by_turn ON jobs (set_aside, installation, run_at);
CREATE INDEX standings_by_head ON standings (repository, head_sha);
COMMIT;
