//! GitHub workflows and composite actions.

use std::collections::BTreeMap;

use super::shell::{self, Environment};
use super::{Invocation, Kind, ROOT, Script, Style, absolute, change_dir, program};
use crate::claude::flags::{UNKNOWN, Word};
use crate::source::path;
use crate::source::syntax::text::LineIndex;
use crate::source::syntax::{Node, Value, yaml};

const MAX_FILLED_BYTES: usize = 4096;

type Variables = BTreeMap<String, Word>;

pub fn read(path: &str, text: &str, script: &mut Script) {
    let root = match yaml::parse(text) {
        Ok(root) => root,
        Err(error) => return script.fail(error.line, "it is not valid YAML"),
    };
    let jobs = root.get("jobs").map_or(&[][..], Node::members).iter().map(|job| &job.value);
    let work_of_a_job = root.get("env").map_or(0, |env| env.weight() / 16);
    if !script.spend(1, text.matches("${{").count() * MAX_FILLED_BYTES / 8) {
        return;
    }
    for job in jobs.chain(root.get("runs")) {
        if !script.spend(job.line, work_of_a_job) {
            return;
        }
        let mut runner =
            Runner { path, workflow: &root, job, variables: Variables::new(), machine: Environment::in_dir("") };
        runner.machine.unattended = true;
        runner.variables = runner.with_env_of(&root);
        runner.variables = runner.with_env_of(job);
        let (steps, before) = (job.get("steps").map_or(&[][..], Node::items), script.invocations.len());
        steps.iter().for_each(|step| runner.step(step, script));
        let checks_us_out = |step: &&Node| {
            step.str_at("uses").is_some_and(|uses| uses.starts_with("actions/checkout@"))
                && step.at(&["with", "repository"]).is_none()
        };
        let Some(folder) = steps
            .iter()
            .find(checks_us_out)
            .and_then(|step| step.at(&["with", "path"]))
            .map(|path| runner.value(path, &runner.variables))
        else {
            continue;
        };
        for invocation in &mut script.invocations[before..] {
            invocation.checkout = path::normalize(folder.text.trim_start_matches(ROOT)).unwrap_or_default();
            invocation.cwd = if folder.is_known() {
                Word { line: invocation.cwd.line.max(folder.line), ..invocation.cwd.clone() }
            } else {
                folder.clone()
            };
        }
    }
}

struct Runner<'a> {
    path: &'a str,
    workflow: &'a Node,
    job: &'a Node,
    variables: Variables,
    /// What outlives a step.
    machine: Environment,
}

impl Runner<'_> {
    fn with_env_of(&self, level: &Node) -> Variables {
        let mut variables = self.variables.clone();
        let own = level.get("env").map_or(&[][..], Node::members);
        variables.extend(own.iter().map(|member| (member.key.clone(), self.value(&member.value, &self.variables))));
        variables
    }

    /// A value with its `${{ }}` expressions filled in where this file decides them.
    fn value(&self, node: &Node, variables: &Variables) -> Word {
        let text = if node.value == Value::Null { String::new() } else { node.to_js_string() };
        let (mut filled, mut rest) = (String::new(), &*text);
        while let Some((before, expression, after)) = rest
            .split_once("${{")
            .and_then(|(before, tail)| tail.split_once("}}").map(|(inner, after)| (before, inner, after)))
        {
            filled += before;
            match expression.trim() {
                "github.workspace" => filled += ROOT,
                "github.action_path" => filled += &absolute(path::parent(self.path)),
                name if let Some(value) = name
                    .strip_prefix("env.")
                    .and_then(|name| variables.get(name))
                    .filter(|value| value.text.len() < MAX_FILLED_BYTES) =>
                {
                    filled += &value.text.replace('\n', " ")
                }
                literal
                    if let Some(inner) = literal
                        .strip_prefix('\'')
                        .and_then(|rest| rest.strip_suffix('\''))
                        .filter(|inner| !inner.contains('\'')) =>
                {
                    filled += inner
                }
                _ => filled.push(UNKNOWN),
            }
            rest = after;
        }
        Word::new(filled + rest, node.line)
    }

    fn run_default<'n>(&'n self, step: &'n Node, key: &str) -> Option<&'n Node> {
        step.get(key)
            .or_else(|| [self.job, self.workflow].into_iter().find_map(|level| level.at(&["defaults", "run", key])))
    }

    fn step(&mut self, step: &Node, script: &mut Script) {
        let copied: usize = self.variables.values().map(|value| 4 + value.text.len() / 64).sum();
        if !script.spend(step.line, copied) {
            return;
        }
        let variables = self.with_env_of(step);
        let mut environment = self.machine.clone();
        environment.unknown_exports = [self.workflow, self.job, step].iter().any(|level| level.str_at("env").is_some());
        variables.iter().for_each(|(name, value)| environment.export(name, value.clone()));
        if let Some(run) = step.get("run") {
            if let Some(dir) = self.run_default(step, "working-directory") {
                environment.cwd = change_dir(&environment.cwd, &self.value(dir, &variables));
            }
            let code = self.value(run, &variables);
            if !code.text.contains("claude") && !code.text.contains("CLAUDE") && !code.text.contains("GITHUB_ENV") {
                return;
            }
            match self.run_default(step, "shell").and_then(Node::as_str).unwrap_or("bash") {
                shell if shell.starts_with("python") => {
                    program::run(self.path, Kind::Python, &code.text, code.line, &environment, script)
                }
                "pwsh" | "powershell" | "cmd" if code.text.contains("claude") => {
                    script.fail(code.line, "its shell is not one that forkfence reads")
                }
                _ => shell::run(&code.text, code.line, &mut environment, script),
            }
            (self.machine.installed, self.machine.has_cloned) = (environment.installed, environment.has_cloned);
            for (name, value) in environment.for_later_steps {
                // A step that may be skipped may not have set it.
                let value = if step.get("if").is_some() { Word::unknown(value.line) } else { value };
                self.variables.insert(name, value);
            }
        } else if let Some(uses) = step.get("uses").filter(|uses| uses.as_str().is_some_and(is_claude_action)) {
            script.invocations.push(self.action(step, uses, &variables, &environment));
        }
    }

    fn action(&self, step: &Node, uses: &Node, variables: &Variables, environment: &Environment) -> Invocation {
        let input = |name: &str| {
            step.at(&["with", name]).map(|node| self.value(node, variables)).filter(|word| !word.text.trim().is_empty())
        };
        let mut args = vec![
            Word::new("-p", uses.line),
            input("prompt").or(input("direct_prompt")).map_or_else(
                || Word::unknown(uses.line),
                |prompt| Word::new(format!("{} ", prompt.text.trim_start_matches('-')), prompt.line),
            ),
        ];
        args.extend(input("claude_args").as_ref().map(claude_args).unwrap_or_default());
        // Before v1 the action had an input for this.
        if uses.as_str().is_some_and(|uses| uses.ends_with("@beta") || uses.contains("@v0")) {
            args.extend(input("disallowed_tools").into_iter().flat_map(|tools| {
                [Word::new("--disallowedTools", tools.line), Word::new(tools.text.replace('\n', ","), tools.line)]
            }));
        }
        let (env, cwd) = (environment.switches(), environment.cwd.clone());
        Invocation {
            line: uses.line,
            style: Style::Action,
            args,
            env,
            env_unknown: environment.unknown_exports,
            cwd,
            user_settings: input("settings"),
            ..Default::default()
        }
    }
}

fn is_claude_action(uses: &str) -> bool {
    let name = uses.split('@').next().unwrap_or_default().to_lowercase();
    matches!(
        &*name,
        "anthropics/claude-code-action"
            | "anthropics/claude-code-action/base-action"
            | "anthropics/claude-code-base-action"
    )
}

/// Splits `claude_args` as the action does, which is not quite as a shell would.
fn claude_args(input: &Word) -> Vec<Word> {
    let lines: Vec<&str> =
        input.text.lines().map(|line| if line.trim_start().starts_with('#') { "" } else { line }).collect();
    // A backslash before a line end is no continuation there: it becomes a word, which a flag
    // takes for its value. A comment at the end of a line runs to the end of the input.
    let text = lines.join("\n").replace("\\\n", " '\u{E001}'\n");
    let is_comment = |at: &usize| text[..*at].ends_with([' ', '\t']) && shell_words::split(&text[..*at]).is_ok();
    let end = text.match_indices('#').map(|(at, _)| at).take(100).find(is_comment).unwrap_or(text.len());
    let Ok(parts) = shell_words::split(&text[..end]) else { return vec![Word::any_words(input.line)] };
    let (mut words, mut searched, mut lost) = (Vec::new(), 0, false);
    let line_starts = LineIndex::new(&text);
    for part in parts {
        let ahead = &text[searched..text.floor_char_boundary(searched + part.len() + MAX_FILLED_BYTES)];
        searched += ahead.find(&part).unwrap_or(0);
        let line = input.line + line_starts.line(searched) - 1;
        if part.starts_with("--") {
            lost = false;
        }
        if !lost {
            let spreads = part.starts_with(UNKNOWN) && !text[..searched].ends_with(['"', '\'']);
            words.push(Word { spreads, ..Word::new(&*part, line) });
        }
        lost |= part == "\u{E001}";
    }
    words
}
