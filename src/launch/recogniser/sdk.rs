//! The Agent SDK, whose options become Claude Code's flags.

use std::sync::LazyLock;

use regex::Regex;

use super::{Given, Recogniser};
use crate::flow::{Label, Language, LibraryCall, Machine, Map, Origin, Shape, Value};
use crate::launch::invocation::{Invocation, Style};
use crate::source::path;

const MODULES: [&str; 4] =
    ["claude_agent_sdk", "claude_code_sdk", "@anthropic-ai/claude-agent-sdk", "@anthropic-ai/claude-code"];
const OPTION_CLASSES: [&str; 2] = ["ClaudeAgentOptions", "ClaudeCodeOptions"];
const CLIENTS: [&str; 4] = ["ClaudeSDKClient", "startup", "prewarm", "unstable_v2_createSession"];
const QUERY: &str = "query";
const TURNS: [&str; 2] = [QUERY, "send"];
const VALUES: [(&str, &str); 10] = [
    ("disallowed_tools", "--disallowedTools"),
    ("tools", "--tools"),
    ("setting_sources", "--setting-sources"),
    ("settings", "--settings"),
    ("managed_settings", "--managed-settings"),
    ("agent", "--agent"),
    ("agents", "--agents"),
    ("resume", "--resume"),
    ("session_id", "--session-id"),
    ("skills", "--sdk-skills"),
];
/// The option, the value that sets the flag, and the flag.
const SWITCHES: [(&str, bool, &str); 3] = [
    ("continue", true, "--continue"),
    ("continue_conversation", true, "--continue"),
    ("persist_session", false, "--no-session-persistence"),
];
const FOLDER_LISTS: [(&str, &str); 3] =
    [("plugins", "--plugin-dir"), ("additional_directories", "--add-dir"), ("add_dirs", "--add-dir")];
/// A client's prompt until its first turn.
const NO_PROMPT: &str = " ";
const CLIENT: Label = Label::Tag("client");

/// The result, if the call is one of the SDK's.
pub fn call(recogniser: &Recogniser, call: &LibraryCall, machine: &mut Machine) -> Option<Value> {
    if let Some(client) = call.receiver {
        let is_turn = TURNS.contains(&call.name) && client.origin.has(CLIENT);
        return is_turn.then(|| turn(recogniser, client, call, machine)).flatten();
    }
    let (_, function) = call.name.rsplit_once('.').filter(|(module, _)| MODULES.contains(module))?;
    let (given, is_client, line) = (machine.options_of(call), CLIENTS.contains(&function), machine.line);
    if OPTION_CLASSES.contains(&function) {
        let mut options = given;
        // These are there to be added to, even if they are not given.
        for (place, (name, empty)) in
            [("disallowed_tools", Value::list([])), ("env", Value::map(Map::default()))].into_iter().enumerate()
        {
            if options.option(name).is_none() && !options.is_open {
                options.set(name, machine.allocate(empty, machine.offset + 1 + place));
            }
        }
        return Some(machine.allocate(Value::map(options), machine.offset));
    } else if !is_client && function != QUERY {
        return None;
    }
    let mut options = Map::default();
    match given.option("options") {
        Some(inner) => machine.merge_into(&mut options, inner),
        None if is_client => machine.merge_into(&mut options, &call.argument(0)),
        // All its arguments come from elsewhere.
        None => options.is_open = given.is_open || (given.entries.is_empty() && !call.arguments.is_empty()),
    }
    let prompt = given.option("prompt").map(|prompt| machine.as_string(prompt)).unwrap_or_default();
    let mut args =
        [vec![Value::text("-p"), Value::concat([Value::text(NO_PROMPT), prompt])], flags(&options, machine)].concat();
    if options.option("setting_sources").is_none()
        && !options.is_open
        && let Some(pin) = old_version_line(machine)
    {
        args.extend(["--setting-sources", ""].map(|word| Value::text(word).at(pin)));
    }
    args[..2].iter_mut().for_each(|word| word.line = line);
    let before = machine.state.clone();
    machine.apply_options(&options, machine.language() != Language::Python);
    machine.state.stdin = None;
    let given = Given::of(&args, machine);
    let answer = recogniser.launch(Invocation { line, style: Style::Sdk, ..given.invocation() }, given, machine);
    let is_focused = machine.state.is_focused;
    (machine.state, machine.state.is_focused) = (before, is_focused);
    let answer = answer?;
    machine.throw_on_failure(&answer.status);
    // A stream of messages, which is not followed.
    let messages = Value::unknown(line).tainted(&answer.text.origin);
    Some(if is_client { messages.tainted(&Origin::from_iter([CLIENT])) } else { messages })
}

/// Sends a prompt on a client that is already open.
fn turn(recogniser: &Recogniser, client: &Value, call: &LibraryCall, machine: &mut Machine) -> Option<Value> {
    let (opened, line) = (client.origin.outputs().next()?, machine.line);
    let prompt = call.arguments.first().or(call.keywords.option("prompt")).map(|prompt| machine.as_string(prompt));
    let prompt = Value::concat([Value::text(NO_PROMPT), prompt.unwrap_or_default()]).at(line);
    let mut records = recogniser.records.borrow_mut();
    let first = &mut records.0.get_mut(opened)?.invocation;
    let (prompt_word, is_first_turn) = (super::words::word(&prompt), first.args.get(1)?.text == NO_PROMPT);
    // A loop over known prompts sends several turns from one line.
    let is_same_turn =
        first.args[1].line == line && (first.args[1].text == prompt_word.text || !prompt_word.is_known());
    if is_first_turn || is_same_turn {
        first.args[1] = prompt_word;
        return Some(client.clone());
    }
    let mut next = Invocation { line, turn_after: Some(opened), ..first.clone() };
    next.args[1] = prompt_word;
    drop(records);
    recogniser.launch(next, Given::default(), machine);
    Some(client.clone())
}

/// Version 0.1 of either SDK loads no settings unless it is told to. Gives the line that pins it.
fn old_version_line(machine: &mut Machine) -> Option<u32> {
    static PIN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?-u)claude[-_]agent[-_]sdk(?:": *"[~^]?| *== *)(\d+\.\d+)\."#).expect("valid"));
    if machine.language() == Language::Python {
        return None;
    }
    let script = machine.files.holding(machine.line).path.clone();
    path::ancestors(path::parent(&script)).find_map(|dir| {
        let file = machine.open(&path::join(dir, "package.json"))?;
        let (row, found) = file.text.lines().enumerate().find_map(|(row, line)| Some((row, PIN.captures(line)?)))?;
        Some((&found[1] == "0.1").then_some(file.first_line + row as u32))
    })?
}

fn flags(options: &Map, machine: &Machine) -> Vec<Value> {
    let flag = |name: &str, value: &Value| {
        let line = if value.line == 0 { machine.line } else { value.line };
        let words = machine.state.load(value).each(&mut |value| {
            let text = match &value.shape {
                Shape::Nothing => return Value::list([]),
                Shape::List(denied) if name == "--disallowedTools" && denied.is_empty() => return Value::list([]),
                Shape::Text(all) if name == "--sdk-skills" && &**all == "all" => return Value::list([]),
                Shape::List(items) => Value::joined(items, ",").at(items.first().map_or(line, |first| first.line)),
                Shape::Map(_) if name == "--tools" => Value::text("default").at(line),
                Shape::Map(_) => machine.to_json(value, 0).at(line),
                _ => value.clone().at(line),
            };
            Value::list([Value::text(name).at(text.line), text])
        });
        words.items()
    };
    let mut words =
        Vec::from_iter(VALUES.iter().filter_map(|(option, name)| Some(flag(name, options.option(option)?))).flatten());
    for (option, wanted, name) in SWITCHES {
        let is_given =
            |value: &&Value| value.settled().alternatives().iter().any(|choice| choice.shape == Shape::Bool(wanted));
        words.extend(options.option(option).filter(is_given).map(|value| Value::text(name).at(value.line)));
    }
    for (option, name) in FOLDER_LISTS {
        for item in options.option(option).map(|list| machine.state.load(list).items()).unwrap_or_default() {
            let mut plugin = Map::default();
            machine.merge_into(&mut plugin, &item);
            let folder = plugin.option("path").cloned().unwrap_or(if item.is_spread() {
                Value::unknown(item.line)
            } else {
                item
            });
            words.extend(flag(name, &folder));
        }
    }
    let map_at = |name: &str| match options.option(name).map(|value| machine.state.load(value).shape) {
        Some(Shape::Map(map)) => Some(map),
        _ => None,
    };
    match (map_at("system_prompt"), options.option("system_prompt")) {
        (Some(preset), _) => {
            words.extend(preset.option("append").into_iter().flat_map(|text| flag("--append-system-prompt", text)))
        }
        (None, text) => words.extend(text.into_iter().flat_map(|text| flag("--system-prompt", text))),
    }
    for (name, value) in map_at("extra_args").iter().flat_map(|extra| &extra.entries) {
        let has_value = value.shape != Shape::Nothing;
        words.extend(if has_value {
            flag(&format!("--{name}"), value)
        } else {
            vec![Value::text(format!("--{name}")).at(machine.line)]
        });
    }
    words.extend(options.is_open.then(|| Value::text(format!("--{}", crate::claude::flags::UNKNOWN)).at(machine.line)));
    words
}
