//! Steps that put a repository on a runner's disk.

use super::context::Context;
use crate::ci::{Expression, Step, Template};
use crate::flow::{Checkout, Disk, ROOT, Value, absolute};
use crate::source::path;
use crate::source::syntax::text;

/// Another project's action with one of these in its name may check out for itself.
const MAY_BRING_FILES: [&str; 8] =
    ["checkout", "clone", "artifact", "wretry", "prepare", "bootstrap", "/.github/", "init"];

pub fn apply(action: &str, step: &Step, context: &Context, disk: &mut Disk) {
    if path::name(action) != "checkout" {
        disk.is_uncertain |=
            MAY_BRING_FILES.iter().any(|word| action.contains(word)) && !text::has_word(action, &["upload"]);
        return;
    }
    let (folder, repository) = (context.input(step, "path"), context.input(step, "repository"));
    let is_ours = repository.is_none() || names_this_repository(step, context);
    let sparse = context.input(step, "sparse-checkout");
    if folder.iter().chain(&sparse).any(|word| !word.is_known())
        || (!is_ours && step.with.get("repository").is_some_and(may_be_any))
    {
        disk.is_uncertain = true;
        return;
    }
    let line = sparse.iter().chain(&folder).chain(&repository).next().map_or(step.line, |word| word.line);
    let Some(folder) = path::normalize(folder.unwrap_or_default().text.trim_start_matches(ROOT)) else { return };
    disk.restore(&Value::text(absolute(&folder)));
    let checkouts = std::sync::Arc::make_mut(&mut disk.checkouts);
    checkouts.retain(|earlier| earlier.folder != folder);
    checkouts.push(Checkout {
        folder,
        is_another_repository: !is_ours,
        only: sparse.map(|patterns| patterns.text.split_whitespace().map(str::to_owned).collect()),
        is_cone: context.input(step, "sparse-checkout-cone-mode").is_none_or(|mode| mode.text != "false"),
        line,
    });
}

/// By an expression that gives its name, or by a name that goes with its pull request or stands in its `if`.
fn names_this_repository(step: &Step, context: &Context) -> bool {
    let Some(repository) = step.with.get("repository").map(|repository| &repository.expression) else { return true };
    let is_own_name = |name: &Expression| matches!(name, Expression::Context(path) if &**path == "github.repository" || path.rsplit('.').next() == Some("full_name"));
    let mut revision = step.with.get("ref").into_iter().flat_map(|revision| revision.expression.contexts());
    let tested = context.job.conditions.iter().map(|condition| &condition.expression);
    let mut tested = tested.filter(|condition| condition.nodes().any(is_own_name)).flat_map(Expression::texts);
    repository.alternatives().into_iter().any(is_own_name)
        || revision.any(|path| path.split('.').any(|part| matches!(part, "pull_request" | "head_ref" | "sha")))
        || tested.any(|name| repository.as_text().is_some_and(|written| written.eq_ignore_ascii_case(name)))
}

/// `${{ github.repository }}-docs` is surely another, and `${{ inputs.repository }}` may not be.
fn may_be_any(repository: &Template) -> bool {
    let parts = repository.expression.parts();
    let extends_own_name = matches!(&parts[..], [Expression::Context(first), rest] if &**first == "github.repository" && rest.as_text().is_some());
    repository.expression.as_text().is_none() && !extends_own_name
}
