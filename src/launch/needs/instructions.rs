//! The files and skills that a review is told to follow.

use std::collections::BTreeSet;

use anyhow::Result;

use super::brief::is_among;
use super::need::{Need, Requirement, State};
use super::permission::{Permission, Rules, Use};
use super::run::{Mode, Run};
use super::{plugins, steps};
use crate::base::wording::code;
use crate::claude::flags::Word;
use crate::source::path;
use crate::source::syntax::argument::Argument;

const READING_WORDS: [&str; 8] = ["read", "follow", "use", "apply", "load", "see", "consult", "instructions"];
const WRITING_WORDS: [&str; 9] = ["write", "save", "create", "update", "append", "output", "put", "add", "generate"];
const MAX_FILES: usize = 8;

pub(super) fn needs(run: &Run, reads: &mut BTreeSet<String>) -> Result<Vec<Need>> {
    let mut needs = run.where_it_starts(|mode, _| skill(run, mode));
    for name in given_files(run).iter().take(MAX_FILES) {
        needs.extend(file(run, name, "Claude Code does not start without it", reads)?);
    }
    for name in named_files(run).into_iter().take(MAX_FILES) {
        let need = file(run, &Word::new(name, run.brief.line), "the review goes on without it", reads)?;
        // `CLAUDE.md` may be in any folder, and is often named whether there is one or not.
        let is_a_path = path::has_folder(name);
        needs.extend(
            need.map(|need| match need.state {
                State::Unmet if !is_a_path => Requirement::Instructions.absent(need.because),
                _ => need,
            })
            .map(|need| need.minor_if(true)),
        );
    }
    Ok(needs)
}

/// The files that its flags and inputs name.
fn given_files(run: &Run) -> Vec<Word> {
    let input =
        |name: &str| run.input(name).and_then(|input| Some(Word::new(input.expression.as_text()?.trim(), input.line)));
    let of_flags = run.flags.instruction_files.iter().chain(&run.flags.settings).chain(&run.flags.mcp_configs).cloned();
    let given = of_flags.chain(input("settings")).chain(input("prompt_file"));
    given.filter(|name| !name.text.is_empty() && !name.text.contains(['{', '\n'])).collect()
}

/// The documents that its prompt tells it to read.
fn named_files<'a>(run: &'a Run) -> BTreeSet<&'a str> {
    let has = |order: &[&str], words: &[&str]| order.iter().any(|word| is_among(word, words));
    let orders = run.brief.own_orders.iter().filter(|order| has(order, &READING_WORDS) && !has(order, &WRITING_WORDS));
    let is_document =
        |word: &&str| path::extension(word) == "md" && word.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    orders
        .flatten()
        .map(|word| word.trim_start_matches('@'))
        .filter(is_document)
        .filter(|word| !path::is_absolute(word) && !Argument::of(word).is_option() && path::name(word).len() > 3)
        .collect()
}

fn file(run: &Run, name: &Word, outcome: &str, reads: &mut BTreeSet<String>) -> Result<Option<Need>> {
    let Some(is_there) = run.site.has_file(name, reads)? else { return Ok(None) };
    let shown = code(&name.text);
    let folder = path::parent(&name.text);
    let makes_it = |step| {
        steps::names_file(step, &name.text)
            || (!folder.is_empty() && steps::words_of(step).any(|word| word.trim_end_matches('/') == folder))
    };
    let cause = run.at(
        name.line,
        format!(
            "It is told to read {shown}, which is not there, and {outcome}. Restore the file, or correct the path."
        ),
    );
    let need = match is_there {
        true => {
            Requirement::Instructions.met(run.at(name.line, format!("It is told to read {shown}, which is there.")))
        }
        false if run.earlier_steps().any(makes_it) => {
            Requirement::Instructions.unknown(run.at(name.line, format!("An earlier step may make {shown}.")))
        }
        // A file that was never committed may be made on the way, or be on a person's machine.
        false if !run.is_on_a_new_machine() || run.release.is_none() || run.earlier_steps().any(steps::is_opaque) => {
            Requirement::Instructions.absent(cause)
        }
        false => Requirement::Instructions.unmet(cause),
    };
    Ok(Some(need.keyed(&name.text)))
}

/// A skill with `allowed-tools` needs a rule, unless it is the very first word of a prompt in agent mode.
fn skill(run: &Run, mode: Mode) -> Option<Need> {
    let (rules, brief) = (Rules::new(run, mode), &run.brief);
    let is_typed = |name: &str| mode == Mode::Agent && brief.typed == Some(name);
    let own = brief
        .called_names
        .iter()
        .filter_map(|name| run.session.roster.skill(name))
        .map(|skill| &*skill.definition.name);
    // In tag mode Claude reviews and posts without Anthropic's plugin.
    let of_plugins = brief.called_names.iter().copied().filter(|name| {
        mode == Mode::Agent && plugins::command(run, name).is_some_and(|command| !command.allows.is_empty())
    });
    // The skill that is typed may call others by its own `allowed-tools`.
    let name =
        own.chain(of_plugins).find(|name| !is_typed(name) && rules.of(Use::Skill(name)) == Permission::Refused)?;
    let problem = format!(
        "Claude's call to the skill {} is refused, as one with `allowed-tools` needs a rule of its own.",
        code(name)
    );
    // With a document to follow too, it still has instructions.
    let need = Requirement::Instructions.unmet(rules.refusal(Use::Skill(name), &problem));
    Some(need.keyed(name).minor_if(!named_files(run).is_empty()))
}
