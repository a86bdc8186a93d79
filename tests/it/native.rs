//! The native Action's steps, run one by one as a runner would, and the pre-commit hook.

use std::collections::HashMap;
use std::process::Command;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use crate::support::action::Scene;
use crate::support::files::*;
use crate::support::github::{REPOSITORY, TOKEN};
use crate::support::{BINARY, Ran, items, optional_text, read, run, text};

/// A copy of the Action on a runner. A stand-in for `cargo` gives the binary that is under test.
struct Runner(Folder);

impl Runner {
    fn new() -> Self {
        let files = json!({
            "copy/Cargo.toml": read("Cargo.toml"), "copy/Cargo.lock": "", "copy/docs/rules.md": "",
            "copy/src/main.rs": "", "copy/native/binary.sh": read("native/binary.sh"),
            "copy/native/pre-commit.sh": read("native/pre-commit.sh"), "builds": "", "cache/.keep": "",
        });
        let cargo =
            r#"home=$(dirname "$0")/..; echo "$1 $2" >>"$home/builds"; mkdir "$6/bin"; cp "$home/forkfence" "$6/bin""#;
        Self(Folder::of(&files).with_programs(&[("bin/cargo", cargo), ("forkfence", &format!("exec {BINARY} \"$@\""))]))
    }

    fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    fn bash(&self, script: &str) -> Command {
        let mut bash = Command::new("bash");
        bash.args(["-eo", "pipefail", "-c", script]).current_dir(self.0.path()).env_clear();
        bash.env("PATH", self.path("bin") + ":/usr/bin:/bin");
        bash
    }

    /// Lists one asset, at `name`, with the checksum of the real one.
    fn release(&self, name: &str) {
        let asset = "forkfence-$(uname -m)-unknown-linux-gnu.tar.gz";
        let script = format!(
            "mkdir -p real other; tar czf real/{asset} forkfence; tar czf other/{asset} builds
             echo $(sha256sum <real/{asset} | cut -c-64) file://$PWD/{name}/{asset} >copy/native/assets.txt"
        );
        assert_eq!(run(&mut self.bash(&script)).code, 0);
    }

    /// One job on a fresh machine. Gives the last step that ran, and the Action's verdict.
    fn job(&self, scene: &Scene) -> (Ran, String) {
        self.job_with(scene, &[], "verdict")
    }

    fn job_with(&self, scene: &Scene, inputs: &[(&str, &str)], output: &str) -> (Ran, String) {
        let action: Value = serde_norway::from_str(&read("native/action.yml")).unwrap();
        let temp = self.path("temp");
        run(&mut self.bash("rm -rf temp; mkdir temp"));
        write(
            self.0.path(),
            &json!({"event.json": scene.github.pull_event(REPOSITORY, "pull_request", 1).to_string()}),
        );
        let defaults = action["inputs"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, input)| (&**name, optional_text(&input["default"])));
        let given = defaults.chain([("github-token", TOKEN)]).chain(inputs.iter().copied());
        let mut known = HashMap::from_iter(given.map(|(name, value)| (format!("inputs.{name}"), value.to_owned())));
        known.insert("runner.temp".to_owned(), temp.clone());
        let mut last = None;
        for step in items(&action["runs"]["steps"]) {
            let holds =
                |test: &str| known.get(test.strip_suffix(" != 'true'").unwrap()).is_none_or(|value| value != "true");
            if !step["if"].as_str().is_none_or(|condition| condition.split(" && ").all(holds)) {
                continue;
            }
            let [path, key] = ["path", "key"].map(|name| filled(&step["with"][name], &known));
            let mut bash = self.bash(&match step["uses"].as_str() {
                Some(uses) if uses.starts_with("actions/cache/save@") => format!("cp -r {path} cache/{key}"),
                Some(_) => format!("if cp -r cache/{key} {path}; then echo cache-hit=true >outputs; fi"),
                None => text(&step["run"]).to_owned(),
            });
            bash.envs(step["env"].as_object().into_iter().flatten().map(|(name, value)| (name, filled(value, &known))));
            bash.envs([
                ("RUNNER_TEMP", &*temp),
                ("GITHUB_ACTION_PATH", &self.path("copy/native")),
                ("GITHUB_OUTPUT", "outputs"),
            ]);
            bash.envs([("GITHUB_EVENT_NAME", "pull_request"), ("GITHUB_EVENT_PATH", "event.json")]);
            write(self.0.path(), &json!({"outputs": ""}));
            let ran = run(bash.env("GITHUB_REPOSITORY", REPOSITORY).env("GITHUB_API_URL", scene.github.url()));
            for (name, value) in self.0.read("outputs").lines().filter_map(|line| line.split_once('=')) {
                known.insert(format!("steps.{}.outputs.{name}", text(&step["id"])), value.to_owned());
            }
            if last.insert(ran).code != 0 {
                break;
            }
        }
        (last.unwrap(), filled(&action["outputs"][output]["value"], &known))
    }
}

fn filled(value: &Value, known: &HashMap<String, String>) -> String {
    let expression = Regex::new(r"\$\{\{ (.*?) \}\}").unwrap();
    expression
        .replace_all(optional_text(value), |found: &Captures| known.get(&found[1]).cloned().unwrap_or_default())
        .into_owned()
}

fn failing() -> Scene {
    Scene::new(protected(), json!({SETTINGS: OPEN}))
}

#[test]
fn a_private_copy_is_built_once_and_again_when_its_source_changes() {
    let (runner, scene) = (Runner::new(), failing());
    runner.release("private");
    for _ in 0..2 {
        let (ran, verdict) = runner.job(&scene);
        assert_eq!((ran.code, &*verdict, &*runner.0.read("builds")), (1, "fail", "install --locked\n"), "{ran:?}");
    }
    write(runner.0.path(), &json!({"copy/src/main.rs": "// New\n"}));
    runner.job(&scene);
    assert_eq!((runner.0.read("builds").lines().count(), scene.pull().reviews.len()), (2, 1));
}

#[test]
fn a_releases_binary_runs_only_if_its_checksum_holds() {
    let (runner, scene) = (Runner::new(), failing());
    runner.release("real");
    assert_eq!(runner.job(&scene).1, "fail");
    runner.release("other");
    runner.job(&scene).0.assert_could_not("checksum");
    assert_eq!(runner.0.read("builds"), "");
}

#[test]
fn both_actions_take_the_same_inputs() {
    let [container, native] =
        ["action.yml", "native/action.yml"].map(|path| serde_norway::from_str::<Value>(&read(path)).unwrap());
    assert_eq!(container["inputs"], native["inputs"]);
    let passed = &items(&native["runs"]["steps"]).last().unwrap()["env"];
    for name in native["inputs"].as_object().unwrap().keys() {
        assert_eq!(
            passed[format!("INPUT_{}", name.to_uppercase().replace('-', "_"))],
            format!("${{{{ inputs.{name} }}}}")
        );
    }
}

#[test]
fn the_pre_commit_hook_builds_from_the_lock_file_once() {
    let (runner, repo) = (Runner::new(), failing().repo);
    repo.git(&["checkout", "-qf", "main"]);
    let hooks: Value = serde_norway::from_str(&read(".pre-commit-hooks.yaml")).unwrap();
    let hook = || {
        run(runner.bash(&format!("bash {}/{}", runner.path("copy"), text(&hooks[0]["entry"]))).current_dir(repo.path()))
            .code
    };
    let before = hook();
    write(repo.path(), &json!({SETTINGS: OPEN}));
    assert_eq!((before, hook(), &*runner.0.read("builds")), (0, 1, "install --locked\n"));
}

/// An organisation that requires pinned actions holds a composite action to that too, even in a step that is skipped.
#[test]
fn every_action_that_it_uses_is_pinned_to_a_commit() {
    let action: Value = serde_norway::from_str(&read("native/action.yml")).unwrap();
    let used = Vec::from_iter(items(&action["runs"]["steps"]).iter().filter_map(|step| step["uses"].as_str()));
    let pinned = Regex::new("@[0-9a-f]{40}$").unwrap();
    assert!(!used.is_empty() && used.iter().all(|uses| pinned.is_match(uses)), "{used:?}");
}

#[test]
fn it_verifies_a_review_when_it_is_given_an_execution_file() {
    let (runner, scene) = (Runner::new(), failing());
    runner.release("real");
    write(
        runner.0.path(),
        &json!({"output.json": crate::support::record::Record::having_read().posted().ended().as_list()}),
    );
    for (file, code, outcome) in [("output.json", 0, "reviewed"), ("", 1, "not-started")] {
        let (ran, got) = runner.job_with(&scene, &[("execution-file", file)], "outcome");
        assert_eq!((ran.code, &*got), (code, outcome), "{ran:?}");
    }
}
