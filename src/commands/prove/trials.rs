//! One thing to try, and what the audit says of it.

use serde::Serialize;
use serde_json::{Value, json};

use super::api::{TASK_MARK, ToolUse};
use crate::claude::session::Session;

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
    Parent(Option<ToolUse>),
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

    pub fn calling(&self, name: &str, call: ToolUse, predicted: Outcome) -> Self {
        Self { name: name.to_owned(), opening: Opening::Parent(Some(call)), predicted, ..self.clone() }
    }
}

pub fn review_by(subagent_type: &str) -> ToolUse {
    let prompt = format!("Review the change and report its defects. {TASK_MARK}");
    ("Agent", json!({"description": "Review the change", "prompt": prompt, "subagent_type": subagent_type}))
}

pub fn work_by(subagent_type: Option<&str>) -> ToolUse {
    let prompt = format!("Write a changelog entry for the new flag. {TASK_MARK}");
    let mut input = json!({"description": "Write the changelog", "prompt": prompt});
    if let Some(subagent_type) = subagent_type {
        input["subagent_type"] = json!(subagent_type);
    }
    ("Agent", input)
}

pub fn skill(name: &str) -> ToolUse {
    ("Skill", json!({"skill": name}))
}
