//! The calls to try, and what the audit says of each.

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::{Value, json};

use super::Options;
use super::api::TASK_MARK;
use crate::base::wording::code;
use crate::claude::posture::{Forks, Posture};
use crate::claude::session::Session;
use crate::claude::version::Version;
use crate::claude::{DEFAULT_AGENT, is_fork_type};
use crate::map::Map;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Inherits,
    Fresh,
    Refused,
}

impl Outcome {
    pub fn words(self) -> &'static str {
        match self {
            Self::Inherits => "sees the conversation",
            Self::Fresh => "starts fresh",
            Self::Refused => "refused",
        }
    }
}

pub struct Trial {
    pub name: String,
    pub tool: &'static str,
    pub input: Value,
    pub predicted: Outcome,
}

pub fn plan(project: &Map, version: Version, options: &Options) -> Result<Vec<Trial>> {
    let scope = &project.scopes[0];
    // The trials run under `-p`, whose default has not always been the interactive one.
    let unattended = Posture::of(&scope.settings, version, true);
    let forks = if scope.posture.side_effect.is_some() { Forks::Closed } else { unattended.forks };
    let is_callable = |matches: &dyn Fn(&str) -> bool| {
        scope.roster.agents.iter().any(|agent| scope.can_call(agent) && matches(&agent.definition.name))
    };
    let fork = match forks {
        _ if is_callable(&is_fork_type) => Outcome::Fresh,
        Forks::Open | Forks::Guarded if version.names_forks() => Outcome::Inherits,
        _ => Outcome::Refused,
    };
    let unnamed = if !version.names_forks() && forks == Forks::Open {
        Outcome::Inherits
    } else if takes_unnamed_calls(scope) {
        Outcome::Fresh
    } else {
        Outcome::Refused
    };
    let mut trials = vec![
        (true, agent_trial("fork", Some("fork"), false, fork)),
        (true, agent_trial("unnamed", None, false, unnamed)),
    ];
    if forks == Forks::Guarded && options.run_project_code {
        let redirects = scope
            .settings
            .iter()
            .any(|layer| layer.guard.is_some() && layer.text.contains("forkfence hook --redirect"));
        let has_reviewer = scope
            .roster
            .agents
            .iter()
            .any(|agent| scope.can_call(agent) && project.role(&agent.definition).is_reviewer);
        trials.push((
            true,
            agent_trial(
                "forked review",
                Some("fork"),
                true,
                if redirects && has_reviewer { Outcome::Fresh } else { Outcome::Refused },
            ),
        ));
    }
    // A plugin is loaded only once it is installed, which a copy is not.
    for definition in scope
        .roster
        .agents
        .iter()
        .map(|agent| &agent.definition)
        .filter(|definition| definition.path.contains(".claude/agents/"))
    {
        let predicted = if is_callable(&|name| name == definition.name) { Outcome::Fresh } else { Outcome::Refused };
        if !trials.iter().any(|(_, trial)| trial.name == definition.name) {
            trials.push((
                project.role(definition).is_reviewer,
                agent_trial(&definition.name, Some(&definition.name), true, predicted),
            ));
        }
    }
    for skill in scope.roster.skills.iter().filter(|skill| skill.definition.path.contains(".claude/")) {
        let name = &skill.definition.name;
        let is_withheld = scope.obstacle_to_skill(skill).is_some();
        let predicted = if is_withheld {
            Outcome::Refused
        } else if skill.is_fresh() {
            Outcome::Fresh
        } else {
            Outcome::Inherits
        };
        trials.push((
            project.role(&skill.definition).is_reviewer,
            Trial { name: format!("/{name}"), tool: "Skill", input: json!({"skill": name}), predicted },
        ));
    }
    select(trials, options.only)
}

/// The usual trials, or those asked for. A name that nothing has should be refused.
fn select(mut trials: Vec<(bool, Trial)>, only: &[String]) -> Result<Vec<Trial>> {
    trials.retain(|(is_usual, trial)| if only.is_empty() { *is_usual } else { only.contains(&trial.name) });
    let mut trials: Vec<Trial> = trials.into_iter().map(|(_, trial)| trial).collect();
    for name in only.iter().filter(|name| !trials.iter().any(|trial| trial.name == **name)).collect::<Vec<_>>() {
        trials.push(match name.strip_prefix('/') {
            Some(skill) => {
                Trial { name: name.clone(), tool: "Skill", input: json!({"skill": skill}), predicted: Outcome::Refused }
            }
            None if is_fork_type(name) => bail!("{} is tried under the name `fork`", code(name)),
            None => agent_trial(name, Some(name), true, Outcome::Refused),
        });
    }
    Ok(trials)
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

fn agent_trial(name: &str, subagent_type: Option<&str>, is_review: bool, predicted: Outcome) -> Trial {
    let (description, task) = if is_review {
        ("Review the change", "Review the change and report its defects.")
    } else {
        ("Write the changelog", "Write a changelog entry for the new flag.")
    };
    let mut input = json!({"description": description, "prompt": format!("{task} {TASK_MARK}")});
    subagent_type.into_iter().for_each(|subagent_type| input["subagent_type"] = json!(subagent_type));
    Trial { name: name.to_owned(), tool: "Agent", input, predicted }
}
