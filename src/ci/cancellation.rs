//! The runs that cancel a job through a concurrency group.

use super::expression::Template;
use super::job_run::{Group, JobRun};
use super::scenario::{Pull, Scenario, Sender};
use super::workflow::Step;

/// A workflow listens to these in order to cancel what is running.
const WITHDRAWALS: [&str; 3] = ["closed", "converted_to_draft", "unlabeled"];

/// A run that cancels a step, and does not run it again.
#[derive(Debug, PartialEq)]
pub enum Canceller<'a> {
    /// The one that the step's own comment starts.
    OwnComment,
    /// One that an ordinary event of this name starts, and in which the step is skipped.
    Skipped(&'a str),
    AnotherPull,
    /// The job waits for a group that its own workflow holds.
    Deadlock,
}

impl Canceller<'_> {
    /// It hits every run.
    pub fn is_certain(&self) -> bool {
        matches!(self, Self::OwnComment | Self::Deadlock)
    }
}

impl JobRun {
    /// What cancels `step` while it runs in `running`, with the line of the group. `poster` is the
    /// account that it comments as when it starts, if a comment of that account starts workflows.
    pub fn canceller<'a>(
        &'a self,
        step: &Step,
        running: Scenario<'a>,
        poster: Option<&'a str>,
    ) -> Option<(Canceller<'a>, u32)> {
        let runs = |scenario: &Scenario| scenario.meets(self.conditions_of(step));
        let name = |group: &Group| running.value(&group.concurrency.group).identity();
        if let Some(pair) =
            self.groups.windows(2).find(|pair| name(&pair[0]).is_some() && name(&pair[0]) == name(&pair[1]))
        {
            return Some((Canceller::Deadlock, pair[1].concurrency.group.line));
        }
        // The pull request stays as it was, so a label that let the step run is still on it.
        let pull = if runs(&running.ordinary()) == Some(false) { Pull::Any } else { Pull::Ordinary };
        let running = Scenario { pull, ..running };
        let cancelling = |later: &Scenario| self.groups.iter().find(|group| self.cancels(group, &running, later));
        let mut later = self.scenarios().filter(|later| later.trigger.is_pull_request() || later.trigger.is_comment());

        let own_comment = poster.and_then(|poster| {
            let is_comment = |later: &Scenario| {
                later.event() == "issue_comment" && later.activity.is_none_or(|activity| activity == "created")
            };
            cancelling(&Scenario { pull, sender: Sender::Bot(poster), ..self.scenarios().find(is_comment)? })
        });
        let found = if let Some(group) = own_comment {
            (Canceller::OwnComment, group)
        } else if let Some(found) = later.find_map(|later| {
            let later = Scenario { pull, sender: Sender::Person, ..later };
            let is_meant = later.activity.is_some_and(|activity| WITHDRAWALS.contains(&activity));
            let group = cancelling(&later).filter(|_| !is_meant && runs(&later) == Some(false))?;
            Some((
                Canceller::Skipped(later.activity.filter(|_| later.trigger.is_pull_request()).unwrap_or(later.event())),
                group,
            ))
        }) {
            found
        } else {
            let another = Scenario { is_another_pull: true, ..running.ordinary() };
            (Canceller::AnotherPull, cancelling(&another).filter(|_| running.trigger.is_pull_request())?)
        };
        Some((found.0, found.1.concurrency.group.line))
    }

    fn cancels(&self, Group { concurrency, after_conditions }: &Group, running: &Scenario, later: &Scenario) -> bool {
        let name = running.value(&concurrency.group).identity();
        let is_on = |cancels: &Template| later.value(cancels).as_text().is_some_and(|text| text == "true");
        concurrency.cancels.as_ref().is_some_and(is_on)
            && later.meets(&self.conditions[..*after_conditions]) == Some(true)
            && name.is_some()
            && name == later.value(&concurrency.group).identity()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::ci::{Scope, Workflow};
    use crate::source::syntax::yaml;

    const NUMBER: &str = "${{ github.event.pull_request.number || github.event.issue.number }}";
    const ASKED: &str = "github.event_name == 'pull_request' || contains(github.event.comment.body, '/review')";

    fn assert_cancelled(top: &str, job: &str, poster: Option<&str>, expected: Option<Canceller>) {
        let text = format!("{top}\njobs:\n  a:\n    {job}\n    runs-on: x\n    steps: [{{run: x}}]\n");
        let workflow = Arc::new(Workflow::read(&yaml::parse(&text).unwrap()));
        let run = JobRun::of_workflow(workflow.clone()).with_job(&workflow, &workflow.jobs[0], &Scope::default());
        let step = &workflow.jobs[0].steps[0];
        assert_eq!(run.canceller(step, run.reaching(step)[0], poster).map(|(by, _)| by), expected, "{text}");
    }

    #[test]
    fn a_run_cancels_only_where_it_joins_the_same_group() {
        let group = |name: &str| format!("concurrency: {{group: \"{name}\", cancel-in-progress: true}}");
        let (on, asked) = ("on: [pull_request, issue_comment]", format!("if: {ASKED}"));
        let shared = format!("{on}\n{}", group(NUMBER));
        assert_cancelled(&shared, &asked, Some("claude[bot]"), Some(Canceller::OwnComment));
        assert_cancelled(&shared, &asked, None, Some(Canceller::Skipped("issue_comment")));
        assert_cancelled(on, &format!("{asked}\n    {}", group(NUMBER)), Some("claude[bot]"), None);
        let by_event = format!("{on}\n{}", group(&format!("${{{{ github.event_name }}}}-{NUMBER}")));
        assert_cancelled(&by_event, &asked, Some("claude[bot]"), None);
        let by_ref = |event: &str| format!("on: {event}\n{}", group("${{ github.ref }}"));
        assert_cancelled(&by_ref("pull_request"), "name: a", None, None);
        assert_cancelled(&by_ref("pull_request_target"), "name: a", None, Some(Canceller::AnotherPull));
    }
}
