//! Which wrong values make Claude Code discard a settings file.
//!
//! The measured table is `settings-schema.json`, in a small subset of JSON Schema. A key that it
//! does not list is never at fault, nor is one beside the key that its `unlessBeside` names.

use std::sync::{LazyLock, OnceLock};

use foldhash::HashMap;
use serde_json::Value as Schema;
use serde_json::value::RawValue;

use crate::base::wording::code;
use crate::source::syntax::{Node, Value};

/// A file has few of the table's keys, so each entry is parsed when it is first needed.
#[derive(serde::Deserialize)]
struct Table {
    #[serde(borrow)]
    properties: HashMap<&'static str, Entry>,
    #[serde(borrow, rename = "$defs")]
    definitions: HashMap<&'static str, Entry>,
}

#[derive(serde::Deserialize)]
#[serde(transparent)]
struct Entry {
    #[serde(borrow)]
    source: &'static RawValue,
    #[serde(skip)]
    parsed: OnceLock<Schema>,
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| serde_json::from_str(include_str!("settings-schema.json")).expect("the table is valid JSON"));

impl Entry {
    fn schema(&self) -> &Schema {
        self.parsed.get_or_init(|| serde_json::from_str(self.source.get()).expect("the table is valid JSON"))
    }
}

#[derive(Debug)]
pub struct Violation<'a> {
    pub node: &'a Node,
    /// Such as "`cleanupPeriodDays` is a string, not a whole number".
    pub message: String,
    /// The JSON to put in the value's place.
    pub repair: Option<String>,
}

pub fn check_settings(root: &Node) -> Option<Violation<'_>> {
    check(root, &serde_json::json!({"type": "object"}), "")
        .or_else(|| check_members(root, |key| TABLE.properties.get(key).map(Entry::schema), ""))
        .or_else(|| misplaced_hooks(root))
}

/// An agent's frontmatter is held to the same standard for hooks, and to none for the rest.
pub fn check_agent_hooks(root: &Node) -> Option<Violation<'_>> {
    let declared = root.get("hooks").and_then(|hooks| match &hooks.value {
        Value::Map(_) => check(hooks, TABLE.properties["hooks"].schema(), "hooks"),
        Value::Null | Value::Bool(false) | Value::Number(0.0) => None,
        Value::String(text) if text.is_empty() => None,
        _ => Some(Violation {
            node: hooks,
            message: format!("`hooks` is {}, not a map of events", hooks.kind()),
            repair: None,
        }),
    });
    declared.or_else(|| misplaced_hooks(root))
}

fn misplaced_hooks(root: &Node) -> Option<Violation<'_>> {
    let message =
        "This looks like a hook that can refuse calls, and it is not in a list under `hooks.PreToolUse`".to_owned();
    super::stray_hooks::find(root).map(|node| Violation { node, message, repair: None })
}

fn check<'a>(node: &'a Node, schema: &Schema, path: &str) -> Option<Violation<'a>> {
    if let Some(name) = schema["$ref"].as_str() {
        let (section, key) = name.rsplit_once('/')?;
        let section = if section == "#/$defs" { &TABLE.definitions } else { &TABLE.properties };
        return check(node, section[key].schema(), path);
    }
    let subject = || if path.is_empty() { "The file".to_owned() } else { code(path) };
    let fault = |problem: String| {
        Some(Violation { node, message: format!("{} {problem}", subject()), repair: repair(node, schema) })
    };
    if let Some(choices) = schema["anyOf"].as_array() {
        return check_choices(node, choices, path);
    }
    if !has_type(node, schema) {
        return fault(format!("is {}, not {}", node.kind(), expected_type(schema)));
    }
    if let Some(members) = schema["enum"].as_array().filter(|members| !members.iter().any(|member| is(node, member))) {
        let members: Vec<String> = members
            .iter()
            .map(|member| code(&member.as_str().map_or_else(|| member.to_string(), str::to_owned)))
            .collect();
        return fault(format!("is {}, not {}", code(&node.to_js_string()), members.join(" or ")));
    }
    let bound = |keyword: &str| schema[keyword].as_f64();
    match &node.value {
        Value::Number(number) if let Some(least) = bound("minimum").filter(|least| number < least) => {
            fault(format!("is below {least}"))
        }
        Value::Number(number) if let Some(floor) = bound("exclusiveMinimum").filter(|floor| number <= floor) => {
            fault(format!("is not above {floor}"))
        }
        Value::Number(number) if let Some(most) = bound("maximum").filter(|most| number > most) => {
            fault(format!("is above {most}"))
        }
        Value::String(text) if bound("minLength").is_some_and(|least| (text.len() as f64) < least) => {
            fault("is empty".into())
        }
        Value::String(text)
            if schema["pattern"]
                .as_str()
                .and_then(|pattern| regex::Regex::new(pattern).ok())
                .is_some_and(|pattern| !pattern.is_match(text)) =>
        {
            fault("does not have the form that Claude Code expects".into())
        }
        Value::List(items) if bound("minItems").is_some_and(|least| (items.len() as f64) < least) => {
            fault("is empty".into())
        }
        Value::List(items) if schema["items"].is_object() => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| check(item, &schema["items"], &format!("{path}[{index}]"))),
        Value::Map(_) => {
            let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Schema::as_str);
            if let Some(missing) = required.find(|key| node.get(key).is_none()) {
                return fault(format!("has no `{missing}`"));
            }
            check_members(node, |key| schema["properties"].get(key).or(schema.get("additionalProperties")), path)
        }
        _ => None,
    }
}

fn check_members<'a, 's>(
    node: &'a Node,
    schema_of: impl Fn(&str) -> Option<&'s Schema>,
    path: &str,
) -> Option<Violation<'a>> {
    node.live_members().into_iter().find_map(|member| {
        let schema = schema_of(&member.key)?;
        let is_overridden = schema["unlessBeside"].as_str().is_some_and(|other| node.get(other).is_some());
        let below = if path.is_empty() { member.key.clone() } else { format!("{path}.{}", member.key) };
        if is_overridden { None } else { check(&member.value, schema, &below) }
    })
}

/// If no choice fits, blames the one that the author most likely meant.
fn check_choices<'a>(node: &'a Node, choices: &[Schema], path: &str) -> Option<Violation<'a>> {
    let closeness = |choice: &Schema| {
        let tags = choice["properties"].as_object().into_iter().flatten();
        let tagged = tags.filter(|(key, schema)| {
            node.get(key)
                .is_some_and(|value| schema["enum"].as_array().is_some_and(|tag| tag.len() == 1 && is(value, &tag[0])))
        });
        (has_type(node, choice), tagged.count())
    };
    let faults: Option<Vec<_>> =
        choices.iter().map(|choice| Some((closeness(choice), check(node, choice, path)?))).collect();
    faults?.into_iter().rev().max_by_key(|(closeness, _)| *closeness).map(|(_, violation)| violation)
}

fn types(schema: &Schema) -> Vec<&str> {
    match &schema["type"] {
        Schema::Array(names) => names.iter().filter_map(Schema::as_str).collect(),
        one => one.as_str().into_iter().collect(),
    }
}

fn has_type(node: &Node, schema: &Schema) -> bool {
    let fits = |name: &&str| match (&node.value, *name) {
        (Value::Number(number), "integer") => number.fract() == 0.0,
        (Value::Number(number), "number") => number.is_finite(),
        (Value::Null, "null")
        | (Value::Bool(_), "boolean")
        | (Value::String(_), "string")
        | (Value::List(_), "array")
        | (Value::Map(_), "object") => true,
        _ => false,
    };
    let types = types(schema);
    types.is_empty() || types.iter().any(fits)
}

fn expected_type(schema: &Schema) -> String {
    let named = types(schema).into_iter().filter_map(|name| match name {
        "boolean" => Some("true or false"),
        "integer" => Some("a whole number"),
        "number" => Some("a number"),
        "string" => Some("a string"),
        "array" => Some("a list"),
        "object" => Some("an object"),
        _ => None,
    });
    named.collect::<Vec<_>>().join(" or ")
}

fn is(node: &Node, constant: &Schema) -> bool {
    match (&node.value, constant) {
        (Value::Null, Schema::Null) => true,
        (Value::Bool(a), Schema::Bool(b)) => a == b,
        (Value::Number(a), Schema::Number(b)) => Some(*a) == b.as_f64(),
        (Value::String(a), Schema::String(b)) => a == b,
        (Value::List(a), Schema::Array(b)) => a.is_empty() && b.is_empty(),
        _ => false,
    }
}

/// A string that should have lost its quotes, gained brackets, or been cased otherwise.
fn repair(node: &Node, schema: &Schema) -> Option<String> {
    let text = node.as_str()?;
    let quoted = Schema::from(text).to_string();
    let mut members = schema["enum"].as_array().into_iter().flatten();
    let recased = members
        .find(|member| member.as_str().is_some_and(|member| member.eq_ignore_ascii_case(text)))
        .map(Schema::to_string);
    let unquoted =
        matches!(serde_json::from_str(text), Ok(Schema::Bool(_) | Schema::Number(_))).then(|| text.trim().to_owned());
    let wrapped = (!text.contains(',')).then(|| format!("[{quoted}]"));
    let fits = |candidate: &String| {
        crate::source::syntax::json::parse(candidate).is_ok_and(|node| check(&node, schema, "").is_none())
    };
    [recased, unquoted, wrapped].into_iter().flatten().find(fits)
}
