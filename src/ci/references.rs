//! References to a step, a job or an output that is not there. GitHub takes each for null, without a word.

use super::expression::Expression;
use super::workflow::{Job, Step, Workflow};
use crate::base::wording::code;
use crate::source::syntax::yaml;

/// Its outputs are named for its filters, as `docs` and `docs_count` are.
const PATHS_FILTER: &str = "dorny/paths-filter";

impl Workflow {
    /// Why a context that `job` reads is always null, as a clause. `None` if it may have a value.
    pub fn dangling(&self, job: &Job, context: &str) -> Option<String> {
        let is = |id: &str, wanted: &str| wanted == "*" || id.eq_ignore_ascii_case(wanted);
        match Vec::from_iter(context.split('.'))[..] {
            ["needs", id, ..] if !job.needs.iter().any(|(needed, _)| is(needed, id)) => {
                Some(format!("the job does not list {} under `needs`", code(id)))
            }
            ["needs", id, "outputs", name] if name != "*" => {
                let earlier = self.job(id).filter(|earlier| earlier.uses.is_none())?;
                let Some(output) = earlier.outputs.get(name) else {
                    return Some(format!("the job {} has no output {}", code(id), code(name)));
                };
                let [Expression::Context(inner)] = output.expression.parts()[..] else { return None };
                in_steps(earlier, inner)
            }
            _ => in_steps(job, context),
        }
    }
}

fn in_steps(job: &Job, context: &str) -> Option<String> {
    let ["steps", id, ref rest @ ..] = Vec::from_iter(context.split('.'))[..] else { return None };
    match (job.steps.iter().find(|step| step.id.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(id))), rest) {
        // An id with a slash is inside a composite action.
        (None, _) => id
            .chars()
            .all(|c| c.is_alphanumeric() || matches!(c, '-' | '_'))
            .then(|| format!("no step has the id {}", code(id))),
        (Some(step), ["outputs", name]) if lacks_filter(step, name) == Some(true) => {
            Some(format!("the step {} has no filter {}", code(id), code(name)))
        }
        _ => None,
    }
}

fn lacks_filter(step: &Step, output: &str) -> Option<bool> {
    step.uses.as_ref().filter(|uses| uses.name() == PATHS_FILTER)?;
    let filters =
        yaml::parse(step.with.get("filters")?.expression.as_text()?).ok().filter(|filters| filters.is_map())?;
    let names = [output, output.trim_end_matches("_count"), output.trim_end_matches("_files")];
    let has_it = filters.members().iter().any(|filter| names.iter().any(|name| filter.key.eq_ignore_ascii_case(name)));
    Some(!has_it && !matches!(output, "changes" | "*"))
}
