//! What a review in a hook needs: an event that fires, a script that runs, and a way for its message to reach Claude.

use super::need::{Need, Requirement};
use crate::base::cause::{Cause, Place};
use crate::base::wording::code;
use crate::claude::hook_events::{self, Listener};
use crate::claude::hooks::Hook;
use crate::launch::hook::{HookEnding, HookRun};

const BLOCKS: i64 = 2;
const EXIT_1: &str = "A hook that exits 1 blocks nothing, and Claude is not shown why. Exit 2.";
const MISSHAPEN: &str = "This JSON blocks nothing. Print `\"decision\": \"block\"`, or `\"permissionDecision\": \"deny\"` inside `hookSpecificOutput`.";

/// What a hook's command does about reviewing.
#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// It runs a review, which gives up after so many seconds.
    Runs { time_limit: Option<u32> },
    /// It asks Claude to call this reviewer.
    Asks { name: &'a str, place: &'a Place },
    /// Its script is named as a review's, and may hold the work until one is done.
    Guards,
    /// It used to do one of those, and its script cannot be read.
    Unknown,
}

/// Of any kind of hook.
pub fn trigger(hook: &Hook) -> Need {
    let at = |line: u32, text: String| Cause::new(Place::new(&hook.place.path, line), text);
    if hook_events::listener(&hook.event).is_none() {
        let meant = hook_events::nearest(&hook.event).map(|meant| format!(" Did you mean `{meant}`?"));
        let text = format!(
            "Claude Code is not known to have the event {}, so the hook never fires.{}",
            code(&hook.event),
            meant.as_deref().unwrap_or_default()
        );
        return Requirement::Trigger.unmet(at(hook.event_line, text)).minor_if(meant.is_none());
    }
    if !hook_events::is_about_a_tool(&hook.event) || hook.may_match_a_tool() {
        return Requirement::Trigger.met(at(hook.event_line, "Its event fires, and its matcher can match.".to_owned()));
    }
    let meant = hook.tool_meant();
    let cure = meant.map_or("Name a tool.".to_owned(), |tool| {
        format!("A matcher is a tool's name alone, in its exact case: `{tool}`.")
    });
    let text = format!("The matcher {} matches no tool, so the hook never fires. {cure}", code(&hook.matcher));
    Requirement::Trigger.unmet(at(hook.matcher_line, text)).minor_if(meant.is_none())
}

/// Of a command hook.
pub fn of_command(hook: &Hook, run: &HookRun, purpose: Purpose) -> Vec<Need> {
    let mut needs = vec![trigger(hook), script(hook, run)];
    if needs[1].stops_the_review() {
        return needs;
    }
    match purpose {
        Purpose::Runs { time_limit } => {
            needs.extend([verdict(hook, run), time(hook, time_limit), before_the_tool(hook)].into_iter().flatten())
        }
        Purpose::Asks { name, place } => needs.push(request(hook, run, name, place)),
        Purpose::Guards => needs.extend(guard(run)),
        Purpose::Unknown => {}
    }
    needs
}

fn script(hook: &Hook, run: &HookRun) -> Need {
    let Some(obstacle) = run.obstacles.iter().find(|obstacle| obstacle.place == hook.place) else {
        return Requirement::Script.met(Cause::new(hook.place.clone(), "Its command can be run."));
    };
    let (file, outcome) = (code(&obstacle.path), "and a hook that fails blocks nothing");
    Requirement::Script.unmet(if obstacle.is_missing {
        Cause::new(
            hook.place.clone(),
            format!("{file} is not there, {outcome}. Restore the file, or correct the path."),
        )
    } else {
        let text = format!("{file} is not executable, {outcome}. Run `git update-index --chmod=+x` on it.");
        Cause::new(Place::new(&obstacle.path, 1), text)
    })
}

/// Why nothing that the hook says or decides reaches Claude.
fn unheard(hook: &Hook) -> Option<Cause> {
    let at = |line: u32, text: String| Some(Cause::new(Place::new(&hook.place.path, line), text));
    match hook.background_line {
        _ if hook_events::listener(&hook.event) == Some(Listener::Nobody) => at(
            hook.event_line,
            format!(
                "Claude is shown nothing that a hook says on {}. Use `Stop`, or a tool's event.",
                code(&hook.event)
            ),
        ),
        Some(line) => {
            at(line, "With `async` Claude does not wait for the hook, so it blocks nothing. Drop that.".to_owned())
        }
        None => None,
    }
}

/// Whether it prints one of these as a key or a value.
fn prints(ending: &HookEnding, names: &[&str]) -> bool {
    ending.stdout.split(|c: char| !c.is_ascii_alphabetic()).any(|word| names.contains(&word))
}

fn adds_context(ending: &HookEnding) -> bool {
    prints(ending, &["additionalContext"])
}

/// JSON in which a hook blocks, or gives Claude more to read.
fn speaks_in_json(ending: &HookEnding) -> bool {
    adds_context(ending)
        || (prints(ending, &["decision", "permissionDecision"]) && prints(ending, &["block", "deny", "ask"]))
}

fn blocks(ending: &HookEnding) -> bool {
    ending.status == Some(BLOCKS) || speaks_in_json(ending)
}

/// It means to block with JSON, in neither of the two forms that do.
fn is_misshapen(ending: &HookEnding) -> bool {
    let has_all = |names: &[&str]| names.iter().all(|name| prints(ending, &[name]));
    let is_well_formed = has_all(&["decision", "block"])
        || (has_all(&["hookSpecificOutput", "permissionDecision"]) && prints(ending, &["deny", "ask"]));
    ending.status == Some(0) && !adds_context(ending) && !is_well_formed
}

/// It gives a reason and exits 1, as if that would block.
fn objects_unheard(ending: &HookEnding) -> bool {
    ending.status == Some(1) && !ending.stderr.trim().is_empty()
}

fn verdict(hook: &Hook, run: &HookRun) -> Option<Need> {
    let decided = Vec::from_iter(run.endings.iter().filter(|ending| ending.follows_answer));
    let is_told_as_context = hook_events::listener(&hook.event) == Some(Listener::Output);
    Some(match (decided.iter().find(|ending| blocks(ending)), unheard(hook)) {
        (Some(ending), Some(_)) if hook.background_line.is_some() && adds_context(ending) => {
            return None;
        }
        (Some(_), Some(cause)) => Requirement::Delivery.unmet(cause),
        (Some(ending), None) if decided.iter().filter(|ending| blocks(ending)).all(|ending| is_misshapen(ending)) => {
            Requirement::Delivery.absent(Cause::new(ending.place.clone(), MISSHAPEN)).minor_if(true)
        }
        (Some(ending), None) => {
            Requirement::Delivery.met(Cause::new(ending.place.clone(), "Its verdict reaches Claude."))
        }
        (None, _)
            if run.endings.is_empty()
                || is_told_as_context
                || run
                    .endings
                    .iter()
                    .any(|ending| ending.status.is_none() && ending.follows_answer && ending.stderr.is_empty()) =>
        {
            Requirement::Delivery
                .unknown(Cause::new(hook.place.clone(), "Whether its verdict reaches Claude cannot be seen here."))
        }
        (None, _) => match decided.iter().find(|ending| objects_unheard(ending)) {
            Some(ending) => Requirement::Delivery.unmet(Cause::new(ending.place.clone(), EXIT_1)),
            // It may be meant only to keep a log.
            None => {
                let place =
                    decided.iter().max_by_key(|ending| ending.stderr.len()).map_or(&hook.place, |ending| &ending.place);
                Requirement::Delivery.absent(Cause::new(
                    place.clone(),
                    "Its verdict no longer blocks, or reaches Claude. Exit 2, with the reason on standard error.",
                ))
            }
        },
    })
}

fn guard(run: &HookRun) -> Option<Need> {
    if let Some(ending) = run.endings.iter().find(|ending| blocks(ending)) {
        return Some(Requirement::Delivery.met(Cause::new(ending.place.clone(), "Its message reaches Claude.")));
    }
    let ending = run.endings.iter().find(|ending| objects_unheard(ending))?;
    Some(Requirement::Delivery.absent(Cause::new(ending.place.clone(), EXIT_1)))
}

fn request(hook: &Hook, run: &HookRun, name: &str, place: &Place) -> Need {
    let listener = hook_events::listener(&hook.event);
    let asking = Vec::from_iter(
        run.endings.iter().filter(|ending| ending.stdout.contains(name) || ending.stderr.contains(name)),
    );
    let is_heard = |ending: &&HookEnding| {
        let by_status = ending.status.is_none_or(|status| status == BLOCKS)
            && ending.stderr.contains(name)
            && listener != Some(Listener::Output);
        let by_output = ending.status.is_none_or(|status| status == 0) && listener == Some(Listener::Output);
        by_status || (ending.stdout.contains(name) && (by_output || speaks_in_json(ending)))
    };
    let cause = match (asking.iter().any(is_heard), unheard(hook)) {
        _ if asking.is_empty() || listener == Some(Listener::Unknown) => {
            return Requirement::Delivery
                .unknown(Cause::new(place.clone(), "Whether this reaches Claude cannot be seen here."));
        }
        (true, Some(_)) if hook.background_line.is_some() && asking.iter().any(|ending| adds_context(ending)) => {
            return Requirement::Delivery
                .unknown(Cause::new(place.clone(), "This reaches Claude only on a later turn."));
        }
        (_, Some(cause)) => cause,
        (true, None) => return Requirement::Delivery.met(Cause::new(place.clone(), "Its request reaches Claude.")),
        (false, None) => {
            let how = match listener {
                Some(Listener::Output) => "Print it on standard output, and exit 0.",
                _ => {
                    "Print it on standard error and exit 2, or give it as `additionalContext` or the `reason` of a block."
                }
            };
            Cause::new(place.clone(), format!("Claude is never shown this request for {}. {how}", code(name)))
        }
    };
    Requirement::Delivery.unmet(cause)
}

fn time(hook: &Hook, own_limit: Option<u32>) -> Option<Need> {
    let (own_limit, (seconds, line)) = (own_limit?, hook.time_limit());
    let place = Place::new(&hook.place.path, line);
    if seconds >= f64::from(own_limit) {
        return Some(Requirement::Time.met(Cause::new(place, "The hook waits as long as its script does.")));
    }
    let text = format!(
        "The hook is cut off after {seconds} seconds and then blocks nothing, but its script gives the review {own_limit}. Raise `timeout`."
    );
    Some(Requirement::Time.absent(Cause::new(place, text)))
}

fn before_the_tool(hook: &Hook) -> Option<Need> {
    let at = |text: &str| Cause::new(Place::new(&hook.place.path, hook.event_line), text);
    match &*hook.event {
        "PreToolUse" => Some(Requirement::FailsOnRejection.met(at("It runs before the tool does."))),
        "PostToolUse" => Some(
            Requirement::FailsOnRejection
                .absent(at("After the tool has run, a bad verdict cannot stop it. Use `PreToolUse`.")),
        ),
        _ => None,
    }
}
