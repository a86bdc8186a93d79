//! `review-forked` and `fork-unavailable`: an instruction asks for a fork.

use super::change::Change;
use crate::base::catalog::Rule;
use crate::base::cause::{Cause, Place};
use crate::base::finding::{Claim, Finding};
use crate::base::parallel;
use crate::claude::posture::Forks;
use crate::language::ForkRequest;
use crate::map::{Instruction, Project};
use crate::source::syntax::text;

pub fn review_forked(change: &Change) -> Vec<Finding> {
    let advice = "Call a reviewer by name instead: a named agent always starts fresh.";
    let [olds, news] = change.changed_instructions(|_| false).map(|instructions| {
        findings(&instructions, Rule::ReviewForked, "This instruction sends a review to a fork", advice, |request| {
            request.is_review
        })
    });
    change.only_new(&olds, &news)
}

/// `config-unreadable`, for a file whose mentions of forks go on past a limit.
pub fn unread(change: &Change) -> Vec<Finding> {
    let finding = |instruction: &Instruction| {
        let path = &instruction.definition.real_path;
        let text = "It is too long or mentions forks too often, and is not read from here on.";
        let cause = Cause::new(Place::new(path, instruction.fork_requests().unread_from?), text);
        Some(Finding::new(Rule::ConfigUnreadable, path, Claim::OfSubject("cannot be checked"), cause).warning_if(true))
    };
    let [olds, news] = change
        .changed_instructions(|_| false)
        .map(|instructions| instructions.into_iter().filter_map(finding).collect::<Vec<_>>());
    change.only_new(&olds, &news)
}

pub fn fork_unavailable(change: &Change) -> Vec<Finding> {
    let is_closed = |project: &Project, instruction: &Instruction| {
        let posture = &project.scope_around(&instruction.dir).posture;
        // With an agent of that name, the call runs it.
        posture.forks == Forks::Closed && (posture.side_effect.is_none() || posture.rule.is_some())
    };
    let [mut olds, mut news] = change
        .changed_instructions(|instruction| is_closed(change.base, instruction) != is_closed(change.head, instruction));
    olds.retain(|instruction| is_closed(change.base, instruction));
    news.retain(|instruction| is_closed(change.head, instruction));
    let advice = "Forks are closed here, so the call will fail. Name an agent instead.";
    let [olds, news] = [olds, news].map(|instructions| {
        findings(&instructions, Rule::ForkUnavailable, "This instruction asks for a fork", advice, |request| {
            !request.typed_by_person
        })
    });
    change.only_new(&olds, &news)
}

fn findings(
    instructions: &[&Instruction],
    rule: Rule,
    headline: &str,
    advice: &str,
    fires: fn(&ForkRequest) -> bool,
) -> Vec<Finding> {
    let in_file = |instruction: &&Instruction| -> Vec<Finding> {
        let definition = &instruction.definition;
        let finding = |request: &ForkRequest| {
            let line = text::line(&definition.document.text, request.line).unwrap_or_default();
            let cause = Cause::new(Place::new(&definition.real_path, request.line), advice);
            Finding::new(rule, &definition.real_path, Claim::Whole(headline.to_owned()), cause)
                .with_detail(&crate::base::wording::excerpt(line, 300))
        };
        instruction.fork_requests().found.iter().filter(|request| fires(request)).map(finding).collect()
    };
    parallel::map(instructions, in_file).concat()
}
