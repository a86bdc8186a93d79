//! Steps that put a repository on a runner's disk.

use super::context::Context;
use crate::launch::disk::{Checkout, Disk, ROOT, absolute};
use crate::source::path;
use crate::source::syntax::Node;

/// Another project's action with one of these in its name may check out for itself.
const MAY_BRING_FILES: [&str; 8] =
    ["checkout", "clone", "artifact", "wretry", "prepare", "bootstrap", "/.github/", "init"];

pub fn apply(action: &str, step: &Node, context: &Context, disk: &mut Disk) {
    if !action.ends_with("/checkout") {
        disk.is_uncertain |= MAY_BRING_FILES.iter().any(|word| action.contains(word)) && !action.contains("upload");
        return;
    }
    let (folder, repository) = (context.input(step, "path"), context.input(step, "repository"));
    let as_written = step.at(&["with", "repository"]).map(Node::to_js_string).unwrap_or_default();
    let is_ours = repository.is_none()
        || ["github.repository ", "github.repository}", "repo.full_name", "repository.full_name"]
            .iter()
            .any(|name| as_written.contains(name));
    let sparse = context.input(step, "sparse-checkout");
    if folder.iter().chain(&sparse).any(|word| !word.is_known())
        || repository.as_ref().is_some_and(|name| !is_ours && !name.is_known())
    {
        disk.is_uncertain = true;
        return;
    }
    let line = sparse.iter().chain(&folder).chain(&repository).next().map_or(step.line, |word| word.line);
    let Some(folder) = path::normalize(folder.unwrap_or_default().text.trim_start_matches(ROOT)) else { return };
    disk.restore(&absolute(&folder));
    disk.checkouts.retain(|earlier| earlier.folder != folder);
    disk.checkouts.push(Checkout {
        folder,
        is_another_repository: !is_ours,
        only: sparse.map(|patterns| patterns.text.split_whitespace().map(str::to_owned).collect()),
        is_cone: context.input(step, "sparse-checkout-cone-mode").is_none_or(|mode| mode.text != "false"),
        line,
    });
}
