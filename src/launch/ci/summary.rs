//! The job that a launch runs in, as the map shows it.

use super::action_release::Product;
use crate::ci::Expression;
use crate::launch::found::Job;
use crate::launch::needs;
use crate::launch::site::Site;
use crate::source::path;

const EDITING_RULES: [&str; 4] = ["Edit", "MultiEdit", "Bash(git commit", "Bash(git push"];

pub fn of(site: &Site) -> Option<Job> {
    let (ci, action) = (site.invocation.ci.as_ref()?, site.invocation.action.as_ref());
    let (workflow, step) = (&ci.job.workflow, ci.step());
    let on = site.place(workflow.line);
    let file = path::stem(&on.path).to_owned();
    let jobs = ci.job.names.iter().map(|(id, name)| if Expression::is_plain(name) { name } else { id });
    let title = Vec::from_iter([workflow.name.as_ref().unwrap_or(&file)].into_iter().chain(jobs).map(String::as_str))
        .join(" / ");
    let plugins = step.with.get("plugins").and_then(|plugins| plugins.expression.as_text());
    let of_jobs = ci.job.names.iter().flat_map(|(id, name)| [id, name]);
    let names = of_jobs.chain(&workflow.name).chain([&file]).chain(&step.name).map(String::as_str).chain(plugins);
    let is_on_demand = !workflow.triggers.is_empty() && workflow.triggers.iter().all(|trigger| trigger.is_on_demand());
    let is_editing = |rule: &str| EDITING_RULES.iter().any(|editing| rule.starts_with(editing));
    Some(Job {
        title,
        id: ci.job.names.last().map(|(id, _)| id.clone()).unwrap_or_default(),
        names: names.map(str::to_owned).collect(),
        runs_on: needs::runs_on(ci),
        events: workflow.triggers.iter().map(|trigger| trigger.event.clone()).collect(),
        is_on_pull_requests: ci.job.reaching(step).iter().any(|scenario| scenario.trigger.is_pull_request()),
        only_on_demand: (is_on_demand && !ci.job.names.is_empty()).then_some(on),
        may_edit: site.flags.allowed.iter().any(|rule| is_editing(&rule.text)),
        only_reviews: site.flags.is_ultrareview
            || action.is_some_and(|action| action.release.product == Product::SecurityReview),
    })
}
