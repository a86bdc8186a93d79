//! The `scripts` of a package.json.

use super::run_line;
use crate::launch::environment::Environment;
use crate::launch::gate::Status;
use crate::launch::script::{Script, Source};
use crate::source::syntax::{Node, json};

pub fn run(source: Source, environment: &mut Environment, script: &mut Script) -> Status {
    let mut status = Status::default();
    let root = match json::parse(source.text) {
        Ok(root) => root,
        Err(invalid) => {
            script.fail(source.first_line + invalid.error.line - 1, "it is not valid JSON");
            return status;
        }
    };
    let dependency =
        ["dependencies", "devDependencies"].into_iter().find_map(|kind| root.at(&[kind, "@anthropic-ai/claude-code"]));
    environment.installed =
        dependency.and_then(Node::as_str).and_then(|version| version.parse().ok()).or(environment.installed);
    let called = environment.parameters.as_deref().and_then(<[_]>::split_first);
    for entry in root.get("scripts").map(Node::live_members).unwrap_or_default() {
        let mut code = entry.value.as_str().unwrap_or_default().to_owned();
        match called {
            Some((name, arguments)) if name.text == entry.key => {
                code.extend(arguments.iter().map(|word| format!(" {}", shell_words::quote(&word.text))));
            }
            Some((name, _))
                if !["pre", "post"].iter().any(|stage| entry.key.strip_prefix(stage) == Some(&name.text)) =>
            {
                continue;
            }
            _ => {}
        }
        status.add(run_line(source, &code, source.first_line + entry.value.line - 1, environment, script));
    }
    status
}
