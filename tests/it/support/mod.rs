//! What the tests and the benchmarks share.

pub mod action;
pub mod bot;
pub mod files;
pub mod github;
pub mod model;
pub mod record;
pub mod repo;
pub mod tls;

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;

pub const BINARY: &str = env!("CARGO_BIN_EXE_forkfence");
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The binary, with nothing of this machine's environment and no home.
pub fn forkfence(dir: &Path, arguments: &[&str]) -> Command {
    let mut command = Command::new(BINARY);
    command
        .args(arguments)
        .current_dir(dir)
        .env_clear()
        .env("HOME", "/nonexistent")
        .env("PATH", "/usr/bin:/bin")
        .stdin(Stdio::null());
    // Nothing listens there, so a test that forgets its fake reaches no real GitHub.
    command.env("GITHUB_API_URL", "http://127.0.0.1:1");
    command
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().expect("the command starts");
    let text = |bytes| String::from_utf8(bytes).expect("the output is UTF-8");
    Ran { code: output.status.code().unwrap_or(-1), stdout: text(output.stdout), stderr: text(output.stderr) }
}

impl Ran {
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("no JSON in {self:?}"))
    }

    /// Exit 2, with one line that holds `cause`.
    #[track_caller]
    pub fn assert_could_not(&self, cause: &str) {
        assert_eq!(self.code, 2, "{self:?}");
        let lines: Vec<&str> = self.stderr.lines().filter(|line| !line.contains("WARN")).collect();
        assert!(matches!(lines[..], [only] if only.contains(cause)), "expected {cause:?} in {self:?}");
    }
}

#[track_caller]
pub fn items(value: &Value) -> &[Value] {
    let Some(items) = value.as_array() else { panic!("expected a list, and found {value}") };
    items
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    let Some(text) = value.as_str() else { panic!("expected text, and found {value}") };
    text
}

/// For a key that may be left out.
pub fn optional_items(value: &Value) -> &[Value] {
    if value.is_null() { &[] } else { items(value) }
}

/// For a key that may be left out.
pub fn optional_text(value: &Value) -> &str {
    if value.is_null() { "" } else { text(value) }
}

/// The rules of the findings that are not waived, sorted and each once.
pub fn rules(report: &Value) -> Vec<&str> {
    let rules = items(&report["findings"])
        .iter()
        .filter(|finding| finding["waived"].is_null())
        .map(|finding| text(&finding["rule"]));
    rules.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

/// `full` under `FORKFENCE_TEST_FULL`, which `.ci/run` sets. Otherwise `quick`.
pub fn sized<T>(quick: T, full: T) -> T {
    if std::env::var_os("FORKFENCE_TEST_FULL").is_some() { full } else { quick }
}

/// Compares with `tests/snapshots/FOLDER/NAME.snap`, which names the newest Claude Code as `NEWEST`.
#[track_caller]
pub fn assert_snapshot(folder: &str, name: &str, output: &str) {
    static NEWEST: LazyLock<String> =
        LazyLock::new(|| text(&files::Folder::of(&serde_json::json!({})).audit()["claude_code"]).to_owned());
    let output = output.replace(&*NEWEST, "NEWEST");
    let folder = format!("{ROOT}/tests/snapshots/{folder}");
    insta::with_settings!({snapshot_path => folder, prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, output);
    });
}

/// A file of this repository.
pub fn read(path: &str) -> String {
    std::fs::read_to_string(Path::new(ROOT).join(path)).expect(path)
}

pub fn json_lines(path: &str) -> Vec<Value> {
    read(path).lines().map(|line| serde_json::from_str(line).expect(path)).collect()
}
