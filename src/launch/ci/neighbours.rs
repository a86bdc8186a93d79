//! What the repository's other workflows do that bears on a review.

use crate::ci::{Scope, Step, Workflow};
use crate::source::syntax::{text, yaml};
use crate::source::{Found, Snapshot, path};

const FOLDER: &str = ".github/workflows";
const MAX_LABELLING_STEPS: usize = 100;
/// A workflow or a step with none of these adds no label.
const LABEL_WORDS: [&str; 4] = ["label", "labels", "labeler", "addLabels"];
/// With one of these, a job may start the review itself.
const DISPATCHES: [&str; 3] = ["workflow", "dispatches", "createWorkflowDispatch"];

#[derive(Default)]
pub struct Neighbours {
    /// The steps that may add a label and leave the rest to its event, each bound, and with its file.
    pub labelling: Vec<(String, Step)>,
    /// One starts when another workflow ends, and so may take its artifacts.
    pub has_follower: bool,
}

impl Neighbours {
    pub fn of(snapshot: &Snapshot) -> Self {
        let mut neighbours = Self::default();
        let Ok(Found::Dir { dir, .. }) = snapshot.resolve(FOLDER) else { return neighbours };
        for (name, entry) in dir.entries().filter(|(name, _)| matches!(path::extension(name), "yml" | "yaml")) {
            let source = entry.file_id().and_then(|id| snapshot.store.text(id).ok());
            let Some(root) = source.and_then(|source| yaml::parse(&source).ok()) else { continue };
            neighbours.add(&path::join(FOLDER, name), &Workflow::read(&root));
        }
        neighbours
    }

    fn add(&mut self, file: &str, workflow: &Workflow) {
        self.has_follower |= workflow.triggers.iter().any(|trigger| trigger.event == "workflow_run");
        let jobs = workflow.jobs.iter().filter(|job| !job.steps.iter().any(|step| has_word(step, &DISPATCHES)));
        let steps = jobs.flat_map(|job| job.steps.iter().map(move |step| (job, step)));
        let room = MAX_LABELLING_STEPS - self.labelling.len();
        for (job, step) in steps.filter(|(_, step)| has_word(step, &LABEL_WORDS)).take(room) {
            self.labelling
                .push((file.to_owned(), Scope::default().with_env(&workflow.env).of_job(job).bind_step(step)));
        }
    }
}

/// In its code, or in the name of its action.
fn has_word(step: &Step, words: &[&str]) -> bool {
    let code = step.run.iter().chain(step.with.get("script")).flat_map(|code| code.expression.texts());
    code.chain(step.uses.as_ref().map(|uses| &*uses.target)).any(|code| text::has_word(code, words))
}
