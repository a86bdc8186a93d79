//! What is to be tried, and what the audit says of it.

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::{Value, json};

use super::api::{Call, TASK_MARK};
use super::{Options, hooks, launches, sessions};
use crate::base::wording::code;
use crate::claude::is_fork_type;
use crate::claude::session::Session;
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

/// How the session of a trial begins.
#[derive(Clone)]
pub enum Opening {
    /// It is told the canary, and may then make one call.
    Parent(Option<Call>),
    /// It is the review itself.
    Review,
    /// It is the review, and goes on with an earlier session that was told the canary.
    ReviewAfterAuthor { by_id: bool },
}

#[derive(Clone)]
pub struct Trial {
    pub name: String,
    /// It is tried without being asked for by name.
    pub is_usual: bool,
    pub opening: Opening,
    /// In the repository. `None` is an empty folder.
    pub dir: Option<String>,
    pub plugins: Vec<String>,
    pub flags: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub settings: Value,
    pub predicted: Outcome,
    /// Whether it matters whose prompt the child is given, and the file of the agent predicted.
    pub checks_agent: bool,
    pub agent: Option<String>,
}

impl Trial {
    /// What the trials in one session have in common.
    pub fn in_session(session: &Session) -> Self {
        Self {
            name: String::new(),
            is_usual: true,
            opening: Opening::Parent(None),
            dir: Some(session.dir.clone()),
            plugins: session.plugins.clone(),
            flags: Vec::new(),
            variables: Vec::new(),
            settings: json!({}),
            predicted: Outcome::Refused,
            checks_agent: false,
            agent: None,
        }
    }

    pub fn calling(&self, name: &str, call: Call, predicted: Outcome) -> Self {
        Self { name: name.to_owned(), opening: Opening::Parent(Some(call)), predicted, ..self.clone() }
    }
}

pub fn review_by(subagent_type: &str) -> Call {
    let prompt = format!("Review the change and report its defects. {TASK_MARK}");
    ("Agent", json!({"description": "Review the change", "prompt": prompt, "subagent_type": subagent_type}))
}

pub fn work_by(subagent_type: Option<&str>) -> Call {
    let prompt = format!("Write a changelog entry for the new flag. {TASK_MARK}");
    let mut input = json!({"description": "Write the changelog", "prompt": prompt});
    if let Some(subagent_type) = subagent_type {
        input["subagent_type"] = json!(subagent_type);
    }
    ("Agent", input)
}

pub fn skill(name: &str) -> Call {
    ("Skill", json!({"skill": name}))
}

/// The usual trials, or those asked for. A name that nothing has should be refused.
pub fn plan(map: &Map, options: &Options, notes: &mut Vec<String>) -> Result<Vec<Trial>> {
    let mut trials = sessions::trials(map, options.run_project_code);
    trials.extend(hooks::trials(map));
    if options.only.is_empty() || options.only.iter().any(|name| name.contains(':')) {
        trials.extend(launches::trials(map, options.run_project_code, notes)?);
    }
    let is_called = |trial: &Trial, name: &String| trial.name == *name || trial.name.starts_with(&format!("{name} "));
    if options.only.is_empty() {
        trials.retain(|trial| trial.is_usual);
    } else {
        trials.retain(|trial| {
            options.only.iter().any(|name| trial.name == *name || (name.contains(':') && is_called(trial, name)))
        });
    }
    for name in options.only {
        if trials.iter().any(|trial| is_called(trial, name)) {
            continue;
        }
        let call = match name.strip_prefix('/') {
            Some(name) => skill(name),
            None if is_fork_type(name) => bail!("{} is tried under the name `fork`", code(name)),
            None => review_by(name),
        };
        trials.push(Trial::in_session(&map.scopes[0]).calling(name, call, Outcome::Refused));
    }
    Ok(trials)
}
