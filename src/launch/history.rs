//! What a launch is given of an earlier conversation.

use super::invocation::Invocation;
use super::recogniser::names::TRANSCRIPT;
use crate::claude::flags::{Flags, Word};
use crate::flow::Label;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Continues,
    Resumes,
    /// A further turn on one SDK client.
    SameClient,
    /// Output or a transcript is put into its prompt.
    Piped,
}

#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub way: Way,
    pub line: u32,
    /// The earlier launch. `None` is the session of a person, or of whoever set off a hook.
    pub earlier: Option<usize>,
    pub is_guess: bool,
}

/// `flags` are those of each of a walk's `invocations`.
pub fn links(index: usize, invocations: &[Invocation], flags: &[Flags], is_hook: bool) -> Vec<Link> {
    let (own, own_flags) = (&invocations[index], &flags[index]);
    let link = |way: Way, line: u32, earlier: Option<usize>| Link { way, line, earlier, is_guess: false };
    let on_this_machine =
        || (own.first_of_job.unwrap_or(0)..index).rev().filter(|&other| !flags[other].keeps_no_session);
    let mut links = Vec::new();
    if let Some(client) = own.turn_after {
        let previous = (client..index).rfind(|&other| invocations[other].turn_after == Some(client));
        return vec![link(Way::SameClient, own.line, Some(previous.unwrap_or(client)))];
    }
    if let Some(session) = &own_flags.resume {
        let has_that_id = |&other: &usize| flags[other].session_id.as_ref().is_some_and(|id| id.text == session.text);
        let named =
            |label| if let Label::Identifier(launch) | Label::Output(launch) = label { Some(launch) } else { None };
        match own.resumed.labels().filter_map(named).last().or_else(|| on_this_machine().find(has_that_id)) {
            Some(earlier) => links.push(link(Way::Resumes, session.line, Some(earlier))),
            None if is_hook || own.resumed.has(TRANSCRIPT) => {
                links.push(link(Way::Resumes, session.line, on_this_machine().next()))
            }
            // An id from elsewhere is most likely that of whoever did the work.
            None => links.push(Link { is_guess: true, ..link(Way::Resumes, session.line, on_this_machine().next()) }),
        }
    } else if !own_flags.has_own_worktree
        && let Some(line) = own_flags.continues
    {
        let folder = |word: &Word| crate::source::path::normalize(&word.text);
        match on_this_machine().find(|&other| folder(&invocations[other].cwd) == folder(&own.cwd)) {
            Some(earlier) => links.push(link(Way::Continues, line, Some(earlier))),
            // A CI job's machine has no other sessions.
            None if own.first_of_job.is_none() && index == 0 => links.push(link(Way::Continues, line, None)),
            None => {}
        }
    }
    if own.input.has(TRANSCRIPT) {
        links.push(link(Way::Piped, own.line, None));
    }
    links.extend(
        own.input.outputs().filter(|&earlier| earlier < index).map(|earlier| link(Way::Piped, own.line, Some(earlier))),
    );
    links
}
