//! Anthropic's own action: the version that a pin installs, and the flags that its inputs become.

use super::context::Context;
use crate::claude::flags::{UNKNOWN, Word};
use crate::claude::version::Version;
use crate::claude::{FORK_VARIABLE, SETTINGS_PATH};
use crate::launch::environment::Environment;
use crate::launch::invocation::{Invocation, Mistake, Output, Style};
use crate::launch::script::Script;
use crate::launch::trace;
use crate::source::syntax::Node;
use crate::source::syntax::text::LineIndex;

/// Each release's tag, the starts of its commit's and its tag's ids, and the Claude Code that it
/// installs. `scripts/action-versions.sh` writes it.
const RELEASES: &str = include_str!("action-versions.tsv");
const BASE_ACTION: &str = "anthropics/claude-code-base-action";
/// Stands for a backslash before a line end.
const BACKSLASH: &str = "\u{E001}";

pub fn is_claude_action(action: &str) -> bool {
    matches!(action, "anthropics/claude-code-action" | "anthropics/claude-code-action/base-action" | BASE_ACTION)
}

/// `None` for a pin that moves with each release, or that is newer than the table.
fn installed_by(pin: &str, comment: &str) -> Option<Version> {
    let commented_tag = comment.split_whitespace().find(|word| word.starts_with('v') && word.matches('.').count() == 2);
    let rows = || RELEASES.lines().map(|row| row.split('\t').collect::<Vec<_>>());
    let is_commit = pin.len() == 40;
    let by_pin = rows()
        .find(|row| row[0] == pin || (is_commit && row[1..3].iter().any(|id| !id.is_empty() && pin.starts_with(id))));
    by_pin.or_else(|| rows().find(|row| is_commit && Some(row[0]) == commented_tag))?[3].parse().ok()
}

pub fn invocation(
    step: &Node,
    uses: &Node,
    context: &Context,
    environment: &Environment,
    script: &mut Script,
) -> Invocation {
    let (input, line) = (|name: &str| context.input(step, name), uses.line);
    let (action, pin) = uses.as_str().and_then(|uses| uses.split_once('@')).unwrap_or_default();
    let comment = script.files.line(line).split_once('#').map_or("", |(_, comment)| comment);
    // The base action has a repository and releases of its own, which share only their oldest tags.
    let released = installed_by(pin, comment).filter(|version| action != BASE_ACTION || !version.has_forks());
    let is_before_v1 = pin == "beta"
        || pin.starts_with("v0")
        || released.is_some_and(|version| version <= Version::LAST_OF_THE_BETA_ACTION);
    let old_input = |name: &str| if is_before_v1 { input(name) } else { None };

    let prompt = input("prompt").or_else(|| input("direct_prompt")).or_else(|| old_input("override_prompt"));
    let prompt = prompt.map_or_else(
        || Word::new("", line),
        |text| Word::new(format!("{} ", text.text.trim_start_matches('-')), text.line),
    );
    let (flags, mut mistake) = input("claude_args").as_ref().map(split_flags).unwrap_or_default();
    let mut args = [vec![Word::new("-p", line), prompt.clone()], flags].concat();
    for (name, flag) in [("disallowed_tools", "--disallowedTools"), ("custom_instructions", "--append-system-prompt")] {
        args.extend(
            old_input(name)
                .into_iter()
                .flat_map(|value| [Word::new(flag, value.line), Word::new(value.text.replace('\n', ","), value.line)]),
        );
    }
    for (name, sign, advice) in [
        ("disallowed_tools", "(fork)", "Move the rule to `claude_args`, as `--disallowedTools 'Agent(fork)'`."),
        ("claude_env", FORK_VARIABLE, "Move the variable to the step's `env`."),
    ] {
        if let Some(ignored) = input(name).filter(|value| !is_before_v1 && value.text.contains(sign)) {
            mistake = Some(Mistake {
                line: ignored.line,
                reason: "version 1 of the action has no such input, and ignores it",
                advice,
            });
        }
    }
    let mut env = environment.switches();
    if let Some(entries) = old_input("claude_env") {
        let pairs = entries.text.lines().filter_map(|entry| entry.split_once(':'));
        env.extend(pairs.map(|(name, value)| {
            (name.trim().to_owned(), Word::new(value.trim().trim_matches(['"', '\'']), entries.line))
        }));
    }
    let shows_result = ["track_progress", "show_full_output", "display_report"]
        .iter()
        .any(|name| input(name).is_some_and(|value| value.text != "false"));
    let undelivered = if shows_result || step.get("id").is_some_and(|id| is_read(id, script)) {
        None
    } else if only_prints(&prompt.text) {
        Some("The code-review plugin posts nothing unless it is given `--comment`. Add that to the prompt.")
    } else if !is_before_v1 && input("settings").is_none() && cannot_post(&args, &environment.cwd, script) {
        Some(
            "It is told to post with `gh`, and is not allowed to run it. Add `--allowedTools 'Bash(gh pr:*)'` to `claude_args`.",
        )
    } else {
        None
    };
    Invocation {
        line,
        style: Style::Action,
        undelivered: undelivered.map(|why| (prompt.line, why)),
        args,
        stdin: input("prompt_file").map(|file| script.contents(&environment.cwd, &file)),
        env,
        env_unknown: environment.unknown_exports,
        cwd: environment.cwd.clone(),
        version: if input("path_to_claude_code_executable").is_some() { environment.installed } else { released },
        user_settings: input("settings").into_iter().chain(input("plugins").as_ref().map(as_settings)).collect(),
        // It stops at the first result.
        output: Output::FirstResultTaken,
        mistake,
        ..Invocation::default()
    }
}

/// Anthropic's code-review plugin posts nothing without `--comment`.
fn only_prints(prompt: &str) -> bool {
    let asks_to_post = ["--comment", "gh pr comment", "gh pr review", "post ", "Post ", "inline comment"]
        .iter()
        .any(|sign| prompt.contains(sign));
    prompt.trim_start().starts_with("/code-review:code-review") && !asks_to_post
}

/// `args` start with `-p` and the prompt. The action allows no shell command unless something says so.
fn cannot_post(args: &[Word], cwd: &Word, script: &mut Script) -> bool {
    let [_, prompt, flags @ ..] = args else { return false };
    // A skill brings its own permissions.
    if prompt.text.starts_with('/') || !["gh pr comment", "gh pr review"].iter().any(|verb| prompt.text.contains(verb))
    {
        return false;
    }
    let may_allow = |text: &str| {
        [
            "(gh",
            "Bash(*",
            "mcp__github",
            "ypassPermissions",
            "--dangerously",
            "--permission-",
            "--settings",
            "PermissionRequest",
        ]
        .iter()
        .any(|sign| text.contains(sign))
            || text.split([',', ' ', '"']).any(|tool| tool == "Bash")
    };
    let settings = script.contents(cwd, &Word::new(SETTINGS_PATH, 0));
    !may_allow(&settings.text) && flags.iter().all(|flag| flag.is_known() && !may_allow(&flag.text))
}

fn is_read(id: &Node, script: &Script) -> bool {
    script.files.holding(id.line).text.contains(&format!("steps.{}.outputs", id.to_js_string()))
}

/// The `plugins` input installs them for the user.
fn as_settings(plugins: &Word) -> Word {
    let enabled: serde_json::Map<_, _> =
        plugins.text.split_whitespace().map(|id| (id.to_owned(), true.into())).collect();
    Word::new(serde_json::json!({ "enabledPlugins": enabled }).to_string(), plugins.line)
}

/// Splits `claude_args` as the action does, which is not quite as a shell would.
fn split_flags(input: &Word) -> (Vec<Word>, Option<Mistake>) {
    let lines: Vec<&str> =
        input.text.lines().map(|line| if line.trim_start().starts_with('#') { "" } else { line }).collect();
    let text = lines.join("\n").replace("\\\n", &format!(" '{BACKSLASH}'\n"));
    let line_starts = LineIndex::new(&text);
    let line_at = |offset: usize| input.line + line_starts.line(offset) - 1;
    let closes_forks =
        |lost: &str| ["(fork)", FORK_VARIABLE, "--settings", "--disallowed"].iter().any(|sign| lost.contains(sign));

    let is_comment = |at: &usize| text[..*at].ends_with([' ', '\t']) && shell_words::split(&text[..*at]).is_ok();
    let end = text.match_indices('#').map(|(at, _)| at).take(100).find(is_comment).unwrap_or(text.len());
    let mut mistake = closes_forks(&text[end..]).then(|| Mistake {
        line: line_at(end),
        reason: "the action drops every flag after a `#` at the end of a line",
        advice: "Move the comment to a line of its own.",
    });
    let Ok(parts) = shell_words::split(&text[..end]) else { return (vec![Word::any_words(input.line)], mistake) };
    let (mut words, mut searched, mut backslash) = (Vec::<Word>::new(), 0, None);
    for part in parts {
        searched += text[searched..text.floor_char_boundary(searched + part.len() + 4096)].find(&part).unwrap_or(0);
        let spreads =
            part.starts_with(UNKNOWN) && trace::session(&part).is_none() && !text[..searched].ends_with(['"', '\'']);
        if part.starts_with("--") {
            backslash = None;
        }
        match backslash {
            Some(line) if closes_forks(&part) => {
                let reason =
                    "the action takes a backslash at the end of a line for the flag's value, and loses the real one";
                mistake = Some(Mistake {
                    line,
                    reason,
                    advice: "Delete the backslash, and put the value on its flag's line.",
                });
            }
            Some(_) => {}
            // With no value, the action loads every source.
            None if part.is_empty() && words.last().is_some_and(|flag| flag.text == "--setting-sources") => {
                _ = words.pop()
            }
            None if part == "--setting-sources=" => {}
            None => words.push(Word { spreads, ..Word::new(&*part, line_at(searched)) }),
        }
        if part == BACKSLASH {
            backslash = Some(line_at(searched));
        }
    }
    (words, mistake)
}
