//! The `scripts` of a package.json.

use super::run_if_relevant;
use crate::launch::Script;
use crate::launch::shell::Environment;
use crate::source::path;
use crate::source::syntax::{Node, json};

pub fn read(path: &str, text: &str, script: &mut Script) {
    match json::parse(text) {
        Err(invalid) => script.fail(invalid.error.line, "it is not valid JSON"),
        Ok(root) => {
            let mut environment = Environment::in_dir(path::parent(path));
            let dependency = ["dependencies", "devDependencies"]
                .into_iter()
                .find_map(|kind| root.at(&[kind, "@anthropic-ai/claude-code"]));
            environment.installed = dependency.and_then(Node::as_str).and_then(|version| version.parse().ok());
            for entry in root.get("scripts").map(Node::live_members).unwrap_or_default() {
                run_if_relevant(entry.value.as_str().unwrap_or_default(), entry.value.line, &environment, script);
            }
        }
    }
}
