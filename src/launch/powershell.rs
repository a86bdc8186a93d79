//! Follows a PowerShell script from top to bottom. Branches and functions are read where they stand.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use tree_sitter::Node;

use super::command;
use super::disk::change_dir;
use super::environment::{Environment, either};
use super::gate::Status;
use super::grammar::{self, children};
use super::invocation::Output;
use super::kinds::{is_claude, names_claude};
use super::script::{Script, Source};
use crate::claude::flags::{UNKNOWN, Word};
use crate::source::path;

const MAX_WORDS: usize = 200;

pub fn run(source: Source, environment: &mut Environment, script: &mut Script) -> Status {
    let text = format!("{}\n", source.text);
    let Some(tree) = grammar::parse(
        &tree_sitter_powershell::LANGUAGE.into(),
        &LazyLock::new(Vec::new),
        &text,
        source.first_line,
        script,
    ) else {
        return Status::default();
    };
    let folder = vec![Word::new(path::parent(&environment.script), 0)];
    let variables = HashMap::from([("psscriptroot".to_owned(), folder)]);
    let mut walk = Walk {
        text: &text,
        first_line: source.first_line,
        environment,
        script,
        variables,
        output: source.output,
        status: Status::default(),
    };
    walk.words(tree.root_node());
    walk.status
}

struct Walk<'a> {
    text: &'a str,
    first_line: u32,
    environment: &'a mut Environment,
    script: &'a mut Script,
    /// By name in lower case.
    variables: HashMap<String, Vec<Word>>,
    output: Output,
    status: Status,
}

impl<'a> Walk<'a> {
    fn text(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default().trim()
    }

    /// Carries out a node, and gives its value.
    fn words(&mut self, node: Node<'a>) -> Vec<Word> {
        let (line, parts) = (self.first_line + node.start_position().row as u32, children(node));
        if !self.script.enter(line) {
            return Vec::new();
        }
        if node.kind() == "pipeline_chain" && self.text(node).contains("env:GITHUB_ENV") {
            self.export_to_later_steps(node, line);
        }
        let words = match (node.kind(), &parts[..]) {
            ("assignment_expression", [target, operator, value]) => self.assign(*target, self.text(*operator), *value),
            ("script_parameter" | "foreach_statement", _)
                if let Some(at) = parts.iter().position(|part| part.kind() == "variable") =>
            {
                if let Some(value) = parts.get(at + 1) {
                    _ = self.assign(parts[at], "in", *value);
                }
                parts.iter().skip(at + 2).for_each(|body| _ = self.words(*body));
                Vec::new()
            }
            ("pipeline_chain", [_, _, ..]) => self.pipeline(&parts),
            ("command", _) => self.command(node, line),
            ("variable", _) => self.variable(self.text(node), line),
            ("string_literal", _) => vec![Word::new(self.string(self.text(node), line), line)],
            ("command_argument_sep" | "redirection", _) => Vec::new(),
            ("generic_token" | "command_parameter" | "command_name" | "integer_literal" | "path_command_name", _) => {
                match self.text(node) {
                    splat if splat.starts_with('@') => self.variable(splat, line),
                    plain => vec![Word::new(self.interpolate(plain, line).replace('\\', "/"), line)],
                }
            }
            _ => {
                let mut words: Vec<Word> = parts.iter().flat_map(|part| self.words(*part)).collect();
                words.truncate(MAX_WORDS);
                words
            }
        };
        self.script.spend(line, words.iter().map(|word| word.text.len() / 16).sum());
        self.script.leave();
        words
    }

    fn assign(&mut self, target: Node<'a>, operator: &str, value: Node<'a>) -> Vec<Word> {
        let outer = std::mem::replace(&mut self.output, Output::Consumed);
        let mut words = self.words(value);
        self.output = outer;
        let name = self.text(target).rsplit('$').next().unwrap_or_default();
        if let Some((_, variable)) = name.split_once(':').filter(|(drive, _)| drive.eq_ignore_ascii_case("env")) {
            self.environment.export(variable, words.pop().unwrap_or_default());
            return Vec::new();
        }
        // `$info.FileName = "claude"`, and then its `Arguments`.
        if let Some(program) =
            name.strip_suffix(".Arguments").and_then(|info| self.variables.get(&key(&format!("{info}.FileName"))))
        {
            let command = started_process(&[program.clone(), words].concat());
            self.status.add(
                command::run(&command, &mut self.environment.clone(), Output::Consumed, self.script)
                    .unwrap_or_default(),
            );
            return Vec::new();
        }
        let before = self.variables.remove(&key(name)).unwrap_or_default();
        // A search for the program among the places where it may be.
        let program = words
            .iter()
            .find(|word| is_claude(&word.text))
            .filter(|_| operator == "in" || !words.iter().any(|word| word.text.starts_with('-')));
        let value = match operator {
            "+=" => [before, words].concat(),
            _ if let Some(program) = program => vec![program.clone()],
            _ if before.first().is_some_and(|first| is_claude(&first.text)) => either(&before, &words),
            _ => words,
        };
        self.variables.insert(key(name), value);
        Vec::new()
    }

    fn variable(&self, text: &str, line: u32) -> Vec<Word> {
        let name = text.trim_start_matches(['$', '@']).trim_matches(['{', '}']);
        match name.split_once(':') {
            Some(("env", variable)) if let Some(value) = self.environment.get(variable) => value,
            _ if let Some(value) = self
                .variables
                .get(&key(name))
                .filter(|value| value.iter().any(Word::is_known) || !names_claude(&key(name))) =>
            {
                value.clone()
            }
            _ if names_claude(&key(name)) => vec![Word::new("claude", line)],
            _ => vec![Word { spreads: text.starts_with('@'), ..Word::unknown(line) }],
        }
    }

    fn string(&self, literal: &str, line: u32) -> String {
        let quoted = literal.trim_matches('@');
        let inner = quoted.get(1..quoted.len().saturating_sub(1)).unwrap_or_default();
        if quoted.starts_with('\'') { inner.to_owned() } else { self.interpolate(inner, line) }
    }

    fn interpolate(&self, text: &str, line: u32) -> String {
        static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?-u)\$\{?(\w+:)?\w+\}?").expect("valid"));
        let value = |found: &Captures| {
            self.variable(&found[0], line)
                .iter()
                .map(|word| &word.text[..word.text.floor_char_boundary(2000)])
                .collect::<Vec<_>>()
                .join(" ")
        };
        VARIABLE.replacen(text, 50, value).replace("$(", &UNKNOWN.to_string())
    }

    /// `"A=1" >> $env:GITHUB_ENV`, or the same with `Out-File` or `Add-Content`.
    fn export_to_later_steps(&mut self, command: Node, line: u32) {
        let command = self.interpolate(self.text(command), line);
        if let Some(entry) = command.split(['"', '\'']).find(|piece| piece.contains('=')) {
            self.script.export_to_later_steps(entry, line);
        }
    }

    fn pipeline(&mut self, stages: &[Node<'a>]) -> Vec<Word> {
        let (outer_input, outer_output) = (self.environment.stdin.clone(), self.output);
        let mut words = Vec::new();
        for (index, stage) in stages.iter().enumerate() {
            self.output = if index + 1 < stages.len() { Output::Consumed } else { outer_output };
            words = self.words(*stage);
            let printed: Vec<&str> = words.iter().map(|word| &*word.text).collect();
            self.environment.stdin = Some(Word::new(printed.join(" "), words.first().map_or(0, |word| word.line)));
        }
        self.environment.stdin = outer_input;
        words
    }

    fn command(&mut self, node: Node<'a>, line: u32) -> Vec<Word> {
        let mut words: Vec<Word> = children(node).into_iter().flat_map(|part| self.words(part)).collect();
        let Some(program) = words.first_mut() else { return words };
        program.line = line;
        let name = program.text.to_lowercase();
        let operand =
            words[1..].iter().find(|word| !word.text.starts_with('-')).cloned().unwrap_or_else(|| Word::unknown(line));
        let environment = &mut *self.environment;
        match &*name {
            "cd" | "set-location" | "push-location" | "pushd" => {
                let next = change_dir(&environment.cwd, &operand);
                environment.dir_stack.push(std::mem::replace(&mut environment.cwd, next));
            }
            "pop-location" | "popd" => {
                environment.cwd = environment.dir_stack.pop().unwrap_or_else(|| environment.cwd.clone())
            }
            "get-content" | "cat" | "gc" => return vec![self.script.contents(&environment.cwd, &operand)],
            "get-command" => return vec![operand],
            "join-path" => return Vec::from_iter(words.get(2).map(|rest| change_dir(&operand, rest))),
            _ => {
                if name == "start-process" {
                    words = started_process(&words[1..]);
                }
                self.script.offset = node.start_byte();
                let outer = std::mem::take(&mut self.script.stdout);
                self.status
                    .add(command::run(&words, &mut environment.clone(), self.output, self.script).unwrap_or_default());
                return vec![Word::new(
                    format!("{UNKNOWN}{}", std::mem::replace(&mut self.script.stdout, outer)),
                    line,
                )];
            }
        }
        Vec::new()
    }
}

/// A variable's name without its scope.
fn key(name: &str) -> String {
    name.rsplit(':').next().unwrap_or(name).to_lowercase()
}

/// The command in `Start-Process -FilePath claude -ArgumentList "-p", …`.
fn started_process(arguments: &[Word]) -> Vec<Word> {
    let is_own_option = |word: &&Word| word.text.starts_with('-') && word.text[1..].starts_with(char::is_uppercase);
    let split = |word: &Word| {
        let parts = shell_words::split(&word.text)
            .ok()
            .filter(|_| word.text.starts_with('-'))
            .unwrap_or_else(|| vec![word.text.clone()]);
        parts.into_iter().map(|part| Word::new(part, word.line)).collect::<Vec<_>>()
    };
    arguments.iter().filter(|word| !is_own_option(word)).flat_map(split).collect()
}
