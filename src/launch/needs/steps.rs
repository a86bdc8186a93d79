//! What the other steps of a job may have done, going by their names and their words.

use crate::ci::Step;
use crate::source::path;
use crate::source::syntax::text;

/// Actions whose names start with one of these bring no key, rule, plugin or diff.
const INERT_ACTIONS: [&str; 11] = [
    "actions/checkout",
    "actions/setup-",
    "actions/cache",
    "actions/upload-artifact",
    "actions/create-github-app-token",
    "astral-sh/setup-uv",
    "dtolnay/rust-toolchain",
    "oven-sh/setup-bun",
    "pnpm/action-setup",
    "step-security/harden-runner",
    "swatinem/rust-cache",
];
/// What these run is written elsewhere.
const TASK_RUNNERS: [&str; 6] = ["make", "just", "task", "run", "source", "mise"];
const SCRIPT_ENDINGS: [&str; 8] = ["sh", "py", "js", "mjs", "cjs", "ts", "rb", "ps1"];

/// Of prose or of code, without the quotes and the punctuation around them.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "`'\"()[]{}<>|&;,=*".contains(c));
    words.map(|word| word.trim_end_matches(['.', ':', '!', '?'])).filter(|word| !word.is_empty())
}

/// Of its script and its inputs.
pub fn words_of(step: &Step) -> impl Iterator<Item = &str> {
    step.run.iter().chain(step.with.values()).flat_map(|template| template.expression.texts()).flat_map(words)
}

/// Whether it names a file, in whichever folder.
pub fn names_file(step: &Step, file: &str) -> bool {
    let variables = step.env.values().flat_map(|template| template.expression.texts()).flat_map(words);
    words_of(step).chain(variables).any(|word| path::name(word) == path::name(file))
}

pub fn has_word(step: &Step, wanted: &[&str]) -> bool {
    words_of(step).any(|word| is_one_of(word, wanted))
}

pub fn uses(step: &Step, action: &str) -> bool {
    step.uses.as_ref().is_some_and(|uses| uses.target.eq_ignore_ascii_case(action))
}

/// Another project's action, or a script that is kept in a file, may do anything.
pub fn is_opaque(step: &Step) -> bool {
    match &step.uses {
        Some(uses) => !INERT_ACTIONS.iter().any(|inert| uses.name().starts_with(inert)),
        None => step.run.is_some() && (runs_a_task(step) || words_of(step).any(is_script)),
    }
}

/// A message such as "see the run" starts none.
fn runs_a_task(step: &Step) -> bool {
    let is_in_a_command = || {
        let commands = step.commands_around("");
        commands.is_empty()
            || commands.iter().flat_map(|command| &command.words).any(|word| is_one_of(word, &TASK_RUNNERS))
    };
    has_word(step, &TASK_RUNNERS) && is_in_a_command()
}

/// Whether it may write the user's own settings, or trust the folder.
pub fn may_configure_claude(step: &Step) -> bool {
    let is_claudes_script = |word: &str| path::extension(word) == "sh" && text::has_word(word, &["claude"]);
    has_word(step, &[".claude.json", "settings.json", "CLAUDE_CONFIG_DIR"]) || words_of(step).any(is_claudes_script)
}

/// The outputs of `producer` that it reads. The name is empty where it takes them all.
pub fn outputs_read<'a>(step: &'a Step, producer: &'a Step) -> impl Iterator<Item = &'a str> {
    let contexts = step.templates().chain(&step.conditions).flat_map(|template| template.expression.contexts());
    contexts.filter_map(|context| output_of(context, producer))
}

pub fn output_of<'a>(context: &'a str, producer: &Step) -> Option<&'a str> {
    match Vec::from_iter(context.split('.'))[..] {
        ["steps", id, "outputs", ref name @ ..] if Some(id) == producer.id.as_deref() => {
            Some(name.first().copied().unwrap_or_default())
        }
        _ => None,
    }
}

pub fn is_script(word: &str) -> bool {
    word.starts_with("./") || SCRIPT_ENDINGS.contains(&path::extension(word))
}

/// `/usr/bin/gh` is `gh`, and `origin/$NAME` is `NAME`.
pub fn is_one_of(word: &str, wanted: &[&str]) -> bool {
    wanted.contains(&path::name(word).trim_start_matches('$'))
}
