//! GitLab CI: each job's scripts, with what it takes from `extends` and `default`.

use std::sync::Arc;

use super::parse;
use crate::claude::flags::Word;
use crate::launch::disk::Disk;
use crate::launch::environment::Environment;
use crate::launch::gate::Status;
use crate::launch::kinds::Kind;
use crate::launch::script::{Script, Source};
use crate::source::syntax::{Member, Node};

/// GitLab's own limit on `extends`.
const MAX_ANCESTORS: usize = 11;
const NOT_JOBS: [&str; 5] = ["default", "variables", "workflow", "include", "spec"];

pub fn run(source: Source, _: &mut Environment, script: &mut Script) -> Status {
    // A component's inputs come first, as a document of their own.
    let header = source.text.find("\n---").filter(|_| source.text.contains("spec:")).map_or(0, |at| at + 1);
    let first_line = source.first_line + source.text[..header].matches('\n').count() as u32;
    let Some(root) = parse(Source { text: &source.text[header..], first_line, ..source }, script) else {
        return Status::default();
    };
    let (templates, jobs): (Vec<&Member>, Vec<&Member>) =
        root.members().iter().filter(|job| !NOT_JOBS.contains(&&*job.key)).partition(|job| job.key.starts_with('.'));
    for job in jobs {
        run_job(&root, &job.value, source, script);
    }
    // A template that no job here uses is there for other files.
    for template in templates.iter().filter(|template| source.text.matches(&*template.key).count() == 1) {
        if !source.text.contains(&format!("{}: &", template.key)) {
            run_job(&root, &template.value, source, script);
        }
    }
    Status::default()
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
    for variable in levels.iter().rev().filter_map(|level| level.get("variables")).flat_map(Node::members) {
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
    script.first_of_job = Some(script.invocations.len());
    let mut run_lines = |key: &str, script: &mut Script| {
        let mut status = Status::default();
        for line in setting(key).into_iter().flat_map(Node::one_or_many).flat_map(Node::one_or_many) {
            let source = Source { kind: Kind::Shell, text: &line.to_js_string(), first_line: line.line, ..source };
            status.add(script.in_process(|script| script.run(source, &mut environment)));
        }
        status
    };
    let mut status = run_lines("before_script", script);
    status.add(run_lines("script", script));
    run_lines("after_script", script);
    match setting("allow_failure") {
        Some(allowed) if allowed.to_js_string() == "true" => script.swallow(&status, allowed.line),
        _ => script.settle(&status),
    }
}
