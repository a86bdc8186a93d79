//! A review that waits for a label which a workflow adds. What a job's own token does starts no other workflow.

use std::collections::BTreeSet;

use super::need::{Need, Requirement};
use super::run::Run;
use super::steps;
use crate::base::cause::{Cause, Place};
use crate::base::wording::code;
use crate::ci::{Expression, Operator, Step, Template, Trigger};
use crate::source::path;
use crate::source::syntax::yaml;

const LABELER: &str = "actions/labeler";
const LABELER_RULES: &str = ".github/labeler.yml";
const MAX_LABELS: usize = 8;

pub(super) fn needs(run: &Run, reads: &mut BTreeSet<String>) -> Vec<Need> {
    let (labels, mut needs) = (awaited(run), Vec::new());
    if labels.is_empty() {
        return needs;
    }
    for (file, step) in &run.site.neighbours().labelling {
        for label in labels.iter().take(MAX_LABELS) {
            needs.extend(token_that_adds(label, step, run, reads).map(|token| judged(label, &token, file)));
        }
        reads.insert(file.clone());
    }
    needs
}

/// The labels that its conditions ask for, if it starts when one is added.
fn awaited<'a>(run: &Run<'a>) -> BTreeSet<&'a str> {
    let Some(ci) = run.ci else { return BTreeSet::new() };
    let triggers = &ci.job.workflow.triggers;
    let is_on_labels = |trigger: &Trigger| trigger.is_pull_request() && trigger.activities().contains(&"labeled");
    if !triggers.iter().any(is_on_labels) || triggers.iter().any(|trigger| trigger.event == "workflow_run") {
        return BTreeSet::new();
    }
    let is_a_label = |operand: &Expression| matches!(operand, Expression::Context(path) if path.split('.').any(|part| matches!(part, "label" | "labels")));
    let mut pending = Vec::from_iter(ci.job.conditions_of(ci.step()).map(|condition| &condition.expression));
    let mut labels = BTreeSet::new();
    while let Some(expression) = pending.pop() {
        match expression {
            Expression::Apply { operator: Operator::And | Operator::Or, operands, .. } => pending.extend(&**operands),
            // Under a `!`, a label holds the review back.
            Expression::Apply { operator: Operator::Not, .. } => {}
            Expression::Apply { operands, .. } if operands.iter().any(is_a_label) => {
                labels.extend(operands.iter().filter_map(Expression::as_text));
            }
            _ => {}
        }
    }
    labels
}

/// The token with which a step adds the label, if it does.
fn token_that_adds(label: &str, step: &Step, run: &Run, reads: &mut BTreeSet<String>) -> Option<Template> {
    let input = |name: &str| {
        let default = Template { expression: Expression::Context("github.token".into()), line: step.line };
        step.with.get(name).cloned().unwrap_or(default)
    };
    if steps::uses(step, LABELER) {
        let given = step.with.get("configuration-path").map_or(Some(LABELER_RULES), |file| file.expression.as_text());
        let file = path::normalize(given?)?;
        reads.insert(file.clone());
        return yaml::parse(&run.site.source_of(&file)?).ok()?.get(label).map(|_| input("repo-token"));
    }
    if steps::uses(step, "actions/github-script") {
        let adds = steps::words_of(step).any(|word| word.rsplit('.').next() == Some("addLabels"));
        return (adds && steps::words_of(step).any(|word| word == label)).then(|| input("github-token"));
    }
    let adds = |words: &[String]| {
        let given = words.iter().flat_map(|word| word.splitn(2, '=')).skip_while(|word| *word != "--add-label");
        given.skip(1).take(1).flat_map(|list| list.split(',')).any(|own| own.trim().eq_ignore_ascii_case(label))
    };
    let token = ["GH_TOKEN", "GITHUB_TOKEN"].iter().find_map(|name| step.env.get(name)).cloned();
    token.filter(|_| step.commands_around("--add-label").iter().any(|command| adds(&command.words)))
}

fn judged(label: &str, token: &Template, file: &str) -> Need {
    let (place, shown) = (Place::new(file, token.line), code(label));
    let need = if token.expression.contexts().eq(["github.token"]) {
        let text = format!(
            "It waits for the label {shown}, and this step adds that with the job's own token, which starts no workflow. \
             Give the step the token of a GitHub App."
        );
        Requirement::Label.unmet(Cause::new(place, text)).minor_if(true)
    } else {
        Requirement::Label.met(Cause::new(place, format!("The label {shown} is added with a token that starts it.")))
    };
    need.keyed(&format!("{label} {file}"))
}
