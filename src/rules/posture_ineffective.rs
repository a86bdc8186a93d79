//! Something looks as if it closes forks, and does not.

use super::Change;
use super::shared::opening;
use crate::base::cause::Cause;
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::claude::{FORK_VARIABLE, switch};
use crate::map::Map;

pub const RULE: Rule = Rule::warning("posture-ineffective");

pub fn find(change: &Change) -> Vec<Finding> {
    let state = |map: &Map| -> Vec<Finding> {
        let own_layers = map.scopes.iter().flat_map(|scope| &scope.settings);
        let mut causes: Vec<Cause> = own_layers.flat_map(|layer| layer.lookalikes.clone()).collect();
        causes.extend(
            map.configuration
                .misplaced
                .iter()
                .filter(|(dir, _)| map.scope(dir).is_some())
                .map(|(_, cause)| cause.clone()),
        );
        for scope in map.scopes.iter().filter(|scope| scope.posture.is_known_open()) {
            let is_overridden = scope.settings.iter().any(|layer| {
                layer.env.get(FORK_VARIABLE).is_some_and(|variable| switch(&variable.value) == Some(false))
            });
            if is_overridden {
                causes.extend(opening::turned_on(scope));
            }
        }
        causes.sort_by(|a, b| (&a.place, &a.text).cmp(&(&b.place, &b.text)));
        causes.dedup();
        let finding = |cause: Cause| {
            let (path, key) = (cause.place.path.clone(), cause.key.clone());
            let claim = Claim::Whole("A declaration does not do what it says".to_owned());
            Finding::new(RULE, &path, claim, cause).with_detail(&key)
        };
        causes.into_iter().map(finding).collect()
    };
    change.only_new(&state(change.base), &state(change.head))
}
