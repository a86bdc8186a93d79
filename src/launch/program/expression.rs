//! The value of an expression.

use tree_sitter::Node;

use super::Walk;
use super::value::{Map, Value};
use crate::claude::flags::Word;
use crate::launch::disk::change_dir;
use crate::launch::grammar::children;
use crate::launch::kinds::names_claude;
use crate::launch::trace;
use crate::source::path;

/// Names that mean the same in every program, with no import.
const GLOBALS: [&str; 15] = [
    "$",
    "require",
    "process",
    "JSON",
    "Object",
    "String",
    "Bun",
    "Deno",
    "dict",
    "str",
    "list",
    "open",
    "os",
    "subprocess",
    "asyncio",
];

pub fn member(object: &Value, key: &str, line: u32) -> Value {
    match object {
        Value::Named(name) => Value::Named(format!("{name}.{key}")),
        _ if matches!(key, "session_id" | "sessionId") && !matches!(object, Value::Map(_)) => {
            Value::Text(Word::new(trace::session_id_in(&object.derived()), line))
        }
        Value::Map(map) => {
            map.entries.get(key).cloned().unwrap_or(if map.open { Value::unknown(line) } else { Value::Nothing })
        }
        Value::Text(word) if key == "parent" && word.is_known() => {
            Value::Text(Word::new(path::parent(&word.text), line))
        }
        Value::Text(word) if key == "parents" && word.is_known() => {
            Value::List(path::ancestors(path::parent(&word.text)).map(|dir| Word::new(dir, line)).collect())
        }
        Value::List(words) if let Some(word) = key.parse().ok().and_then(|index: usize| words.get(index)) => {
            Value::Text(word.clone())
        }
        _ => Value::Text(Word::new(trace::derived([&object.derived(), key]), line)),
    }
}

impl<'a> Walk<'a> {
    pub(super) fn expression(&mut self, node: Node<'a>) -> Value {
        let (text, line) = (self.text(node), self.line(node));
        match node.kind() {
            "identifier" | "shorthand_property_identifier" | "attribute" | "member_expression"
                if let Some(value) = self.get(self.variable(node)) =>
            {
                value
            }
            "identifier" | "import" if GLOBALS.contains(&text) || text == "import" => Value::Named(text.to_owned()),
            // A constant from another module.
            "identifier" if text.len() > "claude".len() && names_claude(text) => Value::Text(Word::new("claude", line)),
            "none" | "null" | "undefined" => Value::Nothing,
            "integer" | "number" | "true" | "false" => Value::Text(Word::new(text, line)),
            "string" | "template_string" | "concatenated_string" => Value::Text(Word::new(self.string(node), line)),
            "list" | "tuple" | "array" | "expression_list" => {
                Value::List(children(node).into_iter().flat_map(|item| self.list_item(item)).collect())
            }
            "dictionary" | "object" => {
                self.copied_module(node).unwrap_or_else(|| Value::Map(self.map(&children(node))))
            }
            "attribute" | "member_expression" | "subscript" | "subscript_expression"
                if let Some((object, key)) = self.access(node) =>
            {
                member(&self.evaluate(object), &key, line)
            }
            "binary_operator" | "binary_expression" | "boolean_operator" => self.operation(node),
            "call" | "call_expression" | "new_expression" => self.call(node),
            "conditional_expression" | "ternary_expression" => {
                let mut values: Vec<Value> = children(node).into_iter().map(|part| self.evaluate(part)).collect();
                let last = values.pop().unwrap_or(Value::Nothing);
                if children(node).get(usize::from(self.is_python)).is_some_and(|test| self.is_unset_option(*test)) {
                    return last;
                }
                values.get(usize::from(!self.is_python)).map_or(Value::unknown(line), |first| first.either(&last, line))
            }
            "parenthesized_expression"
            | "await"
            | "await_expression"
            | "as_expression"
            | "satisfies_expression"
            | "non_null_expression" => node.named_child(0).map_or(Value::Nothing, |inner| self.evaluate(inner)),
            _ => {
                let parts: String = children(node).into_iter().map(|child| self.evaluate(child).derived()).collect();
                Value::Text(Word::new(trace::derived([&*parts]), line))
            }
        }
    }

    /// The two halves of `a.b` or `a["b"]`.
    pub(super) fn access(&mut self, node: Node<'a>) -> Option<(Node<'a>, String)> {
        let field = |names: [&str; 2]| names.into_iter().find_map(|name| node.child_by_field_name(name));
        let key = match node.kind() {
            "attribute" | "member_expression" => self.text(field(["attribute", "property"])?).to_owned(),
            "subscript" | "subscript_expression" => self.evaluate(field(["subscript", "index"])?).word(0).text,
            _ => return None,
        };
        Some((field(["object", "value"])?, key))
    }

    /// `{ ...sdk }`
    fn copied_module(&self, object: Node) -> Option<Value> {
        let spread = object.named_child(0).filter(|first| first.kind() == "spread_element")?;
        self.get(self.text(spread.named_child(0)?))
            .filter(|value| matches!(value, Value::Named(name) if super::sdk::is_sdk(name)))
    }

    fn string(&mut self, node: Node<'a>) -> String {
        let piece = |part: Node<'a>| match part.kind() {
            "string_start" | "string_end" => String::new(),
            "string" => self.string(part),
            "interpolation" | "template_substitution" => {
                part.named_child(0).map(|inner| self.evaluate(inner).word(0).text).unwrap_or_default()
            }
            _ => {
                let text =
                    self.text(part).replace("\\\n", "").replace("\\\"", "\"").replace("\\'", "'").replace("\\n", "\n");
                if part.named_child(0).is_some_and(|inner| inner.kind() == "escape_interpolation") {
                    text.replace("{{", "{").replace("}}", "}")
                } else {
                    text
                }
            }
        };
        children(node).into_iter().map(piece).collect()
    }

    pub(super) fn list_item(&mut self, item: Node<'a>) -> Vec<Word> {
        let line = self.line(item);
        match item.named_child(0).filter(|_| matches!(item.kind(), "list_splat" | "spread_element")) {
            Some(spread) => self.evaluate(spread).words(line),
            None => match self.evaluate(item).word(line) {
                // The program was looked up in some way that cannot be followed.
                word if !word.is_known()
                    && names_claude(
                        self.text(item).rsplit(['.', '(']).next().unwrap_or_default().trim_end_matches(')'),
                    ) =>
                {
                    vec![Word::new("claude", line)]
                }
                word => vec![Word { line, ..word }],
            },
        }
    }

    pub(super) fn map(&mut self, entries: &[Node<'a>]) -> Map {
        let mut map = Map::default();
        for &entry in entries {
            let key = ["key", "name"].into_iter().find_map(|name| entry.child_by_field_name(name));
            match (entry.kind(), key) {
                ("pair" | "keyword_argument", Some(key)) => {
                    let is_bare = entry.kind() == "keyword_argument" || key.kind() == "property_identifier";
                    let key = if is_bare {
                        self.text(key).to_owned()
                    } else {
                        self.evaluate(
                            key.named_child(0).filter(|_| key.kind() == "computed_property_name").unwrap_or(key),
                        )
                        .word(0)
                        .text
                    };
                    map.entries.insert(key, self.field(entry, "value"));
                }
                ("dictionary_splat" | "spread_element", _) => {
                    map.merge(&entry.named_child(0).map_or(Value::Nothing, |spread| self.evaluate(spread)))
                }
                _ => _ = map.entries.insert(self.text(entry).to_owned(), self.evaluate(entry)),
            }
        }
        map
    }

    pub(super) fn operation(&mut self, node: Node<'a>) -> Value {
        let line = self.line(node);
        let operator =
            node.child_by_field_name("operator").map_or("", |operator| self.text(operator).trim_end_matches('='));
        match (self.field(node, "left"), operator, self.field(node, "right")) {
            (Value::Nothing, "or" | "||" | "??", right) => right,
            (Value::Text(left), "or" | "||" | "??", right) if !left.is_known() => match right {
                Value::Named(_) => right,
                _ => right.if_claude().unwrap_or(Value::Text(left)),
            },
            (left, "or" | "||" | "??", _) => left,
            (Value::List(left), "+", right) => Value::List([left, right.words(line)].concat()),
            (left, "+", Value::List(right)) => Value::List([left.words(line), right].concat()),
            (left, "+", right) => Value::Text(Word::new(left.word(line).text + &right.word(line).text, line)),
            (Value::Text(left), "/", Value::Text(right)) => Value::Text(change_dir(&left, &right)),
            (Value::Map(mut left), "|", right) => {
                left.merge(&right);
                Value::Map(left)
            }
            (left, _, right) => Value::Text(Word::new(trace::derived([&*left.derived(), &right.derived()]), line)),
        }
    }

    /// Methods of lists, maps and paths. Those that change their receiver write it back.
    pub(super) fn method(
        &mut self,
        object: Node<'a>,
        receiver: Value,
        method: &str,
        arguments: &[Value],
        keywords: Map,
    ) -> Value {
        let line = self.line(object);
        let key = arguments.first().map(|key| key.word(line).text).unwrap_or_default();
        let second = arguments.get(1).cloned().unwrap_or(Value::Nothing);
        let changed = match (receiver, method) {
            (receiver, "copy" | "resolve" | "absolute" | "strip" | "trim" | "toString" | "slice")
                if arguments.is_empty() =>
            {
                return receiver;
            }
            // A template with something put in is much the same prompt.
            (Value::Text(template), "format" | "replace" | "replaceAll") if template.text.contains(' ') => {
                let filling: String = arguments.iter().chain(keywords.entries.values()).map(Value::derived).collect();
                return Value::Text(Word::new(template.text + &filling, line));
            }
            (Value::Text(file), "read_text") => return Value::Text(self.read_file(&file)),
            (file @ Value::Text(_), "read") => return file,
            (Value::Text(text), "split") if text.is_known() => {
                return Value::List(text.text.split_whitespace().map(|part| Word::new(part, line)).collect());
            }
            (Value::Text(separator), "join") if let [Value::List(words)] = arguments => {
                return joined(words, &separator.text, line);
            }
            (Value::List(words), "join") => return joined(&words, &key, line),
            (Value::List(words), "concat") => {
                return Value::List(
                    words.into_iter().chain(arguments.iter().flat_map(|more| more.words(line))).collect(),
                );
            }
            (Value::Map(map), "get") => {
                return map.entries.get(&key).cloned().unwrap_or(if map.open { Value::unknown(line) } else { second });
            }
            (Value::List(mut words), "append" | "push" | "extend") => {
                let added = |value: &Value| {
                    if method == "extend" || matches!(value, Value::List(_)) {
                        value.words(line)
                    } else {
                        vec![value.word(line)]
                    }
                };
                words.extend(arguments.iter().flat_map(added));
                Value::List(words)
            }
            (Value::Map(mut map), "update" | "setdefault" | "pop") => {
                match method {
                    "update" => arguments.iter().chain([&Value::Map(keywords)]).for_each(|more| map.merge(more)),
                    "pop" => _ = map.entries.remove(&key),
                    _ => _ = map.entries.entry(key).or_insert(second),
                }
                Value::Map(map)
            }
            (receiver, "get") => return member(&receiver, &key, line),
            (receiver, _) => return Value::Text(Word::new(receiver.derived(), line)),
        };
        self.set(self.variable(object), changed);
        Value::unknown(line)
    }
}

fn joined(words: &[Word], separator: &str, line: u32) -> Value {
    let separator = if separator.len() > 8 { " " } else { separator };
    Value::Text(Word::new(words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(separator), line))
}
