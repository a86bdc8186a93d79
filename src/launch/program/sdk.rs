//! The Agent SDK, whose options become Claude Code's flags.

use super::calls::{Call, Process};
use super::value::{Map, Value};
use crate::claude::flags::Word;
use crate::launch::invocation::{Invocation, Output, Style};
use crate::launch::script::Script;
use crate::launch::trace;

const MODULES: [&str; 4] =
    ["claude_agent_sdk", "claude_code_sdk", "@anthropic-ai/claude-agent-sdk", "@anthropic-ai/claude-code"];
const VALUES: [(&str, &str); 8] = [
    ("disallowed_tools", "--disallowedTools"),
    ("tools", "--tools"),
    ("setting_sources", "--setting-sources"),
    ("settings", "--settings"),
    ("agent", "--agent"),
    ("agents", "--agents"),
    ("resume", "--resume"),
    ("session_id", "--session-id"),
];
/// The option, the value that sets the flag, and the flag.
const SWITCHES: [(&str, &str, &str); 3] = [
    ("continue", "true", "--continue"),
    ("continue_conversation", "true", "--continue"),
    ("persist_session", "false", "--no-session-persistence"),
];
/// A client's prompt until its first turn.
const NO_PROMPT: &str = " ";

pub fn is_sdk(module: &str) -> bool {
    MODULES.contains(&module)
}

/// Records the launch, if the call is one of the SDK's, and gives its result.
pub fn launch(call: &Call, process: &Process, script: &mut Script) -> Option<Value> {
    let (module, function) = call.name.rsplit_once('.')?;
    let is_client = matches!(function, "ClaudeSDKClient" | "startup" | "prewarm" | "unstable_v2_createSession");
    if !is_sdk(module.trim_end_matches(".default")) || !(is_client || function == "query") {
        return None;
    }
    let (given, line) = (call.options(), call.line);
    let mut options = Map::default();
    match given.option("options") {
        Some(inner) => options.merge(inner),
        None if is_client => call.arguments.iter().take(1).for_each(|first| options.merge(first)),
        // All its arguments come from elsewhere.
        None => options.open = given.open || (given.entries.is_empty() && !call.arguments.is_empty()),
    }
    let prompt = given.option("prompt").map(|prompt| prompt.word(line).text).unwrap_or_default();
    let environment = call.environment(&options, process, !process.is_python);
    let launch = script.record(Invocation {
        line,
        style: Style::Sdk,
        args: [vec![Word::new("-p", line), Word::new(format!("{NO_PROMPT}{prompt}"), line)], flags(&options, line)]
            .concat(),
        env: environment.switches(),
        env_unknown: environment.unknown_exports,
        cwd: environment.cwd,
        output: if call.result == Output::FirstResultTaken { call.result } else { Output::Shown },
        ..Invocation::default()
    })?;
    Some(if is_client { Value::Client(launch) } else { Value::Text(Word::new(trace::output_of(launch), line)) })
}

/// Sends a prompt on a client that is already open.
pub fn turn(client: usize, prompt: Option<&Value>, line: u32, script: &mut Script) -> Value {
    let prompt = Word::new(format!("{NO_PROMPT}{}", prompt.unwrap_or(&Value::Nothing).word(line).text), line);
    let opened = &mut script.invocations[client];
    if opened.args[1].text == NO_PROMPT {
        opened.args[1] = prompt;
    } else {
        let mut next = Invocation { line, turn_after: Some(client), ..opened.clone() };
        next.args[1] = prompt;
        script.record(next);
    }
    Value::Client(client)
}

fn flags(options: &Map, line: u32) -> Vec<Word> {
    let flag = |name: &str, value: &Value| {
        let value = match value {
            Value::List(words) => Word::new(
                words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(","),
                words.first().map_or(line, |word| word.line),
            ),
            Value::Map(_) if name == "--tools" => Word::new("default", line),
            Value::Map(_) => Word::new(value.to_json().to_string(), line),
            other => other.word(line),
        };
        [Word::new(name, value.line), value]
    };
    let mut words: Vec<Word> =
        VALUES.iter().filter_map(|(option, name)| Some(flag(name, options.option(option)?))).flatten().collect();
    for (option, wanted, name) in SWITCHES {
        let value = options
            .option(option)
            .map(|value| value.word(line))
            .filter(|value| value.text.eq_ignore_ascii_case(wanted));
        words.extend(value.map(|value| Word::new(name, value.line)));
    }
    match options.option("system_prompt") {
        Some(Value::Map(preset)) => {
            words.extend(preset.option("append").into_iter().flat_map(|text| flag("--append-system-prompt", text)))
        }
        Some(text) => words.extend(flag("--system-prompt", text)),
        None => {}
    }
    if let Some(Value::Map(extra)) = options.option("extra_args") {
        for (name, value) in &extra.entries {
            let [name, value] = flag(&format!("--{name}"), value);
            words.push(Word::new(format!("{}={}", name.text, value.text), value.line));
        }
    }
    if options.open {
        words.push(Word::any_words(line));
    }
    words
}
