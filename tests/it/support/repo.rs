//! Real git repositories, made with the real `git`.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use super::files::bytes_of;
use super::{Ran, forkfence, run};

pub struct Repo(TempDir);

/// What git prints, or `None` if it fails.
pub fn git(dir: &Path, arguments: &[&str], input: &[u8]) -> Option<Vec<u8>> {
    let mut command = Command::new("git");
    command
        .args(arguments)
        .current_dir(dir)
        .env_clear()
        .env("PATH", std::env::var_os("PATH")?)
        .env("GIT_CONFIG_NOSYSTEM", "1");
    command.envs(
        ["AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"]
            .map(|name| (format!("GIT_{name}"), "dev@example.com")),
    );
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("git is installed");
    let written = child.stdin.take().unwrap().write_all(input);
    child
        .wait_with_output()
        .ok()
        .filter(|output| written.is_ok() && output.status.success())
        .map(|output| output.stdout)
}

pub fn tip(dir: &Path, branch: &str) -> Option<String> {
    std::fs::read_to_string(dir.join(".git/refs/heads").join(branch)).ok().map(|id| id.trim().to_owned())
}

impl Repo {
    /// With `files` committed to `main`.
    pub fn new(files: &Value) -> Self {
        let repo = Self(TempDir::new().unwrap());
        repo.git(&["init", "-q", "--template=", "-b", "main"]);
        repo.commit("main", files);
        repo
    }

    /// `main` and `topic`, as a pull-request case describes them.
    pub fn of_case(case: &Value) -> Self {
        let repo = Self::new(&case["base"]);
        repo.commit("topic", &case["head"]);
        case.get("base_later").map(|later| repo.commit("main", later));
        repo
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        String::from_utf8(git(self.path(), arguments, b"").unwrap_or_else(|| panic!("git {arguments:?} failed")))
            .unwrap()
            .trim()
            .to_owned()
    }

    pub fn tip(&self, branch: &str) -> String {
        tip(self.path(), branch).expect("the branch exists")
    }

    /// Commits to a branch, which starts from `main` if it is new. The working tree is not touched.
    pub fn commit(&self, branch: &str, files: &Value) -> String {
        let message = format!("Change {branch}");
        let mut stream = format!(
            "commit refs/heads/{branch}\ncommitter Dev <dev@example.com> 1700000000 +0000\ndata {}\n{message}\n",
            message.len()
        )
        .into_bytes();
        if let Some(parent) = tip(self.path(), branch).or_else(|| tip(self.path(), "main")) {
            writeln!(stream, "from {parent}").unwrap();
        }
        let mut files: Vec<_> = files.as_object().unwrap().iter().collect();
        files.sort_by_key(|(_, value)| !value.is_null());
        for (path, value) in files {
            let (path, bytes) = (Value::from(&**path), bytes_of(value));
            let mode = match value {
                _ if value.get("symlink").is_some() => 120000,
                _ if value["executable"] == true => 100755,
                _ => 100644,
            };
            match value {
                Value::Null => writeln!(stream, "D {path}"),
                _ if value.get("submodule").is_some() => writeln!(stream, "M 160000 {} {path}", "1".repeat(40)),
                _ => writeln!(stream, "M {mode} inline {path}\ndata {}", bytes.len())
                    .and_then(|()| stream.write_all(&bytes))
                    .and_then(|()| writeln!(stream)),
            }
            .unwrap();
        }
        git(self.path(), &["fast-import", "--quiet", "--force"], &stream).expect("the commit is made");
        self.tip(branch)
    }

    /// Merges `branch` into `into`, which starts from `main` if it is new.
    pub fn merge(&self, into: &str, branch: &str) -> String {
        let start = tip(self.path(), into).unwrap_or_else(|| self.tip("main"));
        self.git(&["checkout", "-qf", "-B", into, &start]);
        self.git(&["merge", "-q", "--no-ff", "-m", "Merge", branch]);
        self.tip(into)
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        run(&mut forkfence(self.path(), arguments))
    }

    /// `topic` against `main`, as JSON.
    pub fn check(&self) -> Ran {
        self.run(&["check", "--base", "main", "--head", "topic", "--format", "json"])
    }
}
