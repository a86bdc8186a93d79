//! A step that uses one of Anthropic's actions, as the flags that its inputs become.

use std::sync::Arc;

use super::action_args::{self, Arguments};
use super::action_release::{Behaviour, Generation, Product, Release};
use super::context::Context;
use crate::ci::Step;
use crate::claude::FORK_VARIABLE;
use crate::claude::flags::Word;
use crate::launch::disk::absolute;
use crate::launch::environment::Environment;
use crate::launch::invocation::{ActionUse, Invocation, Mistake, Output, Style};
use crate::launch::script::Script;

/// The inputs of the beta that are flags.
const FLAG_INPUTS: [(&str, &str); 5] = [
    ("allowed_tools", "--allowedTools"),
    ("disallowed_tools", "--disallowedTools"),
    ("mcp_config", "--mcp-config"),
    ("custom_instructions", "--append-system-prompt"),
    ("append_system_prompt", "--append-system-prompt"),
];

pub fn release(step: &Step, script: &Script) -> Option<Release> {
    let comment = script.files.line(step.uses.as_ref()?.line).split_once('#').map_or("", |(_, comment)| comment);
    Release::of(step, comment)
}

pub fn invocation(
    step: &Step,
    release: Release,
    context: &Context,
    environment: &Environment,
    script: &mut Script,
) -> Invocation {
    let line = step.uses.as_ref().map_or(step.line, |uses| uses.line);
    let input = |name: &str| context.input(step, name).filter(|_| release.has_input(name));
    // A prompt under another version's input never starts it, but says what it is for.
    let prompt = [release.prompt_input(), "prompt", "direct_prompt", "override_prompt"]
        .iter()
        .find_map(|name| context.input(step, name));
    let prompt = prompt.map_or_else(
        || Word::new("", line),
        |text| Word::new(format!("{} ", text.text.trim_start_matches('-')), text.line),
    );
    let arguments = input("claude_args").map(|given| action_args::split(&given, release)).unwrap_or_default();
    let mut args = [vec![Word::new("-p", line), prompt], arguments.words.clone()].concat();
    for (name, flag) in FLAG_INPUTS {
        let words = |value: Word| [Word::new(flag, value.line), Word::new(value.text.replace('\n', ","), value.line)];
        args.extend(input(name).into_iter().flat_map(words));
    }
    let mut env = environment.switches();
    if let Some(entries) = input("claude_env") {
        let pairs = entries.text.lines().filter_map(|entry| entry.split_once(':'));
        env.extend(pairs.map(|(name, value)| {
            (name.trim().to_owned(), Word::new(value.trim().trim_matches(['"', '\'']), entries.line))
        }));
    }
    if restores_configuration(release, context, step) {
        Arc::make_mut(&mut script.disk).restore(&absolute(".claude"));
    }
    let has_own_program = context.input(step, "path_to_claude_code_executable").is_some();
    Invocation {
        line,
        style: if release.product == Product::SecurityReview { Style::Remote } else { Style::Action },
        args,
        stdin: context.input(step, "prompt_file").map(|file| script.contents(&environment.cwd, &file)),
        env,
        env_unknown: environment.unknown_exports,
        cwd: environment.cwd.clone(),
        version: if has_own_program { environment.installed } else { release.installs },
        user_settings: input("settings").into_iter().chain(input("plugins").as_ref().map(as_settings)).collect(),
        // It stops at the first result.
        output: Output::FirstResultTaken,
        mistake: lost_posture(step, release, &arguments, context),
        action: Some(ActionUse { release, arguments }),
        ..Invocation::default()
    }
}

/// On a pull request it puts the base's `.claude` back, whatever an earlier step did to it.
fn restores_configuration(release: Release, context: &Context, step: &Step) -> bool {
    let scenarios = context.job.reaching(step);
    release.product == Product::Main
        && release.has(Behaviour::RestoresConfiguration)
        && !scenarios.is_empty()
        && scenarios.iter().all(|scenario| scenario.trigger.is_pull_request() || scenario.trigger.is_comment())
}

fn lost_posture(step: &Step, release: Release, arguments: &Arguments, context: &Context) -> Option<Mistake> {
    let ignored_inputs = [
        ("disallowed_tools", "(fork)", "Move the rule to `claude_args`, as `--disallowedTools 'Agent(fork)'`."),
        ("claude_env", FORK_VARIABLE, "Move the variable to the step's `env`."),
    ];
    let ignored = ignored_inputs.into_iter().find_map(|(name, sign, advice)| {
        let value = context
            .input(step, name)
            .filter(|value| release.generation == Generation::V1 && value.text.contains(sign))?;
        Some(Mistake { line: value.line, reason: "version 1 of the action has no such input, and ignores it", advice })
    });
    let closes_forks = |lost: &str| ["(fork)", FORK_VARIABLE, "--settings"].iter().any(|sign| lost.contains(sign));
    let lost = arguments.losses.iter().find(|loss| closes_forks(&loss.text));
    ignored.or(lost.map(|loss| Mistake { line: loss.line, reason: loss.reason, advice: loss.advice }))
}

/// The `plugins` input installs them for the user.
fn as_settings(plugins: &Word) -> Word {
    let enabled: serde_json::Map<_, _> =
        plugins.text.split_whitespace().map(|id| (id.to_owned(), true.into())).collect();
    Word::new(serde_json::json!({ "enabledPlugins": enabled }).to_string(), plugins.line)
}
