//! The Action: its events, inputs, outputs and surroundings.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

use crate::support::action::{Scene, step};
use crate::support::files::*;
use crate::support::github::{Fault, GitHub, REPOSITORY};
use crate::support::repo::Repo;
use crate::support::text;

const NO_COMMIT: &str = "0000000000000000000000000000000000000000";

fn failing() -> Scene {
    Scene::new(protected(), json!({SETTINGS: trailing_comma()}))
}

#[test]
fn every_pull_request_event_gives_outputs_annotations_and_a_summary() {
    let scene = failing();
    for event in ["pull_request", "pull_request_target", "pull_request_review"] {
        let step = step(&scene.github, event, &scene.github.pull_event(REPOSITORY, event, 1), &[]);
        assert_eq!((step.ran.code, &*step.outputs), (1, "verdict=fail\nerrors=3\nwarnings=0\n"));
        assert!(
            step.ran.stdout.starts_with("::error file=.claude/settings.json,line=7,title=reviewer-forkable%2C "),
            "{}",
            step.ran.stdout
        );
        assert!(step.summary.starts_with("### forkfence failed: 3 errors"));
    }
}

#[test]
fn fail_on_decides_the_exit_and_comment_the_review() {
    let warned = Scene::new(protected(), json!({REVIEWER: null}));
    let outcome = |scene: &Scene, fail_on| {
        let step = scene.run_with(&[("INPUT_FAIL-ON", fail_on), ("INPUT_COMMENT", "false")]);
        (step.ran.code, step.outputs.lines().next().unwrap().to_owned())
    };
    assert_eq!(
        [outcome(&warned, ""), outcome(&warned, "warning"), outcome(&failing(), "never")],
        [(0, "verdict=pass".into()), (1, "verdict=fail".into()), (0, "verdict=fail".into())]
    );
    assert!(warned.pull().reviews.is_empty());
    assert_eq!(
        Scene::new(json!({}), json!({REVIEWER: reviewer("change-review")}))
            .run_with(&[("INPUT_CLAUDE-CODE", "2.1.200")])
            .ran
            .code,
        0
    );
}

#[test]
fn a_read_only_token_on_a_forks_or_dependabots_pull_request_gives_the_same_verdict() {
    for author in ["stranger", "dependabot[bot]"] {
        let scene = failing();
        scene.github.state().is_read_only = true;
        scene.github.change_pull(REPOSITORY, 1, |pull| pull.author = author.into());
        let mut event = scene.github.pull_event(REPOSITORY, "pull_request", 1);
        event["pull_request"]["head"]["repo"]["full_name"] = json!("stranger/app");
        let step = step(&scene.github, "pull_request", &event, &[]);
        assert!(
            step.ran.code == 1
                && step.ran.stdout.starts_with("::error ")
                && step.summary.contains("cannot write reviews"),
            "{step:?}"
        );
    }
}

#[test]
fn the_base_is_its_tip_now_and_not_the_events() {
    let scene = Scene::new(json!({SETTINGS: OPEN}), json!({REVIEWER: reviewer("change-review")}));
    let event = scene.github.pull_event(REPOSITORY, "pull_request", 1);
    scene.repo.commit("release/1.x", &json!({}));
    scene.repo.commit("main", &json!({SETTINGS: CLOSED}));
    assert_eq!(step(&scene.github, "pull_request", &event, &[]).ran.code, 0);
    scene.github.retarget(REPOSITORY, 1, "release/1.x");
    assert_eq!(step(&scene.github, "pull_request", &event, &[]).ran.code, 1);
}

#[test]
fn pushes_of_every_kind_are_checked() {
    let repo = Repo::new(&protected());
    let github = GitHub::hosting(&repo);
    let pushed = |branch: &str, before: &str, forced: bool| {
        step(&github, "push", &github.push_event(REPOSITORY, branch, before, forced), &[]).ran.code
    };
    let first = repo.tip("main");
    assert_eq!(pushed("main", NO_COMMIT, false), 0);
    repo.commit("topic", &json!({SETTINGS: OPEN}));
    assert_eq!(pushed("topic", NO_COMMIT, false), 1);
    let rewritten = repo.commit("main", &json!({"a": "a"}));
    repo.git(&["update-ref", "refs/heads/main", &repo.tip("topic")]);
    assert_eq!(
        [
            pushed("main", &first, false),
            pushed("main", &rewritten, true),
            pushed("main", &"f".repeat(40), true),
            pushed("main", NO_COMMIT, false)
        ],
        [1; 4]
    );
    assert_eq!(pushed(NO_COMMIT, &first, false), 0, "a deletion");
}

#[test]
fn any_other_event_audits() {
    let scene = failing();
    let step = step(&scene.github, "schedule", &json!({}), &[("GITHUB_SHA", &scene.repo.tip("topic"))]);
    assert!(step.rules().contains(&"posture-undeclared") && step.summary.contains("```mermaid"), "{step:?}");
}

#[test]
fn it_works_on_enterprise_server_through_a_proxy() {
    let scene = failing();
    scene.github.state().is_enterprise = true;
    // The API's own port is closed, so only the proxy can answer.
    let step = scene.run_with(&[
        ("GITHUB_API_URL", "http://127.0.0.1:1/api/v3"),
        ("GITHUB_GRAPHQL_URL", "http://127.0.0.1:1/api/graphql"),
        ("HTTP_PROXY", &scene.github.url()),
    ]);
    assert_eq!((step.ran.code, scene.pull().comments.len()), (1, 1));
    assert!(scene.github.requests().contains(&"graphql"));
}

#[test]
fn bad_input_exits_2_with_the_cause_whatever_fail_on_says() {
    let scene = failing();
    let cases = [
        ("GITHUB_EVENT_PATH", "gone.json", "cannot read the event file"),
        ("INPUT_GITHUB-TOKEN", "stale", "rejected the token"),
        ("INPUT_COMMENT", "maybe", "use true or false"),
        ("INPUT_CLAUDE-CODE", "new", "not a Claude Code version"),
    ];
    for (name, value, cause) in cases {
        let step = scene.run_with(&[(name, value), ("INPUT_FAIL-ON", "never")]);
        step.ran.assert_could_not(cause);
        assert!(
            step.outputs.starts_with("verdict=error\n")
                && step.summary.contains(cause)
                && step.ran.stdout.starts_with("::error ")
        );
    }
    step(&scene.github, "pull_request", &json!({}), &[]).ran.assert_could_not("not a `pull_request` payload");
    scene.github.fail(|_, _, _| Some(Fault::ServerError));
    scene.run().ran.assert_could_not("try again later");
}

#[test]
fn text_from_the_pull_request_stays_text() {
    let name = r#""@acme/all [x](http//e.invalid) <img src=x> `|` ##[error]a\n#1 <!-- forkfence-1 review -->""#;
    let path = ".claude/agents/::stop-commands::a,b\n::error::c `@d`.md";
    let scene =
        Scene::new(json!({SETTINGS: OPEN}), json!({path: reviewer(name).replace("Reviews a", "Reviews and audits a")}));
    let step = scene.run();
    assert_eq!(step.rules(), ["reviewer-forkable"]);
    let commands: Vec<&str> = step
        .ran
        .stdout
        .lines()
        .chain(step.ran.stderr.lines())
        .filter(|line| line.trim_start().starts_with("::"))
        .collect();
    assert!(
        matches!(commands[..], [only] if only.starts_with("::error file=")) && !step.ran.stdout.contains("##["),
        "{}",
        step.ran.stdout
    );
    let pull = scene.pull();
    for body in pull.reviews.iter().chain(&pull.comments).map(|item| text(&item["body"])).chain([&*step.summary]) {
        let (prose, graph) = body.split_once("```mermaid").unwrap_or((body, ""));
        assert!(!graph.split("```").next().unwrap().replace("<br>", "").contains(['@', '<', '`', '|']), "{graph}");
        for event in Parser::new_ext(prose, Options::all()) {
            match event {
                Event::Text(plain) => assert!(!plain.contains(['@', '#']), "{plain:?} in {body}"),
                Event::Html(html) | Event::InlineHtml(html) => {
                    let is_ours = ["<!-- forkfence:1 ", "<sub>", "</sub>", "<details><summary>", "</details>"];
                    assert!(is_ours.iter().any(|tag| html.starts_with(tag)), "{html:?} in {body}")
                }
                Event::Start(Tag::Link { .. } | Tag::Image { .. }) => panic!("a link in {body}"),
                _ => {}
            }
        }
    }
}

#[test]
fn five_thousand_files_and_a_truncated_tree_hide_nothing() {
    let padding: serde_json::Map<_, _> =
        (0..5000).map(|index| (format!("-{}/{index}.txt", index % 10), json!(index.to_string()))).collect();
    let scene = Scene::new(protected(), with(padding.into(), json!({SETTINGS: OPEN})));
    scene.github.state().tree_limit = Some(1000);
    assert_eq!(scene.run().ran.code, 1);
    assert!(text(&scene.pull().reviews[0]["body"]).contains("can now be handed to a fork"));
}

#[test]
fn a_run_stays_within_its_budget_of_requests() {
    let cost = |agents: usize, head| {
        let many: serde_json::Map<_, _> = (0..agents)
            .map(|index| (format!(".claude/agents/{index}.md"), json!(reviewer(&format!("reviewer-{index}")))))
            .collect();
        let base = with(
            with(protected(), many.into()),
            json!({POLICY: "version: 1\n", "CLAUDE.md": "Be brief.\n", "src/a.ts": "export {}\n"}),
        );
        let scene = Scene::of(Repo::of_case(&json!({"base": base, "base_later": {"other.txt": "x"}, "head": head})));
        (scene.run().ran.code, scene.github.requests().len())
    };
    let many = crate::support::sized(200, 2000);
    let costs = [
        cost(many, json!({"src/a.ts": "export const a = 1\n", "README.md": "New\n"})),
        cost(10, json!({SETTINGS: OPEN})),
        cost(many, json!({SETTINGS: OPEN})),
    ];
    println!("exit codes and requests: {costs:?}");
    assert!(matches!(costs, [(0, ..=8), (1, ..=20), (1, ..=60)]), "{costs:?}");
}

#[test]
fn sarif_fingerprints_survive_a_move_of_the_line() {
    let scene = failing();
    let fingerprints = || {
        crate::support::items(&scene.run().sarif["runs"][0]["results"])
            .iter()
            .map(|result| result["partialFingerprints"].clone())
            .collect::<Vec<_>>()
    };
    let before = fingerprints();
    scene.push(json!({SETTINGS: format!("\n\n{}", trailing_comma())}));
    assert_eq!((before.len(), fingerprints()), (3, before));
}

#[test]
fn sarif_has_what_code_scanning_reads_and_nothing_that_is_waived() {
    let waiver = "waivers: [{rule: posture-removed, reason: Trial, until: 2999-01-01}]\n";
    let step = Scene::new(with(protected(), json!({POLICY: waiver})), json!({SETTINGS: OPEN})).run();
    assert_eq!(step.rules(), ["reviewer-forkable"]);
    let (run, fields) = (&step.sarif["runs"][0], ["startLine", "startColumn", "endLine", "endColumn"]);
    let region = &run["results"][0]["locations"][0]["physicalLocation"]["region"];
    assert!(fields.iter().all(|field| region[field].is_u64()), "{region}");
    assert!(run["results"][0]["partialFingerprints"]["primaryLocationLineHash"].is_string());
    assert!(run["tool"]["driver"]["rules"][0]["fullDescription"]["text"].is_string());
}

#[test]
fn a_pushs_sarif_keeps_old_alerts_open() {
    let repo = Repo::new(&with(protected(), json!({SETTINGS: OPEN})));
    let (github, before) = (GitHub::hosting(&repo), repo.tip("main"));
    repo.commit("main", &json!({"README.md": "New\n"}));
    let step = step(&github, "push", &github.push_event(REPOSITORY, "main", &before, false), &[]);
    assert_eq!((step.ran.code, step.rules()), (0, vec!["reviewer-forkable"]));
}

#[test]
fn a_base_with_an_empty_tree_is_checked() {
    let repo = Repo::new(&json!({}));
    repo.commit("topic", &json!({REVIEWER: reviewer("change-review")}));
    assert_eq!(Scene::of(repo).run().rules(), ["reviewer-forkable"]);
}

#[test]
fn a_comparison_that_times_out_is_made_from_the_histories() {
    let scene = Scene::new(with(protected(), json!({SETTINGS: OPEN})), json!({"a": "a"}));
    scene.repo.commit("main", &json!({"b": "b"}));
    scene.update_branch("author");
    scene.repo.commit("main", &json!({SETTINGS: CLOSED}));
    (0..120).for_each(|index| _ = scene.repo.commit("main", &json!({"c": index.to_string()})));
    scene.github.state().is_compare_slow = true;
    assert_eq!(scene.run().ran.code, 0, "what the base did since is not the head's doing");
    scene.push(json!({REVIEWER: "Broken.\n"}));
    assert_eq!(scene.run().ran.code, 1);
}

#[test]
fn a_truncated_tree_gets_the_verdict_of_a_whole_one() {
    let workflow = |forks: &str| {
        let variables = format!("    env: {{CLAUDE_CODE_FORK_SUBAGENT: '{forks}'}}\n");
        let step = "      - uses: actions/checkout@v4\n      - run: bash tools/review.sh\n";
        json!({".github/workflows/review.yml": format!("on: pull_request\njobs:\n  a:\n    runs-on: ubuntu-latest\n{variables}    steps:\n{step}")})
    };
    let padding =
        (0..crate::support::sized(210, 1200)).map(|index| (format!("src/{index}/a.txt"), json!(index.to_string())));
    let script = "claude -p 'Review this pull request with the change-review agent'\n";
    let files = json!({REVIEWER: reviewer("change-review"), "tools/review.sh": script});
    let base = with(with(Value::Object(padding.collect()), files), workflow("0"));
    let scene = Scene::new(base, workflow("1"));
    scene.github.state().tree_limit = Some(100);
    let (step, requests) = (scene.run(), scene.github.requests().len());
    assert_eq!((step.ran.code, step.rules()), (1, crate::support::rules(&scene.repo.check().json())), "{step:?}");
    println!("requests: {requests}");
    assert!(requests <= 30, "{requests}");
}

#[test]
#[ignore = "large"]
fn a_tree_that_takes_too_many_requests_to_list_is_refused() {
    let padding = (0..90).map(|index| (format!("{index}/a/b/c/d.txt"), json!(index.to_string())));
    let scene = Scene::new(with(protected(), Value::Object(padding.collect())), json!({"README.md": "New\n"}));
    scene.github.state().tree_limit = Some(1);
    scene.run().ran.assert_could_not("more than 500 requests");
    assert!(scene.github.requests().len() <= 502);
}

#[test]
fn a_stale_reply_about_the_pull_request_does_not_cost_the_review() {
    let scene = Scene::new(protected(), json!({"a": "a"}));
    let stale = scene.github.pull_event(REPOSITORY, "pull_request", 1)["pull_request"].take();
    scene.push(json!({SETTINGS: OPEN}));
    scene.github.state().stale_pulls = vec![stale; 2];
    assert_eq!((scene.run().ran.code, scene.pull().reviews.len()), (1, 1));
}

#[test]
fn a_private_certificate_authority_is_named_as_the_cause_and_can_be_trusted() {
    let scene = failing();
    let front = crate::support::tls::Front::before(&scene.github.url());
    let api = ("GITHUB_API_URL", &*front.url);
    let refused = scene.run_with(&[api]).ran;
    refused.assert_could_not("SSL_CERT_FILE");
    assert!(!refused.stderr.contains("try again"), "{refused:?}");
    assert_eq!(scene.run_with(&[api, ("SSL_CERT_FILE", &front.authority())]).ran.code, 1);
}

#[test]
fn the_fake_refuses_a_query_that_githubs_schema_does_not_allow() {
    use crate::support::github::contract::validate_query;
    assert!(validate_query("{ viewer { login } }").is_ok() && validate_query("{ viewer { logon } }").is_err());
}
