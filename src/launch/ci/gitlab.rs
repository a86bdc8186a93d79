//! GitLab CI: each job's scripts, with what it takes from `include`, `extends` and `default`.

use std::sync::Arc;

use super::parse;
use crate::claude::flags::Word;
use crate::launch::disk::{Disk, absolute};
use crate::launch::environment::Environment;
use crate::launch::gate::Status;
use crate::launch::kinds::Kind;
use crate::launch::script::{Script, Source};
use crate::source::syntax::{Member, Node, Value};

/// GitLab's own limits on `extends`, `include` and `!reference`.
const MAX_ANCESTORS: usize = 11;
const MAX_INCLUDES: usize = 150;
const MAX_REFERENCES_DEEP: usize = 10;
const NOT_JOBS: [&str; 5] = ["default", "variables", "workflow", "include", "spec"];

/// One file of a pipeline.
struct Part {
    path: String,
    root: Node,
    /// The lines of the `include`s that lead to it.
    trail: Vec<u32>,
}

pub fn run(source: Source, _: &mut Environment, script: &mut Script) -> Status {
    let parts = with_includes(source, script);
    // Of two members with one key the later counts, and a file overrides those that it includes.
    let members = parts.iter().rev().flat_map(|part| part.root.members()).cloned().collect();
    let root = Node { value: Value::Map(members), line: source.first_line, span: 0..0 };
    // A template that no job here uses is there for a pipeline that includes this file.
    let is_for_others = |template: &Member| {
        source.path != ".gitlab-ci.yml"
            && source.text.matches(&*template.key).count() == 1
            && !source.text.contains(&format!("{}: &", template.key))
    };
    for part in &parts {
        let outer = script.trail.len();
        script.trail.extend(&part.trail);
        for job in part.root.members().iter().filter(|job| !NOT_JOBS.contains(&&*job.key)) {
            if !job.key.starts_with('.') || (part.trail.is_empty() && is_for_others(job)) {
                run_job(&root, &job.value, Source { path: &part.path, ..source }, script);
            }
        }
        script.trail.truncate(outer);
    }
    Status::default()
}

fn parse_pipeline(source: Source, script: &mut Script) -> Option<Node> {
    // A component's inputs come first, as a document of their own.
    let header = match source.text.find("\n---") {
        Some(end) if source.text.contains("spec:") => end + 1,
        _ => 0,
    };
    let first_line = source.first_line + source.text[..header].matches('\n').count() as u32;
    parse(Source { text: &source.text[header..], first_line, ..source }, script)
}

/// The file, and then those of this repository that it includes.
fn with_includes(source: Source, script: &mut Script) -> Vec<Part> {
    let first =
        parse_pipeline(source, script).map(|root| Part { path: source.path.to_owned(), root, trail: Vec::new() });
    let mut parts = Vec::from_iter(first);
    for index in 0..MAX_INCLUDES {
        let Some(part) = parts.get(index) else { break };
        let includes = part.root.get("include").into_iter().flat_map(Node::one_or_many);
        let names = includes.filter_map(|entry| {
            Some(Word::new(entry.get("local").unwrap_or(entry).as_str()?.trim_start_matches('/'), entry.line))
        });
        let (names, trail) = (Vec::from_iter(names), part.trail.clone());
        for name in names {
            for file in script.open_matching(&Word::new(absolute(""), 0), &name) {
                if parts.len() > MAX_INCLUDES
                    || parts.iter().any(|part| part.path == file.path)
                    || !script.spend(name.line, file.text.len())
                {
                    continue;
                }
                let root = parse_pipeline(Source { text: &file.text, first_line: file.first_line, ..source }, script);
                parts.extend(root.map(|root| Part {
                    path: file.path.clone(),
                    root,
                    trail: [&trail[..], &[name.line]].concat(),
                }));
            }
        }
    }
    parts
}

/// A script's commands, with nested lists flattened and each `!reference [job, key]` filled in.
fn commands<'a>(root: &'a Node, lines: &'a Node, depth: usize, script: &mut Script) -> Vec<&'a Node> {
    if lines.items().is_empty() {
        return vec![lines];
    }
    if depth > MAX_REFERENCES_DEEP || !script.spend(lines.line, 10 * lines.items().len() + root.members().len()) {
        return Vec::new();
    }
    let keys: Option<Vec<&str>> = lines.items().iter().map(Node::as_str).collect();
    let referred = keys.filter(|keys| keys.len() > 1).and_then(|keys| root.at(&keys));
    let items = referred.map_or(lines.items(), std::slice::from_ref);
    items.iter().flat_map(|item| commands(root, item, depth + 1, script)).collect()
}

/// The line of a `when: never` that no condition limits.
fn switched_off_at(rules: Option<&Node>) -> Option<u32> {
    let first = rules?.items().first().filter(|rule| rule.members().len() == 1)?;
    first.get("when").filter(|when| when.as_str() == Some("never")).map(|when| when.line)
}

fn run_job(root: &Node, job: &Node, source: Source, script: &mut Script) {
    let mut levels = vec![job];
    for index in 0..MAX_ANCESTORS {
        let Some(&level) = levels.get(index) else { break };
        levels.extend(level.get("<<").into_iter().flat_map(Node::one_or_many));
        levels.extend(
            level
                .get("extends")
                .into_iter()
                .flat_map(Node::one_or_many)
                .rev()
                .filter_map(|name| root.get(name.as_str()?)),
        );
    }
    levels.extend(root.get("default").into_iter().chain([root]));
    let setting = |key: &str| levels.iter().find_map(|level| level.get(key));
    let mut environment = Environment {
        unattended: true,
        exits_on_failure: true,
        pipes_fail: true,
        parameters: Some(Vec::new()),
        ..Environment::in_dir("")
    };
    let blocks = levels.iter().rev().flat_map(|level| level.members()).filter(|member| member.key == "variables");
    for variable in blocks.flat_map(|block| block.value.members()) {
        let value = variable.value.get("value").unwrap_or(&variable.value);
        let text = value.to_js_string();
        environment.export(
            &variable.key,
            if text.starts_with('$') { Word::unknown(value.line) } else { Word::new(text, value.line) },
        );
    }
    if setting("script").is_none() || !script.spend(job.line, 8 * environment.size()) {
        return;
    }
    let has_files =
        environment.get("GIT_STRATEGY").is_none_or(|strategy| !matches!(&*strategy[0].text, "none" | "empty"));
    script.disk = Arc::new(if has_files { Disk::with_repository() } else { Disk::empty() });
    let first = script.invocations.len();
    script.first_of_job = Some(first);
    let mut run_lines = |key: &str, script: &mut Script| {
        let mut status = Status::default();
        for line in setting(key).map(|lines| commands(root, lines, 0, script)).unwrap_or_default() {
            let source = Source { kind: Kind::Shell, text: &line.to_js_string(), first_line: line.line, ..source };
            status.add(script.in_process(|script| script.run(source, &mut environment)));
        }
        status
    };
    let mut status = run_lines("before_script", script);
    status.add(run_lines("script", script));
    run_lines("after_script", script);
    if let Some(line) = switched_off_at(setting("rules")) {
        script.switch_off(first, line);
    }
    match setting("allow_failure") {
        Some(allowed) if allowed.to_js_string() == "true" => script.swallow(&status, allowed.line),
        _ => script.settle(&status),
    }
}
