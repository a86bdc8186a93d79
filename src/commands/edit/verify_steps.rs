//! The step that reads a review's record, after each review that uses claude-code-action.

use anyhow::Result;

use super::ci_reviews::{self, CiReview};
use super::draft::Draft;
use super::files::{text_at, with_text};
use super::plan::Purpose;
use super::setup::{Setup, Strictness};
use super::step_list::{self, Insertion, StepList, members};
use super::workflow;
use crate::base::release;
use crate::base::wording::code;
use crate::check;
use crate::ci::Template;
use crate::source::syntax::{Node, yaml};

const BY_HAND: &str = "Add the step where Claude Code runs, or give its `stream-json` output to `forkfence verify -`.";
const PROMPTS: [&str; 3] = ["prompt", "prompt_file", "direct_prompt"];
/// Runners with such a word in a label cannot run the Action's container.
const WITHOUT_CONTAINERS: [&str; 5] = ["macos", "windows", "arm", "arm64", "slim"];

pub fn add(draft: &mut Draft, setup: &Setup) -> Result<()> {
    let reviews =
        check::audit_with(&draft.edits.snapshot, draft.site.focus, draft.options, |map, _| ci_reviews::of(map))?;
    if reviews.is_empty() {
        draft.edits.note("No workflow runs a review, so there is nothing to verify.".to_owned());
    }
    let unverified = Vec::from_iter(reviews.iter().filter(|review| !review.verified));
    let checks = workflow::check_steps(&draft.edits.snapshot)?;
    let only_warns = match setup.strictness {
        Some(strictness) => strictness == Strictness::WarnOnly,
        None => !checks.is_empty() && checks.iter().all(|step| step.only_warns_at().is_some()),
    };
    let in_use = workflow::action_in_use(&draft.edits.snapshot, &checks)?;
    let Some(action) = setup.action.clone().or(in_use).or_else(release::action) else {
        draft.edits.lacks_action |= !unverified.is_empty();
        return Ok(());
    };
    let mut after = draft.edits.snapshot.clone();
    // From the bottom up, so that the lines of the others stay where they are.
    for CiReview { place, is_guess, is_routine, .. } in unverified.into_iter().rev() {
        let source = text_at(&after, &place.path)?;
        let root = yaml::parse(&source).ok();
        let edited = match root.as_ref().and_then(|root| ReviewStep::at(root, place.line)) {
            None => Err(format!("It is no step of claude-code-action in this repository. {BY_HAND}")),
            Some(step) if !step.always_has_a_prompt() => {
                Err("Without a prompt it only answers mentions, and every other comment would fail the step."
                    .to_owned())
            }
            Some(step) if *is_guess || (!is_routine && step.waits_for_any_mention()) => {
                Err("It may be other work. If it is a review, name its workflow in the policy's `reviewers`."
                    .to_owned())
            }
            Some(step) => step.with_verify_step(&source, &action, only_warns),
        };
        match edited.map(|text| with_text(&after, &place.path, &text)) {
            Ok(Ok(edited)) => after = edited,
            Ok(Err(error)) => draft.edits.note(format!("{error:#}.")),
            Err(why) => draft.edits.note(format!("The review at {} is not verified. {why}", place.quoted())),
        }
    }
    if draft.edits.snapshot.changes(&after)?.is_empty() {
        return Ok(());
    }
    draft.edits.action = Some(action);
    let report = draft.audit(&after)?;
    draft.accept(Purpose::Verify, after, report)
}

/// A step that runs the action.
struct ReviewStep<'a> {
    step: &'a Node,
    list: StepList<'a>,
    list_index: usize,
    /// Of the step, or of its group, in the list.
    index: usize,
}

impl<'a> ReviewStep<'a> {
    fn at(root: &'a Node, line: u32) -> Option<Self> {
        let is_it = |step: &&Node| step.get("uses").is_some_and(|uses| uses.line == line);
        step_list::lists(root).into_iter().enumerate().find_map(|(list_index, list)| {
            let mut steps = list.steps.iter().enumerate();
            let (index, step) =
                steps.find_map(|(index, step)| Some((index, members(step).into_iter().find(is_it)?)))?;
            Some(Self { step, list, list_index, index })
        })
    }

    /// Without one the action only answers mentions, and leaves no record when there is none.
    fn always_has_a_prompt(&self) -> bool {
        let mut prompts =
            self.step.members_at("with").iter().filter(|input| PROMPTS.contains(&&*input.key.to_lowercase()));
        let is_empty = |text: &str| text.trim().is_empty();
        prompts.any(|prompt| {
            !Template::read(&prompt.value)
                .expression
                .alternatives()
                .iter()
                .any(|one| one.as_text().is_some_and(is_empty))
        })
    }

    /// Its `if` looks for `@claude`, and not for a request such as `@claude review`.
    fn waits_for_any_mention(&self) -> bool {
        let phrase = self.step.at(&["with", "trigger_phrase"]).and_then(Node::as_str).unwrap_or("@claude");
        let conditions = Vec::from_iter(
            [self.list.holder, self.step].iter().filter_map(|node| node.get("if")).map(Template::condition),
        );
        let texts = || conditions.iter().flat_map(|condition| condition.expression.texts());
        let asks_for_a_review =
            |text: &str| text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == "review");
        texts().any(|text| text.trim() == phrase) && !texts().any(asks_for_a_review)
    }

    /// The error says why not.
    fn with_verify_step(&self, source: &str, action: &str, only_warns: bool) -> Result<String, String> {
        let own_id = self.step.str_at("id");
        let id = own_id.map_or_else(|| self.free_id(), str::to_owned);
        let refers_to_it = |node: Option<&Node>| {
            node.is_some_and(|node| {
                node.to_js_string().to_lowercase().contains(&format!("steps.{}.", id.to_lowercase()))
            })
        };
        let later = &self.list.steps[self.index + 1..];
        if let Some(step) = later.iter().find(|step| refers_to_it(step.at(&["with", "execution-file"]))) {
            return Err(format!(
                "The step on line {} reads its record, but may be skipped or fails nothing.",
                step.line
            ));
        }
        let action_of = |step: &'a Node| step.str_at("uses").and_then(|uses| uses.split('@').next());
        let next_run = later.iter().position(|step| action_of(step) == action_of(self.step));
        let may_fail = self.step.get("continue-on-error").is_some_and(|value| value.to_js_string() != "false");
        // A step that fails skips those after it, which `continue-on-error` was written to prevent. But the
        // next run overwrites the record, and a second try has its own step.
        let after = self.index + if may_fail { next_run.unwrap_or(later.len()) } else { 0 };
        let is_retried = may_fail && next_run.is_some_and(|at| refers_to_it(later[at].get("if")));
        let outcome = if is_retried { "== 'success'" } else { "!= 'skipped'" };
        let step = format!(
            "name: Verify the review\nif: ${{{{ !cancelled() && steps.{id}.outcome {outcome} }}}}\nuses: {}\nwith:\n  execution-file: ${{{{ steps.{id}.outputs.execution_file }}}}\n{}",
            self.entry(action),
            if only_warns { "  fail-on: never\n" } else { "" }
        );
        let new_id = self.step.get("uses").filter(|_| own_id.is_none()).map(|uses| (uses.line, &*id));
        Insertion { list: self.list_index, after, step: &step, id: new_id }.apply(source).ok_or_else(|| {
            format!(
                "No plain edit fits the way its steps are written. Add one that uses {} with `execution-file`.",
                code(action)
            )
        })
    }

    fn free_id(&self) -> String {
        let taken = Vec::from_iter(self.list.steps.iter().flat_map(members).filter_map(|step| step.str_at("id")));
        let mut ids = (1..).map(|number| if number == 1 { "review".to_owned() } else { format!("review-{number}") });
        ids.find(|id| !taken.iter().any(|other| other.eq_ignore_ascii_case(id))).unwrap_or_default()
    }

    fn entry(&self, action: &str) -> String {
        let labels =
            self.list.holder.get("runs-on").map(|runner| runner.get("labels").unwrap_or(runner).to_js_string());
        let labels = labels.unwrap_or_default().to_lowercase();
        let is_native = labels.split(|c: char| !c.is_alphanumeric()).any(|word| WITHOUT_CONTAINERS.contains(&word));
        if is_native && action.split('@').next().is_some_and(|place| place.matches('/').count() == 1) {
            action.replacen('@', "/native@", 1)
        } else {
            action.to_owned()
        }
    }
}
