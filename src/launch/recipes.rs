//! Makefiles, justfiles and package.json: files that hand lines to a shell.

use std::collections::{BTreeSet, HashMap};

use super::shell::{self, Environment};
use super::{Script, absolute, change_dir};
use crate::claude::flags::{UNKNOWN, Word};
use crate::source::path;
use crate::syntax::{Node, json};

/// Bounds variables that refer to each other.
const MAX_EXPANSIONS: usize = 500;

pub fn read_package(path: &str, text: &str, script: &mut Script) {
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

fn run_if_relevant(code: &str, line: u32, environment: &Environment, script: &mut Script) {
    if code.to_lowercase().contains("claude") {
        shell::run(code, line, &mut environment.clone(), script);
    }
}

/// Lines with their numbers. One that ends in a backslash runs on into the next.
fn logical_lines(text: &str) -> Vec<(u32, String)> {
    let mut lines: Vec<(u32, String)> = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        match lines.last_mut().filter(|(_, last)| last.ends_with('\\')) {
            Some((_, last)) => *last += &format!("\n{line}"),
            None => lines.push((number, line.to_owned())),
        }
    }
    lines
}

/// A recipe's lines, each for a shell of its own unless `one_shell`.
fn run_recipe(lines: &[(u32, String)], one_shell: bool, environment: &Environment, script: &mut Script) {
    let bare = |code: &str| code.trim_start_matches([' ', '\t', '@', '-', '+']).to_owned();
    if !one_shell {
        return lines.iter().for_each(|(line, code)| run_if_relevant(&bare(code), *line, environment, script));
    }
    let Some((first, _)) = lines.first() else { return };
    let mut whole = String::new();
    for (line, code) in lines {
        let gap = ((line - first) as usize).saturating_sub(whole.matches('\n').count());
        whole += &("\n".repeat(gap) + &bare(code));
    }
    run_if_relevant(&whole, *first, environment, script);
}

#[derive(Clone, Default)]
struct MakeVariables {
    values: HashMap<String, Word>,
    exported: BTreeSet<String>,
    export_all: bool,
}

impl MakeVariables {
    /// Applies an assignment or an `export`, and says whether the line was one.
    fn assign(&mut self, text: &str, line: u32) -> bool {
        let text = text.split('#').next().unwrap_or_default().replace("\\\n", " ");
        let text = text.trim().trim_start_matches("override ");
        let (exports, text) = text.strip_prefix("export ").map_or((false, text), |rest| (true, rest));
        let Some((left, value)) = text.split_once('=') else {
            self.export_all |= text == "export" || text.starts_with(".EXPORT_ALL_VARIABLES");
            self.exported.extend(text.split_whitespace().filter(|_| exports).map(str::to_owned));
            return exports;
        };
        let name = left.trim_end_matches([':', '?', '+', '!']).trim();
        if name.contains([':', ' ']) {
            return false;
        }
        let old = self.values.get(name);
        let value = match left.chars().last() {
            Some('?') if let Some(old) = old => old.clone(),
            Some('+') => Word::new(format!("{} {}", old.map_or("", |old| &old.text), value.trim()), line),
            Some('!') => Word::unknown(line),
            _ => Word::new(value.trim(), line),
        };
        self.values.insert(name.to_owned(), value);
        self.exported.extend(exports.then(|| name.to_owned()));
        true
    }

    fn expand(&self, text: &str, budget: &mut usize) -> String {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            expanded += before;
            let mut depth = 0;
            let closes = |c: char| {
                depth += i32::from(matches!(c, '(' | '{')) - i32::from(matches!(c, ')' | '}'));
                depth <= 0
            };
            let end = after.find(closes).map_or(after.len(), |at| after.ceil_char_boundary(at + 1));
            *budget = budget.saturating_sub(1);
            match after[..end].trim_start_matches(['(', '{']).trim_end_matches([')', '}']) {
                "$" => expanded.push('$'),
                name if let Some(value) =
                    self.values.get(name).filter(|value| *budget > 0 && value.text.len() < 4096) =>
                {
                    expanded += &self.expand(&value.text, budget)
                }
                name if *budget > 0 && name.chars().all(|c| c.is_alphanumeric() || c == '_') => {}
                _ => expanded.push(UNKNOWN),
            }
            rest = &after[end..];
        }
        expanded + rest
    }
}

pub fn read_makefile(path: &str, text: &str, script: &mut Script) {
    let mut variables = MakeVariables::default();
    variables.values.insert("CURDIR".to_owned(), Word::new(absolute(path::parent(path)), 0));
    let mut per_target: HashMap<String, Vec<(u32, String)>> = HashMap::new();
    let mut recipes: Vec<(String, Vec<(u32, String)>)> = Vec::new();
    for (number, line) in logical_lines(text) {
        if let Some((_, recipe)) = recipes.last_mut().filter(|_| line.starts_with('\t')) {
            recipe.push((number, line));
        } else if !variables.assign(&line, number)
            && let Some((targets, rest)) = line.split('#').next().and_then(|line| line.split_once(':'))
        {
            match rest.split_once(';') {
                None if rest.contains('=') => targets.split_whitespace().for_each(|target| {
                    per_target.entry(target.to_owned()).or_default().push((number, rest.to_owned()))
                }),
                inline => recipes.push((
                    targets.to_owned(),
                    inline.map(|(_, code)| (number, code.to_owned())).into_iter().collect(),
                )),
            }
        }
    }
    let one_shell = recipes.iter().any(|(targets, _)| targets.trim() == ".ONESHELL");
    for (targets, lines) in recipes.iter().filter(|(_, lines)| !lines.is_empty()) {
        let mut variables = std::borrow::Cow::Borrowed(&variables);
        for (number, assignment) in targets.split_whitespace().filter_map(|target| per_target.get(target)).flatten() {
            variables.to_mut().assign(assignment, *number);
        }
        let expand = |text: &str| variables.expand(text, &mut { MAX_EXPANSIONS });
        let mut environment = Environment::in_dir(path::parent(path));
        for (name, value) in
            variables.values.iter().filter(|(name, _)| variables.export_all || variables.exported.contains(*name))
        {
            environment.export(name, Word::new(expand(&value.text), value.line));
        }
        run_recipe(
            &lines.iter().map(|(number, code)| (*number, expand(code))).collect::<Vec<_>>(),
            one_shell,
            &environment,
            script,
        );
    }
}

pub fn read_justfile(path: &str, text: &str, script: &mut Script) {
    let lines = logical_lines(text);
    let mut environment = Environment::in_dir(path::parent(path));
    let mut variables = HashMap::from([("justfile_directory()".to_owned(), environment.cwd.clone())]);
    let exports_all = lines.iter().any(|(_, line)| matches!(line.trim_end(), "set export" | "set export := true"));
    for (number, line) in lines.iter().filter(|(_, line)| !line.starts_with([' ', '\t', '#'])) {
        let Some((left, value)) = line.split_once(":=") else { continue };
        let value = just_value(value, *number);
        match left.split_whitespace().collect::<Vec<_>>()[..] {
            ["set", "working-directory"] => environment.cwd = change_dir(&environment.cwd, &value),
            [name] | ["export", name] => {
                if exports_all || left.starts_with("export ") {
                    environment.export(name, value.clone());
                }
                variables.insert(name.to_owned(), value);
            }
            _ => {}
        }
    }
    let is_body = |line: &str| line.starts_with([' ', '\t']) || line.is_empty();
    let mut attribute_dir = None;
    for block in lines.chunk_by(|_, (_, next)| is_body(next)) {
        let (number, header) = &block[0];
        if header.starts_with('[') {
            attribute_dir = header
                .split_once("working-directory")
                .map(|(_, rest)| just_value(rest.trim_matches([':', '(', ')', ']', ' ']), *number))
                .or(attribute_dir);
            continue;
        }
        let (mut environment, mut variables) = (environment.clone(), variables.clone());
        attribute_dir.take().into_iter().for_each(|dir| environment.cwd = change_dir(&environment.cwd, &dir));
        for parameter in header.split(':').next().unwrap_or_default().split_whitespace().skip(1) {
            let (name, value) = parameter
                .split_once('=')
                .map_or((parameter, Word::unknown(*number)), |(name, default)| (name, just_value(default, *number)));
            name.strip_prefix('$').into_iter().for_each(|name| environment.export(name, value.clone()));
            variables.insert(name.trim_start_matches(['$', '*', '+']).to_owned(), value);
        }
        let fill = |code: &str| {
            let mut pieces = code.split("{{");
            let first = pieces.next().unwrap_or_default().to_owned();
            pieces.fold(first, |filled, piece| match piece.split_once("}}") {
                Some((name, rest)) => {
                    filled + variables.get(name.trim()).map_or("\u{FFFC}", |value| &value.text) + rest
                }
                None => filled + "{{" + piece,
            })
        };
        let body: Vec<(u32, String)> = block[1..].iter().map(|(number, code)| (*number, fill(code))).collect();
        let shebang = body.first().map(|(_, first)| first.trim_start()).filter(|first| first.starts_with("#!"));
        if shebang.is_none_or(|shebang| shebang.contains("sh")) {
            run_recipe(&body, shebang.is_some(), &environment, script);
        }
    }
}

/// A string, or the default of `env("NAME", "default")`.
fn just_value(expression: &str, line: u32) -> Word {
    let expression = expression.trim();
    let default = expression
        .strip_prefix("env")
        .and_then(|call| call.strip_suffix(')')?.split_once(','))
        .map_or(expression, |(_, default)| default.trim());
    match shell_words::split(default).as_deref() {
        Ok([only]) if default.starts_with(['"', '\'']) && only.len() < 4096 => Word::new(only, line),
        _ => Word::unknown(line),
    }
}
