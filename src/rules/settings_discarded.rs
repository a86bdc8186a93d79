//! Claude Code now ignores a whole settings file.

use super::Change;
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::claude::posture::Forks;
use crate::claude::settings::State;
use crate::launch::kinds::is_test;

pub const RULE: Rule = Rule::error("settings-discarded").with_minor_cases();

pub fn find(change: &Change) -> Vec<Finding> {
    let base_layers = change.base.scopes.iter().flat_map(|scope| &scope.settings);
    let already: Vec<&str> = base_layers
        .filter(|layer| matches!(layer.state, State::Discarded { .. }))
        .map(|layer| change.path_now(&layer.path))
        .collect();
    let mut findings = Vec::new();
    for pair in change.scopes.iter().filter(|pair| !pair.is_gone) {
        for layer in pair.head.settings.iter().filter(|layer| !already.contains(&&*layer.path)) {
            let State::Discarded { cause, meant_to_close } = &layer.state else { continue };
            let after = &pair.head.posture;
            let loses_posture = match pair.base {
                Some(base) => {
                    let declared_here =
                        base.posture.declarations().any(|place| change.path_now(&place.path) == layer.path);
                    declared_here && (after.forks < base.posture.forks || !after.declared())
                }
                None => *meant_to_close && after.forks == Forks::Open,
            };
            let finding = Finding::new(RULE, &layer.path, Claim::OfSubject("will be ignored"), cause.clone());
            // A fixture may be broken on purpose.
            let may_be_a_fixture = pair.is_new_and_nested && is_test(&layer.path);
            findings.push(
                finding.warning_if(!loses_posture).template_if(pair.is_new_and_nested).guess_if(may_be_a_fixture),
            );
        }
    }
    findings
}
