//! Trials in a person's session: forks, agents and skills, those of plugins included.

use super::trials::{Outcome, Trial, review_by, skill, work_by};
use crate::claude::document::Origin;
use crate::claude::posture::{Forks, Posture};
use crate::claude::session::Session;
use crate::claude::skill::{Kind, Skill};
use crate::claude::version::Version;
use crate::claude::{DEFAULT_AGENT, is_fork_type};
use crate::map::Map;

pub fn trials(map: &Map, run_project_code: bool) -> Vec<Trial> {
    let mut trials = of_forks(map, run_project_code);
    let published = map.scopes.iter().filter(|scope| map.is_only_a_plugin(&scope.dir));
    for (index, scope) in std::iter::once(&map.scopes[0]).chain(published).enumerate() {
        for trial in of_definitions(map, scope, |origin| index == 0 || !origin.is_inherited) {
            if !trials.iter().any(|known| known.name == trial.name) {
                trials.push(trial);
            }
        }
    }
    trials
}

pub fn fork_outcome(session: &Session, forks: Forks, version: Version) -> Outcome {
    match forks {
        _ if is_callable(session, is_fork_type) => Outcome::Fresh,
        Forks::Open | Forks::Guarded if version.names_forks() => Outcome::Inherits,
        _ => Outcome::Refused,
    }
}

fn is_callable(session: &Session, is_named: impl Fn(&str) -> bool) -> bool {
    session.roster.agents.iter().any(|agent| session.can_call(agent) && is_named(&agent.definition.name))
}

fn of_forks(map: &Map, run_project_code: bool) -> Vec<Trial> {
    let (scope, version) = (&map.scopes[0], map.configuration.version);
    // The trials run under `-p`, whose default has not always been the interactive one.
    let unattended = Posture::of(&scope.settings, version, true);
    let forks = if scope.posture.side_effect.is_some() { Forks::Closed } else { unattended.forks };
    let unnamed = if !version.names_forks() && forks == Forks::Open {
        Outcome::Inherits
    } else if takes_unnamed_calls(scope) {
        Outcome::Fresh
    } else {
        Outcome::Refused
    };
    let session = Trial::in_session(scope);
    let mut trials = vec![
        session.calling("fork", work_by(Some("fork")), fork_outcome(scope, forks, version)),
        session.calling("unnamed", work_by(None), unnamed),
    ];
    if forks == Forks::Guarded && run_project_code {
        let redirects = scope
            .settings
            .iter()
            .any(|layer| layer.guard.is_some() && layer.text.contains("forkfence hook --redirect"));
        let has_reviewer =
            scope.roster.agents.iter().any(|agent| scope.can_call(agent) && map.role(&agent.definition).is_reviewer);
        let predicted = if redirects && has_reviewer { Outcome::Fresh } else { Outcome::Refused };
        trials.push(session.calling("forked review", review_by("fork"), predicted));
    }
    trials
}

fn takes_unnamed_calls(scope: &Session) -> bool {
    let replacement =
        scope.roster.agents.iter().rfind(|agent| agent.loaded() && agent.definition.name == DEFAULT_AGENT);
    let is_denied = scope.deny_rules().any(|rule| rule.denies_agent(DEFAULT_AGENT))
        || scope.settings.iter().any(|layer| layer.asks_first.is_some());
    !is_denied
        && scope.withheld_by_main_agent(DEFAULT_AGENT).is_none()
        && replacement.is_none_or(|agent| scope.can_call(agent))
}

fn of_definitions(map: &Map, scope: &Session, is_wanted: impl Fn(Origin) -> bool) -> Vec<Trial> {
    let mut session = Trial::in_session(scope);
    if map.configuration.plugin_name(&scope.dir).is_some() && !session.plugins.contains(&scope.dir) {
        session.plugins.push(scope.dir.clone());
    }
    let mut trials = Vec::new();
    for agent in scope.roster.agents.iter().filter(|agent| is_wanted(agent.origin)) {
        let name = &agent.definition.name;
        let predicted = if is_callable(scope, |other| other == name) { Outcome::Fresh } else { Outcome::Refused };
        let is_usual = map.role(&agent.definition).is_reviewer;
        trials.push(Trial { is_usual, ..session.calling(name, review_by(name), predicted) });
    }
    // A workflow is a script, and no code of the repository is run.
    for own in scope.roster.skills.iter().filter(|skill| is_wanted(skill.origin) && skill.kind != Kind::Workflow) {
        let is_usual = map.reviews.iter().any(|review| review.path() == own.definition.path && review.judges());
        trials.push(Trial { is_usual, ..of_skill(map, scope, &session, own) });
    }
    trials
}

fn of_skill(map: &Map, scope: &Session, session: &Trial, own: &Skill) -> Trial {
    let name = &own.definition.name;
    // The copy leaves out `disable-model-invocation`, so that a call stands in for a person typing the name.
    let is_withheld = scope.obstacle_to_loading(own).is_some()
        || own.is_hidden_at_start()
        || scope.rule_against(name).is_some()
        || (!own.is_closed_to_claude() && scope.obstacle_to_skill(own).is_some());
    let predicted = match (is_withheld, own.is_fresh()) {
        (true, _) => Outcome::Refused,
        (false, true) => Outcome::Fresh,
        (false, false) => Outcome::Inherits,
    };
    let checks_agent = predicted == Outcome::Fresh && own.agent().is_some();
    let key = own.definition.place_of("agent");
    let call = map.calls.iter().find(|call| checks_agent && call.place == key && call.reaches());
    let agent = call.and_then(|call| call.callee.as_ref()).map(|agent| agent.real_path.clone());
    Trial { checks_agent, agent, ..session.calling(&format!("/{name}"), skill(name), predicted) }
}
