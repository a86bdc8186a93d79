//! Runs a script for real, with a `claude` that only records how it was started.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::files::Folder;

/// Fields end in the unit separator, and starts in the record separator.
const CLAUDE: &str = r#"printf '%s\037' "$PWD" "${CLAUDE_CODE_FORK_SUBAGENT-}" "$(cat)" "$@" >> "$STUB_LOG"
printf '\036' >> "$STUB_LOG"
printf '%s' "${STUB_ANSWER-}"
exit "${STUB_STATUS:-0}""#;

#[derive(Debug, PartialEq)]
pub struct Start {
    /// Below the folder that the script was run in.
    pub dir: String,
    pub fork_variable: String,
    pub input: String,
    pub args: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub status: Option<i32>,
    pub printed: String,
    pub starts: Vec<Start>,
}

pub struct Stub(Folder);

impl Stub {
    pub fn new() -> Self {
        Self(Folder::of(&serde_json::json!({})).with_programs(&[("claude", CLAUDE)]))
    }

    pub fn run(&self, dir: &Path, command: &[&str], env: &[(&str, &str)]) -> Outcome {
        let log = self.0.path().join("log");
        std::fs::write(&log, "").unwrap();
        let mut process = Command::new(command[0]);
        process.args(&command[1..]).current_dir(dir).env_clear().envs(env.iter().copied()).stdin(Stdio::null());
        process.env("PATH", format!("{}:/usr/bin:/bin", self.0.path().display())).env("STUB_LOG", &log);
        let output = process.output().unwrap_or_else(|_| panic!("{} is installed", command[0]));
        let start = |record: &str| {
            let mut fields = record.split_terminator('\x1f').map(str::to_owned);
            let [cwd, fork_variable, input] = [(); 3].map(|()| fields.next().unwrap());
            let dir = Path::new(&cwd).strip_prefix(dir).map_or(cwd.clone(), |below| below.display().to_string());
            Start { dir, fork_variable, input, args: fields.collect() }
        };
        let starts = self.0.read("log").split_terminator('\x1e').map(start).collect();
        Outcome { status: output.status.code(), printed: String::from_utf8_lossy(&output.stdout).into(), starts }
    }
}

pub fn is_installed(program: &str) -> bool {
    ["/usr/bin", "/bin"].iter().any(|folder| Path::new(folder).join(program).exists())
}
