//! Files for test repositories. A set of files is a JSON object, as in `tests/cases`: a value is
//! text, null for a deletion, `{"text", "executable"}`, `{"base64"}`, `{"symlink"}` or `{"submodule"}`.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use base64::Engine;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Ran, forkfence, run, text};

pub const SETTINGS: &str = ".claude/settings.json";
pub const POLICY: &str = ".github/forkfence.yml";
pub const REVIEWER: &str = ".claude/agents/change-review.md";

pub const CLOSED: &str = "{\n  \"env\": {\n    \"CLAUDE_CODE_FORK_SUBAGENT\": \"1\"\n  },\n  \"permissions\": {\n    \"deny\": [\n      \"Agent(fork)\"\n    ]\n  }\n}\n";
pub const OPEN: &str = "{\n  \"env\": {\n    \"CLAUDE_CODE_FORK_SUBAGENT\": \"1\"\n  }\n}\n";
pub const WORKER: &str =
    "---\nname: builder\ndescription: Implements features from a ticket.\n---\nWrite the code and its tests.\n";

pub fn trailing_comma() -> String {
    CLOSED.replace("fork)\"", "fork)\",")
}

pub fn reviewer(name: &str) -> String {
    format!(
        "---\nname: {name}\ndescription: Reviews a finished change and reports its defects.\n---\nRead the diff. List what is wrong, by severity. Do not edit files.\n"
    )
}

/// One reviewer, with forks closed.
pub fn protected() -> Value {
    json!({SETTINGS: CLOSED, REVIEWER: reviewer("change-review"), "README.md": "# App\n"})
}

pub fn with(mut files: Value, more: Value) -> Value {
    files.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    files
}

pub fn encoded(bytes: &[u8]) -> Value {
    json!({"base64": base64::engine::general_purpose::STANDARD.encode(bytes)})
}

pub fn bytes_of(value: &Value) -> Vec<u8> {
    match value["base64"].as_str() {
        Some(encoded) => base64::engine::general_purpose::STANDARD.decode(encoded).unwrap(),
        None if value.is_null() || value.get("submodule").is_some() => Vec::new(),
        None => text(value.get("symlink").or(value.get("text")).unwrap_or(value)).into(),
    }
}

/// A folder that counts as a root.
pub struct Folder(TempDir);

impl Folder {
    pub fn of(files: &Value) -> Self {
        let folder = Self(TempDir::new().unwrap());
        std::fs::create_dir(folder.path().join(".git")).unwrap();
        write(folder.path(), files);
        folder
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        run(&mut forkfence(self.path(), arguments))
    }

    pub fn audit(&self) -> Value {
        self.run(&["audit", "--format", "json"]).json()
    }

    /// With each of `programs` a shell script that can be run.
    pub fn with_programs(self, programs: &[(&str, &str)]) -> Self {
        for (name, script) in programs {
            write(self.path(), &json!({*name: format!("#!/bin/sh\n{script}\n")}));
            std::fs::set_permissions(self.path().join(name), PermissionsExt::from_mode(0o755)).unwrap();
        }
        self
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.path().join(path)).unwrap()
    }
}

pub fn write(root: &Path, files: &Value) {
    for (name, value) in files.as_object().unwrap() {
        let path = root.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        _ = std::fs::remove_file(&path);
        match value["symlink"].as_str() {
            Some(target) => std::os::unix::fs::symlink(target, path).unwrap(),
            None if value.is_null() => {}
            None => std::fs::write(&path, bytes_of(value)).unwrap(),
        }
        if value["executable"] == true {
            std::fs::set_permissions(root.join(name), PermissionsExt::from_mode(0o755)).unwrap();
        }
    }
}
