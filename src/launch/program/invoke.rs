//! A call: into one of the file's own functions, a method, or a library.

use tree_sitter::Node;

use super::calls::{Call, Process};
use super::value::{Map, Value};
use super::{CWD, ENV, Walk, sdk};
use crate::claude::flags::Word;
use crate::launch::disk::change_dir;
use crate::launch::gate::Status;
use crate::launch::grammar::children;
use crate::launch::invocation::Output;

/// Larger functions are walked once on their own, and not again at each call.
const MAX_INLINED_BYTES: usize = 6000;
/// A function with none of these cannot start Claude Code or build its arguments. Some lack their first
/// letter, so that they match in `camelCase` too.
const SIGNS: [&str; 13] = [
    "claude",
    "CLAUDE",
    "Claude",
    "query",
    "subprocess",
    "exec",
    "spawn",
    "--",
    "ptions",
    "etting",
    "ools",
    "eview",
    "rompt",
];

impl<'a> Walk<'a> {
    pub(super) fn call(&mut self, node: Node<'a>) -> Value {
        let line = self.line(node);
        let Some(callee) = ["function", "constructor"].into_iter().find_map(|name| node.child_by_field_name(name))
        else {
            return Value::unknown(line);
        };
        let (arguments, keywords) = self.arguments(node);
        let before = self.script.invocations.len();
        let own_result = self.own_function(node, callee, &arguments, &keywords);
        if self.script.invocations.len() > before {
            return own_result.unwrap_or(Value::unknown(line));
        }
        if self.text(callee).ends_with("exportVariable")
            && let [name, value] = &arguments[..]
        {
            self.script.export_to_later_steps(&format!("{}={}", name.word(line).text, value.word(line).text), line);
        }
        let access = self.access(callee);
        if own_result.is_none() {
            match (self.evaluate(access.as_ref().map_or(callee, |(object, _)| *object)), access) {
                (Value::Named(name), None) => return self.library_call(node, &name, &arguments, &keywords),
                (Value::Named(name), Some((_, method))) => {
                    return self.library_call(node, &format!("{name}.{method}"), &arguments, &keywords);
                }
                (Value::Client(client), Some((_, method))) if matches!(&*method, "query" | "send") => {
                    self.script.offset = node.start_byte();
                    return sdk::turn(client, arguments.first().or(keywords.option("prompt")), line, self.script);
                }
                (receiver, Some((object, method))) => {
                    let result = self.other_call(node, callee, &arguments, &keywords);
                    return result.unwrap_or_else(|| self.method(object, receiver, &method, &arguments, keywords));
                }
                (_, None) => {}
            }
        }
        let derived = || {
            let text: String = arguments.iter().map(Value::derived).chain([Word::unknown(0).text]).collect();
            Value::Text(Word::new(text, line))
        };
        self.other_call(node, callee, &arguments, &keywords).or(own_result).unwrap_or_else(derived)
    }

    fn arguments(&mut self, call: Node<'a>) -> (Vec<Value>, Map) {
        let given = call
            .child_by_field_name("arguments")
            .map(|list| if list.kind() == "template_string" { vec![list] } else { children(list) });
        let (named, positional): (Vec<Node>, Vec<Node>) = given
            .into_iter()
            .flatten()
            .partition(|part| matches!(part.kind(), "keyword_argument" | "dictionary_splat"));
        let argument = |part: Node<'a>| match part.kind() {
            "list_splat" | "spread_element" => Value::List(self.list_item(part)),
            _ => self.evaluate(part),
        };
        (positional.into_iter().map(argument).collect(), self.map(&named))
    }

    /// The result, if the callee is a function of this file.
    fn own_function(&mut self, call: Node<'a>, callee: Node<'a>, arguments: &[Value], keywords: &Map) -> Option<Value> {
        self.script.spend(self.line(call), self.functions.len() / 16);
        let own_name = self.text(callee).trim_start_matches("self.").trim_start_matches("this.");
        let (_, function) = *self.functions.iter().rfind(|(name, _)| *name == own_name)?;
        let is_inlined = function.byte_range().len() < MAX_INLINED_BYTES
            && !function.byte_range().contains(&call.start_byte())
            && self.script.has_room()
            && SIGNS.iter().any(|sign| self.text(function).contains(sign));
        Some(if is_inlined {
            self.enter(function, Some((arguments, keywords)))
        } else {
            Value::unknown(self.line(call))
        })
    }

    /// A function that is not known, given what can only be Claude Code's command line.
    fn other_call(&mut self, node: Node<'a>, callee: Node<'a>, arguments: &[Value], keywords: &Map) -> Option<Value> {
        let call =
            Call { name: self.text(callee), arguments, keywords, line: self.line(node), result: Output::Consumed };
        if self.is_test || !call.is_given_a_launch() {
            return None;
        }
        self.script.offset = node.start_byte();
        let (env, cwd) = self.process();
        call.start_process(
            &Process { env: &env, cwd: &cwd, is_python: self.is_python },
            self.use_of_result(node),
            self.script,
        )
    }

    fn library_call(&mut self, node: Node<'a>, name: &str, arguments: &[Value], keywords: &Map) -> Value {
        let (line, (env, cwd)) = (self.line(node), self.process());
        let first = arguments.first().map_or_else(Word::default, |first| first.word(line));
        match name.rsplit('.').next().unwrap_or_default() {
            "chdir" => self.set(CWD, Value::Text(change_dir(&cwd, &first))),
            "exit" => self.script.fatal.add(Status::of_test(&first.text)),
            "open" | "readFileSync" | "readFile" => return Value::Text(self.read_file(&first)),
            _ => {}
        }
        self.script.offset = node.start_byte();
        let process = Process { env: &env, cwd: &cwd, is_python: self.is_python };
        let call = Call { name, arguments, keywords, line, result: self.use_of_result(node) };
        let launched = match call.output_of_process() {
            Some(output) => call.start_process(&process, output, self.script),
            None if !self.is_test && call.is_given_a_launch() => call.start_process(&process, call.result, self.script),
            None => sdk::launch(&call, &process, self.script),
        };
        launched.unwrap_or_else(|| call.value(&process))
    }

    /// The program's own environment and folder.
    fn process(&self) -> (Value, Word) {
        (self.get(ENV).unwrap_or(Value::Nothing), self.get(CWD).map_or_else(Word::default, |cwd| cwd.word(0)))
    }

    /// Only a prompt is worth the read.
    pub(super) fn read_file(&mut self, name: &Word) -> Word {
        if name.text.ends_with(".md") || name.text.ends_with(".txt") {
            return self.script.contents(&self.process().1, name);
        }
        Word::new(Value::Text(name.clone()).derived(), name.line)
    }

    fn use_of_result(&self, call: Node) -> Output {
        let user =
            std::iter::successors(call.parent(), Node::parent).find(|parent| !parent.kind().starts_with("await"));
        let body = user
            .filter(|user| user.kind().starts_with("for_"))
            .and_then(|user| user.child_by_field_name("body"))
            .map_or("", |body| self.text(body));
        match user.map(|user| user.kind()) {
            _ if body.to_lowercase().contains("result") && (body.contains("break") || body.contains("return")) => {
                Output::FirstResultTaken
            }
            Some("expression_statement") => Output::Shown,
            _ => Output::Consumed,
        }
    }
}
