//! A condition or a prompt that reads a step, a job or an output which is not there.

use super::need::{Need, Requirement};
use super::run::Run;
use crate::base::wording::code;
use crate::ci::{Scenario, Template, Value};

pub(super) fn needs(run: &Run) -> Vec<Need> {
    // In a called workflow, a reference may be its caller's.
    let Some((ci, [(id, _)])) = run.ci.map(|ci| (ci, &ci.job.names[..])) else { return Vec::new() };
    let (workflow, Some(job)) = (&ci.job.workflow, ci.job.workflow.job(id)) else { return Vec::new() };
    let judge = |template: &Template, requirement: Requirement, is_lost: fn(Value) -> bool, outcome: &str| {
        let dangling = |context: &str| workflow.dangling(job, context);
        let (context, why) = template.expression.contexts().find_map(|context| Some((context, dangling(context)?)))?;
        let value = |scenario: &Scenario| {
            template.expression.evaluate(&|path| dangling(path).map_or_else(|| scenario.context(path), |_| Value::NULL))
        };
        let text = format!("{} is always empty, because {why}. So {outcome}. Correct the name.", code(context));
        let is_always_lost = !run.scenarios.is_empty() && run.scenarios.iter().map(value).all(is_lost);
        is_always_lost.then(|| requirement.unmet(run.at(template.line, text)).keyed("reference"))
    };
    let conditions = ci.job.conditions.iter().chain(&ci.step().conditions);
    let skipped = conditions.filter_map(|condition| {
        judge(condition, Requirement::Trigger, |value| value.truth() == Some(false), "the review is skipped")
    });
    let is_blank = |value: Value| value.as_text().is_some_and(|text| text.trim().is_empty());
    let prompt =
        run.input("prompt").and_then(|prompt| judge(prompt, Requirement::Prompt, is_blank, "it has no prompt"));
    skipped.take(1).chain(prompt).collect()
}
