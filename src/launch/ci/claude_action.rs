//! A step that uses one of Anthropic's actions, as the flags that its inputs become.

use super::action_args::{self, Arguments};
use super::action_release::{Behaviour, Generation, Product, Release};
use super::context::Context;
use crate::ci::{JobRun, Step};
use crate::claude::FORK_VARIABLE;
use crate::claude::flags::Word;
use crate::flow::{Machine, Value, absolute};
use crate::launch::invocation::{ActionUse, Invocation, Mistake, Output, Style};
use crate::launch::recogniser::{Answer, Given, Recogniser, names};

/// The inputs of the beta that are flags.
const FLAG_INPUTS: [(&str, &str); 5] = [
    ("allowed_tools", "--allowedTools"),
    ("disallowed_tools", "--disallowedTools"),
    ("mcp_config", "--mcp-config"),
    ("custom_instructions", "--append-system-prompt"),
    ("append_system_prompt", "--append-system-prompt"),
];

pub fn release(step: &Step, machine: &Machine) -> Option<Release> {
    let comment = machine.files.line(step.uses.as_ref()?.line).split_once('#').map_or("", |(_, comment)| comment);
    Release::of(step, comment)
}

pub fn run(
    step: &Step,
    release: Release,
    job: &JobRun,
    recogniser: &Recogniser,
    machine: &mut Machine,
) -> Option<Answer> {
    if restores_configuration(release, job, step) {
        machine.state.disk.restore(&Value::text(absolute(".claude")));
    }
    let file = Context { job, machine }.given(step, "prompt_file");
    machine.state.stdin = file.map(|file| machine.contents(&file));
    let invocation = invocation(step, release, &Context { job, machine });
    let answer = recogniser.launch(invocation, Given::default(), machine)?;
    machine.state.status = answer.status.clone();
    Some(answer)
}

fn invocation(step: &Step, release: Release, context: &Context) -> Invocation {
    let mut started = Given::of(&[], context.machine).invocation();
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
    if let Some(entries) = input("claude_env") {
        let pairs = entries.text.lines().filter_map(|entry| entry.split_once(':'));
        started.env.extend(pairs.map(|(name, value)| {
            (name.trim().to_owned(), Word::new(value.trim().trim_matches(['"', '\'']), entries.line))
        }));
    }
    let origin = |name: &str| context.given(step, name).map(|value| value.origin).unwrap_or_default();
    let installed = context.machine.state.disk.packages.last().and_then(|package| names::pinned_version(package));
    let has_own_program = context.input(step, "path_to_claude_code_executable").is_some();
    Invocation {
        line,
        style: if release.product == Product::SecurityReview { Style::Remote } else { Style::Action },
        args,
        input: started.input.union(&origin(release.prompt_input())),
        resumed: origin("claude_args"),
        version: if has_own_program { installed } else { release.installs },
        user_settings: input("settings").into_iter().chain(input("plugins").as_ref().map(as_settings)).collect(),
        // It stops at the first result.
        output: Output::FirstResultTaken,
        mistake: lost_posture(step, release, &arguments, context),
        action: Some(ActionUse { release, arguments }),
        ..started
    }
}

/// On a pull request it puts the base's `.claude` back, whatever an earlier step did to it.
fn restores_configuration(release: Release, job: &JobRun, step: &Step) -> bool {
    let scenarios = job.reaching(step);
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
