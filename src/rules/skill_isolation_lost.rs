//! `skill-isolation-lost`: a review skill that ran fresh now runs inline.

use super::change::{Change, pair_definitions};
use crate::base::catalog::Rule;
use crate::base::cause::Cause;
use crate::base::finding::{Claim, Finding};
use crate::base::wording::code;
use crate::claude::skill::Skill;
use crate::language::roles::Confidence;
use crate::source::syntax::text;

pub fn find(change: &Change) -> Vec<Finding> {
    let mut findings = Vec::new();
    for pair in &change.scopes {
        let olds = pair.base.map_or(&[][..], |base| &base.skills);
        for (old, new) in pair_definitions(change, olds, &pair.head.skills, |skill| &skill.definition) {
            let Some((old, new)) = old.zip(new).filter(|(old, new)| old.is_fresh() && !new.is_fresh()) else {
                continue;
            };
            let Some((_, confidence)) = change.reviewer_on_either_side(Some(&old.definition), Some(&new.definition))
            else {
                continue;
            };
            let claim = Claim::OfSubject("will now run inside the conversation");
            let finding = Finding::new(Rule::SkillIsolationLost, &new.definition.name, claim, cause(change, old, new))
                .with_detail(&new.definition.path);
            findings.push(finding.guess_if(confidence == Confidence::Low || old.inherited));
        }
    }
    findings
}

fn cause(change: &Change, old: &Skill, new: &Skill) -> Cause {
    let (before, after) = (&old.definition, &new.definition);
    if let Some(fault) = new.isolation_fault() {
        return fault;
    }
    if change.path_now(&before.real_path, true) == after.real_path {
        return Cause::removed(
            before.place_of("context"),
            "This change removes `context: fork`, which gave it a fresh context.",
        );
    }
    let source = &after.document.text;
    let isolated = after
        .document
        .fields()
        .and_then(|_| text::replace_line(source, 1, &format!("---{}context: fork", text::newline(source))));
    let text = format!("This file takes the place of {}, and has no `context: fork`.", code(&before.path));
    Cause::new(crate::base::cause::Place::new(&after.real_path, 1), text).with_repair(isolated)
}
