//! Follows a shell script without running it.

mod branch;
mod builtin;
mod expand;
mod redirect;
mod tools;

use std::sync::{Arc, LazyLock};

use tree_sitter::Node;

use super::command;
use super::disk::change_dir;
use super::environment::{Code, Environment, Function};
use super::gate::Status;
use super::grammar::{self, Mask, children, fields};
use super::invocation::Output;
use super::kinds::{Kind, is_claude, names_claude};
use super::script::{Script, Source, TOO_MUCH};
use super::trace;
use crate::claude::flags::{UNKNOWN, Word};

/// The grammar takes memory by the square of a pipeline's length.
const MAX_PIPES: usize = 4000;
/// A function that has been called this often with no launch is not followed again.
const MAX_IDLE_CALLS: usize = 4;

static MASKS: LazyLock<Vec<Mask>> = LazyLock::new(|| {
    vec![
        // `*.@(ts|tsx)`
        Mask::new(r"[@?*+!](\([\w|.*-]+\))", b"()|", b'_'),
        // `case $a in (b) …`
        Mask::new(r"(?m)(?:\bin|;;|^)\s+(\()[^\s()]+(?:\([^()]*\))?\)\s", b"(", b' '),
        // `exec {log}>file`
        Mask::new(r"(\{\w+\})[<>]", b"{}", b' '),
        // `${A:-Bash(git *)}` and `${t:+$t|}`
        Mask::new(r"\$\{\w+:?[-+=?]((?:[^{}\n$]|\$\w|\$\{\w+\})*)\}", b"()|;&<>", b'_'),
        // `${text:$i:1}`
        Mask::new(r"\$\{\w+:(\$\w+:?\$?\w*|\w+:\$\w+)\}", b"$", b'_'),
        // `$((10#$x))` and `$((0x${hex}))`
        Mask::new(r"\b(\d+#|0x)\$", b"0123456789#x", b' '),
        // `[[ $a =~ ^\|(x)\{ ]]`
        Mask::new(r"(?m) =~ +(\S+) +\]\]", b"\\(){}|[]^#&;<>", b'_'),
        // `<<'END' &` and `<<END; next`
        Mask::new(r#"(?m)<<-?\s*['"]?\w+['"]?[^\n&]*\s(&)[ \t]*$"#, b"&", b' '),
        // `2>/dev/null <<<"$x"`
        Mask::new(r">\s*[&/\w]+ +(<<)<", b"<", b' '),
        // `x=$(a) 2>/dev/null`
        Mask::new(r#"=\S*\$\([^\n]*\)"? +(2>/dev/null)"#, b"2>/devnul", b' '),
        Mask::new(r"(\x00)", b"\0", b'_'),
    ]
});

/// Follows `source`, and leaves `environment` as it ends.
pub fn run(source: Source, environment: &mut Environment, script: &mut Script) -> Status {
    let Source { first_line, output, .. } = source;
    let text = format!("{}\n", source.text);
    if text.matches('|').count() > MAX_PIPES {
        script.fail(first_line, TOO_MUCH);
        return Status::default();
    }
    let Some(tree) = grammar::parse(&tree_sitter_bash::LANGUAGE.into(), &MASKS, &text, first_line, script) else {
        return Status::default();
    };
    grammar::note_errors(&tree, &text, first_line, script);
    environment.exits_on_failure |=
        text.lines().next().is_some_and(|line| line.starts_with("#!") && line.contains(" -e"));
    let code = Arc::new(Code { source: text, tree, first_line });
    let mut walk = Walk::over(&code, script);
    let status = walk.statement(code.tree.root_node(), environment, output);
    // A function that nothing here calls may still be called by whoever sources the file.
    if environment.parameters.is_none() && walk.script.trail.len() <= 1 {
        for function in environment.functions.values().filter(|function| Arc::ptr_eq(&function.code, &code)) {
            if !walk.script.called.contains_key(&function.id()) && walk.script.spend(first_line, environment.size()) {
                walk.capture(|walk| {
                    walk.in_process(|walk| walk.run_function(function, &mut environment.clone(), Output::Shown))
                });
            }
        }
    }
    status
}

impl Function {
    fn id(&self) -> (u32, usize) {
        (self.code.first_line, self.body.start)
    }
}

struct Walk<'a> {
    code: &'a Arc<Code>,
    source: &'a str,
    script: &'a mut Script,
    /// `$?`.
    last_status: Status,
    /// The status of the last `$(...)`, which an assignment takes for its own.
    substituted: Status,
    /// The variables that a function has made its own.
    locals: Vec<String>,
}

impl<'a> Walk<'a> {
    fn over(code: &'a Arc<Code>, script: &'a mut Script) -> Self {
        Self {
            code,
            source: &code.source,
            script,
            last_status: Status::default(),
            substituted: Status::default(),
            locals: Vec::new(),
        }
    }

    fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    fn line(&self, node: Node) -> u32 {
        self.code.first_line + node.start_position().row as u32
    }

    fn capture<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> (String, T) {
        let outer = std::mem::take(&mut self.script.stdout);
        let result = run(self);
        (std::mem::replace(&mut self.script.stdout, outer), result)
    }

    fn in_process(&mut self, run: impl FnOnce(&mut Self) -> Status) -> Status {
        let outer = std::mem::take(&mut self.script.fatal);
        let mut status = run(self);
        status.add(std::mem::replace(&mut self.script.fatal, outer));
        status
    }

    fn statement(&mut self, node: Node<'a>, environment: &mut Environment, output: Output) -> Status {
        if !self.script.spend(self.line(node), environment.size()) || !self.script.enter(self.line(node)) {
            return Status::default();
        }
        let status = match node.kind() {
            "command" if node.child_by_field_name("redirect").is_some() => {
                let redirects = self.redirects(node, environment);
                self.with_redirects(node, &redirects, environment, output)
            }
            "command" => self.command(node, &[], environment, output),
            "redirected_statement" => self.redirected(node, environment, output),
            "pipeline" => self.pipeline(&children(node), environment, output),
            "subshell" => self.in_process(|walk| walk.sequence(&children(node), &mut environment.clone(), output)),
            "list" => self.list(node, None, environment, output),
            "if_statement" => self.conditional(node, environment, output),
            "case_statement" => self.case(node, environment, output),
            "for_statement" => self.for_loop(node, environment, output),
            "while_statement" => self.while_loop(node, environment, output),
            "test_command" => self.test_status(node, environment),
            "negated_command" => node
                .named_child(0)
                .map(|inner| self.statement(inner, environment, output).negated())
                .unwrap_or_default(),
            _ if self.defines(node, environment) => std::mem::take(&mut self.substituted),
            _ => self.sequence(&children(node), environment, output),
        };
        self.script.leave();
        status
    }

    /// Carries out a statement that only sets something, and says whether `node` was one.
    fn defines(&mut self, node: Node<'a>, environment: &mut Environment) -> bool {
        self.substituted = Status::default();
        match node.kind() {
            "variable_assignment" => _ = self.assign(node, environment),
            "declaration_command" => self.declare(node, environment),
            "unset_command" => children(node).into_iter().for_each(|name| environment.unset(self.text(name))),
            "command_substitution" | "process_substitution" => _ = self.words(node, environment),
            "function_definition" => {
                if let Some((name, body)) = node.child_by_field_name("name").zip(node.child_by_field_name("body")) {
                    self.script.spend(self.line(node), environment.functions.len() / 8);
                    let function = Function { code: self.code.clone(), body: body.byte_range() };
                    Arc::make_mut(&mut environment.functions).insert(self.text(name).to_owned(), function);
                }
            }
            _ => return false,
        }
        true
    }

    fn assign(&mut self, node: Node<'a>, environment: &mut Environment) -> &'a str {
        let name = node.child_by_field_name("name").map_or("", |name| self.text(name));
        let appends = self.text(node).get(name.len()..).is_some_and(|rest| rest.starts_with("+="));
        let mut values = if appends { environment.get(name).unwrap_or_default() } else { Vec::new() };
        match node.child_by_field_name("value") {
            Some(array) if array.kind() == "array" => {
                children(array).into_iter().for_each(|item| values.extend(self.words(item, environment)))
            }
            value => {
                let added = value.map(|value| self.word(value, environment).text).unwrap_or_default();
                values =
                    vec![Word::new(values.first().map_or("", |old| &old.text).to_owned() + &added, self.line(node))];
            }
        }
        environment.set(name, values);
        name
    }

    fn declare(&mut self, node: Node<'a>, environment: &mut Environment) {
        let parts = children(node);
        let has_option = |letter: char| {
            parts.iter().any(|part| self.text(*part).starts_with('-') && self.text(*part).contains(letter))
        };
        let is_export = self.text(node).starts_with("export");
        let exports = (is_export || has_option('x')).then(|| !(is_export && has_option('n')));
        let is_local =
            ["local", "declare", "typeset"].iter().any(|word| self.text(node).starts_with(word)) && !has_option('g');
        for part in parts.iter().copied() {
            let name = match part.kind() {
                "variable_assignment" => self.assign(part, environment).to_owned(),
                _ => {
                    let word = self.word(part, environment);
                    let (name, value) =
                        word.text.split_once('=').map_or((&*word.text, None), |(name, value)| (name, Some(value)));
                    if let Some(value) = value {
                        environment.set(name, vec![Word::new(value, word.line)]);
                    }
                    environment.unknown_exports |= is_export && name.contains(UNKNOWN);
                    name.to_owned()
                }
            };
            if let Some(exported) = exports {
                environment.mark_exported(&name, exported);
            }
            if is_local {
                self.locals.push(name);
            }
        }
    }

    /// `after_redirects` are arguments that the grammar files under a redirection.
    fn command(
        &mut self,
        node: Node<'a>,
        after_redirects: &[Node<'a>],
        environment: &mut Environment,
        output: Output,
    ) -> Status {
        let parts: Vec<Node> = [fields(node, "name"), fields(node, "argument"), after_redirects.to_vec()].concat();
        let mut words = Vec::new();
        for (index, &part) in parts.iter().enumerate() {
            let expanded = self.words(part, environment);
            let expanded =
                self.set_elsewhere(&parts, index, &expanded, environment).map_or(expanded, |word| vec![word]);
            // A launch is where its command is run, or handed to a wrapper, wherever the program's name was first written.
            let is_handed_in = environment.parameters.iter().flatten().any(|given| is_claude(&given.text));
            words.extend(expanded.into_iter().map(|word| {
                if is_claude(&word.text) && !is_handed_in { Word { line: self.line(part), ..word } } else { word }
            }));
        }
        let assignments: Vec<Node> =
            children(node).into_iter().filter(|child| child.kind() == "variable_assignment").collect();
        let mut own = environment.clone();
        for assignment in &assignments {
            let name = self.assign(*assignment, &mut own);
            own.mark_exported(name, true);
        }
        let Some((program, arguments)) = words.split_first() else { return Status::default() };
        let function =
            environment.functions.get(&program.text).filter(|function| !self.script.running.contains(&function.id()));
        if let Some(function) = function.cloned() {
            own.parameters = Some(arguments.to_vec());
            let status = self.call(&function, &words, &mut own, output);
            if assignments.is_empty() {
                own.parameters = environment.parameters.take();
                *environment = own;
            }
            return status;
        }
        if let Some(status) = self.changes_course(program, arguments, environment, output) {
            return status;
        }
        if builtin::apply(&program.text, arguments, environment) {
            return Status::default();
        }
        self.script.offset = node.start_byte();
        command::run(&words, &mut own, output, self.script)
            .unwrap_or_else(|| tools::run(&program.text, arguments, environment, self.script))
    }

    /// The outside environment is taken as empty, except where a command makes no sense unless a variable is set:
    /// `"$CLAUDE_BIN" -p` and `--resume "$ID"`.
    fn set_elsewhere(
        &self,
        parts: &[Node],
        index: usize,
        expanded: &[Word],
        environment: &Environment,
    ) -> Option<Word> {
        let variable = self.text(parts[index]).trim_matches('"').strip_prefix('$')?.trim_matches(['{', '}']);
        let has_no_value = expanded.iter().all(|word| word.text.is_empty() || !word.is_known());
        let has_options = parts.get(index + 1).is_some_and(|next| index == 0 || self.text(*next).starts_with('-'));
        if has_no_value && has_options && names_claude(variable) {
            return Some(Word::new("claude", 0));
        }
        let name = variable.split([':', '?']).next()?;
        let is_required = name == variable || variable[name.len()..].trim_start_matches(':').starts_with('?');
        let is_a_session = matches!(self.text(parts[index.checked_sub(1)?]), "--resume" | "--session-id");
        let is_unset = has_no_value && is_required && environment.get(name).is_none() && !name.starts_with('(');
        (is_a_session && is_unset).then(|| Word::new(format!("{UNKNOWN}{name}"), self.line(parts[index])))
    }

    /// `exit`, `return`, and `source` of a file that can be read.
    fn changes_course(
        &mut self,
        program: &Word,
        arguments: &[Word],
        environment: &mut Environment,
        output: Output,
    ) -> Option<Status> {
        match (&*program.text, arguments) {
            (name @ ("exit" | "return"), _) => {
                let status =
                    arguments.first().map_or_else(|| self.last_status.clone(), |code| Status::of_test(&code.text));
                if arguments.first().is_some_and(|code| code.text == "0") {
                    self.script.swallow(&self.last_status, program.line);
                }
                if name == "exit" {
                    self.script.fatal.add(status.clone());
                }
                Some(status)
            }
            ("source" | ".", [name, ..]) => {
                let file = self.script.open_at(&environment.cwd, name)?;
                let outer = std::mem::replace(&mut environment.source_file, change_dir(&environment.cwd, name).text);
                let source = Source {
                    kind: Kind::Shell,
                    path: &file.path,
                    text: &file.text,
                    first_line: file.first_line,
                    output,
                };
                let status = self.script.call_into(&file, program.line, |script| run(source, environment, script));
                environment.source_file = outer;
                Some(status)
            }
            _ => None,
        }
    }

    fn call(&mut self, function: &Function, words: &[Word], environment: &mut Environment, output: Output) -> Status {
        let (is_elsewhere, before) = (!Arc::ptr_eq(&function.code, self.code), self.script.invocations.len());
        let idle_calls = self.script.called.get(&function.id()).copied();
        let is_first_call = idle_calls.is_none();
        let body = &function.code.source[function.body.clone()];
        let mentions = |text: &str| text.contains("claude") || text.contains("CLAUDE");
        // A large script calls its helpers thousands of times, mostly to no effect on a launch.
        let is_idle = idle_calls.is_some_and(|calls| calls >= MAX_IDLE_CALLS)
            && !body.contains("\"$@\"")
            && !body.contains("eval ");
        let may_matter = words.iter().any(|word| mentions(&word.text)) || (!is_idle && mentions(body));
        if !is_first_call && !may_matter && (is_idle || !self.script.has_room()) {
            self.script.print(&trace::derived(words.iter().map(|word| &*word.text)));
            return Status::default();
        }
        let launches_met = self.script.launches_met;
        if is_elsewhere {
            self.script.trail.push(words[0].line);
        }
        let mut status = self.run_function(function, environment, output);
        if is_elsewhere {
            self.script.trail.pop();
        }
        let idle_calls = if self.script.launches_met == launches_met { idle_calls.unwrap_or(0) + 1 } else { 0 };
        self.script.called.insert(function.id(), idle_calls);
        // A wrapper that is too involved to follow still runs the command that it is given.
        let is_given_a_launch =
            words.iter().skip(1).any(|word| word.text == "claude") && words.iter().any(|word| word.text == "-p");
        if is_given_a_launch && self.script.invocations.len() == before && is_first_call {
            status = command::run(words, &mut environment.clone(), output, self.script).unwrap_or(status);
        }
        status
    }

    fn run_function(&mut self, function: &Function, environment: &mut Environment, output: Output) -> Status {
        let root = function.code.tree.root_node();
        let Some(body) = root.named_descendant_for_byte_range(function.body.start, function.body.end) else {
            return Status::default();
        };
        self.script.called.entry(function.id()).or_default();
        self.script.running.push(function.id());
        let (outer, mut walk) = (environment.clone(), Walk::over(&function.code, self.script));
        let status = walk.statement(body, environment, output);
        walk.locals.iter().for_each(|name| environment.restore(name, &outer));
        self.script.running.pop();
        status
    }
}
