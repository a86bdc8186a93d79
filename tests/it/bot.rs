//! The GitHub App.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::action::Scene;
use crate::support::bot::{Bot, Deployment, deliver, eventually, execute, http, signature};
use crate::support::files::*;
use crate::support::github::{Fault, GitHub, REPOSITORY};
use crate::support::repo::Repo;
use crate::support::{forkfence, optional_text, run, text};

struct Served {
    bot: Bot,
    deployment: Deployment,
    scene: Scene,
}

impl Served {
    fn new(base: Value, head: Value) -> Self {
        let scene = Scene::new(base, head);
        let deployment = Deployment::new(&scene.github);
        Self { bot: deployment.start(), deployment, scene }
    }

    fn failing() -> Self {
        Self::new(protected(), json!({SETTINGS: OPEN}))
    }

    fn announce(&self, number: u64, changes: Value) {
        self.bot.send("pull_request", &with(self.scene.github.pull_event(REPOSITORY, "pull_request", number), changes));
    }

    /// The conclusion of the one check run on a branch's tip, once the queue is empty.
    fn conclusion(&self, branch: &str) -> String {
        self.bot.settle();
        let runs = self.scene.github.check_runs(REPOSITORY, &self.scene.repo.tip(branch));
        assert!(
            runs.len() <= 1 && runs.iter().all(|run| run["name"] == "forkfence" && run["status"] == "completed"),
            "{runs:?}"
        );
        runs.first().map_or("none", |run| text(&run["conclusion"])).to_owned()
    }
}

#[test]
fn a_pull_request_gets_a_check_run_and_the_review_and_a_late_event_changes_nothing() {
    let served = Served::failing();
    served.scene.github.state().app.token_uses = Some(3);
    let late = served.scene.github.pull_event(REPOSITORY, "pull_request", 1);
    served.announce(1, json!({}));
    assert_eq!((served.conclusion("topic"), served.scene.pull().standing_comments().len()), ("failure".into(), 1));
    served.scene.push(json!({SETTINGS: CLOSED}));
    served.announce(1, json!({"action": "synchronize"}));
    served.bot.send("pull_request", &late);
    assert_eq!((served.conclusion("topic"), served.scene.pull().standing_comments().len()), ("success".into(), 0));
    assert!(served.scene.github.state().app.tokens_issued > 1 && !served.bot.log.lock().unwrap().contains("ghs_"));
}

#[test]
fn a_stale_reply_does_not_leave_the_new_commit_without_a_check_run() {
    let served = Served::failing();
    let stale = served.scene.github.pull_event(REPOSITORY, "pull_request", 1)["pull_request"].take();
    served.scene.push(json!({SETTINGS: CLOSED}));
    served.scene.github.state().stale_pulls = vec![stale; 2];
    served.announce(1, json!({"action": "synchronize"}));
    assert_eq!(served.conclusion("topic"), "success");
}

#[test]
fn a_late_event_with_a_stale_reply_leaves_the_head_its_check_run() {
    for is_checked_first in [false, true] {
        let served = Served::failing();
        let Scene { github, .. } = &served.scene;
        let late = github.pull_event(REPOSITORY, "pull_request", 1);
        served.scene.push(json!({SETTINGS: CLOSED}));
        if is_checked_first {
            served.announce(1, json!({"action": "synchronize"}));
            served.bot.settle();
        }
        github.state().stale_pulls = vec![late["pull_request"].clone(); 3];
        if !is_checked_first {
            served.announce(1, json!({"action": "synchronize"}));
        }
        served.bot.send("pull_request", &late);
        assert_eq!(served.conclusion("topic"), "success");
        assert!(github.check_runs(REPOSITORY, text(&late["pull_request"]["head"]["sha"])).is_empty());
    }
}

#[test]
fn a_private_policy_that_a_pull_request_names_is_not_shown() {
    for (secret, finding) in [
        ("ignore: [hush/**]\napprovers: ['@acme/hush']\nallow: [workers]\n", "allows more than before"),
        ("hush: 1\n", "would stop at this `extends`"),
        ("extends: acme/hush\n", "would stop at this `extends`"),
        ("reviewers: [builder]\nrules: {launch-unpinned: error}\n", "forkfence passed: no findings"),
    ] {
        let head = json!({POLICY: "extends: acme/secret\n", ".claude/agents/builder.md": WORKER});
        let served = Served::new(json!({SETTINGS: OPEN, POLICY: "version: 1\n"}), head);
        let (Scene { repo, github }, private) = (&served.scene, Repo::new(&json!({POLICY: secret})));
        github.host("acme/secret", &private);
        github.with("acme/secret", |hosted| hosted.is_private = true);
        served.announce(1, json!({}));
        served.bot.settle();
        let pull = served.scene.pull();
        let shown = json!([pull.reviews, pull.comments, github.check_runs(REPOSITORY, &repo.tip("topic"))]).to_string();
        assert!(shown.contains(finding) && !shown.contains("hush"), "{shown}");
    }
}

#[test]
fn a_push_or_a_new_base_rechecks_and_a_shared_commit_gets_the_worst_verdict() {
    let served = Served::new(json!({SETTINGS: OPEN}), json!({REVIEWER: reviewer("change-review")}));
    let Scene { repo, github } = &served.scene;
    let before = repo.commit("release", &json!({}));
    served.announce(1, json!({}));
    assert_eq!(served.conclusion("topic"), "failure");
    repo.commit("main", &json!({SETTINGS: CLOSED}));
    served.bot.send("push", &github.push_event(REPOSITORY, "main", &before, false));
    assert_eq!([served.conclusion("topic"), served.conclusion("main")], ["success", "success"]);

    let second = github.open(REPOSITORY, "topic");
    github.retarget(REPOSITORY, second, "release");
    served.announce(second, json!({"action": "edited", "changes": {"base": {"ref": {"from": "main"}}}}));
    served.announce(1, json!({}));
    assert_eq!(served.conclusion("topic"), "failure");
    github.change_pull(REPOSITORY, second, |pull| pull.is_closed = true);
    served.announce(second, json!({"action": "closed"}));
    assert_eq!(served.conclusion("topic"), "success");
}

#[test]
fn the_organisations_policy_approvals_the_queue_and_reruns_need_no_file_in_the_repository() {
    let served = Served::failing();
    let (Scene { repo, github }, central) =
        (&served.scene, Repo::new(&json!({"forkfence.yml": "approvers: ['@acme/platform']\n"})));
    github.host("acme/.github", &central);
    github.state().teams.insert("acme/platform".into(), vec!["lead".into()]);
    github.review(REPOSITORY, 1, "lead", "APPROVED", "");
    served.bot.send("pull_request_review", &github.pull_event(REPOSITORY, "pull_request_review", 1));
    served.bot.send(
        "merge_group",
        &github.merge_group_event(REPOSITORY, 1, &repo.tip("main"), &repo.merge("queue", "topic")),
    );
    assert_eq!([served.conclusion("topic"), served.conclusion("queue")], ["success", "success"]);
    github.review(REPOSITORY, 1, "lead", "CHANGES_REQUESTED", "");
    served.bot.send(
        "check_run",
        &github.event(
            REPOSITORY,
            "check_run",
            json!({"check_run": {"head_sha": repo.tip("queue"), "pull_requests": []}}),
        ),
    );
    assert_eq!(served.conclusion("queue"), "failure");

    let exported = run(&mut served.deployment.command(&["serve", "export"])).stdout;
    let lines: Vec<Value> = exported.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        lines
            .iter()
            .map(|line| (text(&line["verdict"]), optional_text(&line["findings"][0]["waived"]["by"])))
            .collect::<Vec<_>>(),
        [("pass", "@lead"), ("pass", "@lead"), ("fail", "")]
    );
}

#[test]
#[ignore = "waits for timeouts"]
fn what_cannot_be_checked_fails_with_the_cause_until_github_answers() {
    let served = Served::new(protected(), json!({".claude/agents/b.md": WORKER}));
    let Scene { repo, github } = &served.scene;
    github.fail(|_, operation, _| (operation == "git/get-tree").then_some(Fault::ServerError));
    served.announce(1, json!({}));
    eventually("the failed run", || {
        github
            .check_runs(REPOSITORY, &repo.tip("topic"))
            .iter()
            .any(|run| run["conclusion"] == "failure" && text(&run["output"]["summary"]).contains("status 503"))
    });
    github.state().faults = None;
    assert_eq!(served.conclusion("topic"), "success");
}

#[test]
#[ignore = "waits for timeouts"]
fn a_job_that_keeps_failing_is_set_aside_and_counted() {
    let served = Served::failing();
    served.scene.github.fail(|_, operation, _| (operation == "pulls/get").then_some(Fault::Status(410)));
    served.announce(1, json!({}));
    assert_eq!((served.conclusion("topic"), served.bot.metric("forkfence_jobs_set_aside")), ("failure".into(), 1));
}

#[test]
fn one_installations_rate_limit_or_slowness_holds_up_no_other() {
    for fault in [Fault::RateLimit(3600), Fault::Timeout] {
        let served = Served::failing();
        let Scene { repo, github } = &served.scene;
        github.host("busy/app", repo);
        github.with("busy/app", |hosted| hosted.installation = 2);
        github.fail(move |_, _, repository| repository.starts_with("busy/").then_some(fault));
        (0..30).for_each(|_| {
            served
                .bot
                .send("pull_request", &github.pull_event("busy/app", "pull_request", github.open("busy/app", "topic")))
        });
        served.announce(1, json!({}));
        eventually("the other's run", || !github.check_runs(REPOSITORY, &repo.tip("topic")).is_empty());
        assert!(served.bot.metric("forkfence_jobs_waiting") >= 26);
    }
}

#[test]
#[ignore = "waits for timeouts"]
fn bad_deliveries_get_their_statuses() {
    let served = Served::failing();
    let address = &served.bot.address;
    let post = |headers: &str, body: &[u8]| http(address, "POST /webhook", headers, body).map(|(status, _)| status);
    assert_eq!(signature(b"Hello, World!"), "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17");
    let wrong = format!("x-github-event: push\r\nx-hub-signature-256: {}\r\n", signature(b"other"));
    assert_eq!(
        [post("", b"{"), post(&wrong, b"{"), post(&format!("{wrong}content-length: 26214401\r\n"), b"")],
        [Some(401), Some(401), Some(413)]
    );
    assert_eq!(
        [
            deliver(address, "a", "push", b"{"),
            deliver(address, "a", "push", b"{}"),
            deliver(address, "a", "star", b"{}")
        ],
        [Some(400), Some(400), Some(200)]
    );
    let large =
        with(served.scene.github.pull_event(REPOSITORY, "pull_request", 1), json!({"padding": "x".repeat(20 << 20)}))
            .to_string();
    assert_eq!([(); 2].map(|()| deliver(address, "b", "pull_request", large.as_bytes())), [Some(202), Some(200)]);

    let mut silent = std::net::TcpStream::connect(address).unwrap();
    silent.write_all(b"POST /webhook HTTP/1.1\r\n").unwrap();
    assert_eq!(post(&format!("{wrong}content-length: 10\r\n"), b"{"), Some(408));
    _ = silent.read_to_end(&mut Vec::new());
    assert_eq!(http(address, "GET /healthz", "", b""), Some((200, "ok\n".into())));
}

#[test]
fn it_refuses_to_start_without_a_secret_or_a_key() {
    let deployment = Deployment::new(&GitHub::new());
    run(deployment.command(&["serve"]).env("FORKFENCE_WEBHOOK_SECRET", ""))
        .assert_could_not("FORKFENCE_WEBHOOK_SECRET is not set");
    run(deployment.command(&["serve"]).env("FORKFENCE_PRIVATE_KEY_FILE", "/dev/null"))
        .assert_could_not("not an RSA private key");
}

#[test]
#[ignore = "waits for timeouts"]
fn sigterm_finishes_the_job_under_way_and_a_restart_fetches_what_was_missed_and_prunes() {
    let Served { mut bot, deployment, scene } = Served::failing();
    scene.github.fail(|_, operation, _| (operation == "repos/compare-commits-with-basehead").then_some(Fault::Timeout));
    assert_eq!(
        deliver(
            &bot.address,
            "seen",
            "pull_request",
            scene.github.pull_event(REPOSITORY, "pull_request", 1).to_string().as_bytes()
        ),
        Some(202)
    );
    eventually("the job's start", || scene.github.state().log.contains(&"repos/compare-commits-with-basehead"));
    rustix::process::kill_process(rustix::process::Pid::from_child(&bot.child), rustix::process::Signal::TERM).unwrap();
    assert_eq!((bot.child.wait().unwrap().code(), scene.pull().reviews.len()), (Some(0), 1));

    let logged = |id: usize, guid: &str, status: u16| json!({"id": id, "guid": guid, "event": "pull_request", "status_code": status, "delivered_at": jiff::Timestamp::now()});
    scene.github.state().app.deliveries = [logged(1, "missed", 502), logged(2, "seen", 504)]
        .into_iter()
        .chain((3..150).map(|id| logged(id, &id.to_string(), 202)))
        .collect();
    execute(&deployment.database, "UPDATE records SET recorded_at = 1");
    let _restarted = deployment.start();
    eventually("the pruning", || run(&mut deployment.command(&["serve", "export"])).stdout.is_empty());
    assert_eq!(scene.github.state().app.redeliveries, [1]);
}

#[test]
fn setup_registers_the_app_and_writes_files_that_only_their_owner_reads() {
    let (github, folder) = (GitHub::new(), Folder::of(&json!({})));
    let arguments = ["serve", "setup", "--listen", "127.0.0.1:0", "--org", "acme", "--url", "https://bot.example.com"];
    let mut setup = forkfence(folder.path(), &arguments)
        .env("GITHUB_API_URL", github.url())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(setup.stdout.take().unwrap()).lines();
    let address = lines.next().unwrap().unwrap().split('/').nth(2).unwrap().to_owned();
    let form = http(&address, "GET /", "", b"").unwrap().1.replace("&#x2f;", "/");
    assert!(
        form.contains("/organizations/acme/settings/apps/new?state=")
            && form.contains("https://bot.example.com/webhook")
            && form.contains("contents&quot;:&quot;read"),
        "{form}"
    );
    assert_eq!(http(&address, "GET /registered?code=c&state=guess", "", b"").unwrap().0, 400);
    http(&address, &format!("GET /registered?code=c&state={}", &form.split("state=").nth(1).unwrap()[..64]), "", b"");
    assert!(
        setup.wait().unwrap().success()
            && folder.read("forkfence.env").contains("FORKFENCE_WEBHOOK_SECRET=made-by-github\n")
    );
    assert_eq!(
        ["forkfence.pem", "forkfence.env"].map(|name| folder
            .path()
            .join(name)
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777),
        [0o600; 2]
    );
    folder.run(&arguments).assert_could_not("is there already");
}
