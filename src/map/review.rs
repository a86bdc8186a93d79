//! An agent, a skill, a launch or a hook that may judge work.

use std::sync::Arc;

use super::{Route, Standing, State, Via};
use crate::base::cause::{Cause, Place};
use crate::claude::agent::Agent;
use crate::claude::document::Definition;
use crate::claude::frontmatter::Frontmatter;
use crate::claude::hooks::Hook;
use crate::claude::skill::Skill;
use crate::language::roles::Role;
use crate::launch::Need;
use crate::source::path;

#[derive(Clone)]
pub enum Reviewer {
    Agent(Agent),
    Skill(Skill),
    /// One of Claude Code's own commands.
    BuiltIn,
    /// By its id.
    Launch(usize),
    Hook(Arc<ReviewHook>),
}

pub struct ReviewHook {
    pub hook: Hook,
    pub needs: Vec<Need>,
}

impl std::ops::Deref for ReviewHook {
    type Target = Hook;

    fn deref(&self) -> &Hook {
        &self.hook
    }
}

/// Workers are on the map as well, because an edit can make one a reviewer, or the reverse.
pub struct Review {
    pub who: Reviewer,
    pub name: String,
    pub place: Place,
    pub role: Arc<Role>,
    /// It leaves the judging to others, so it is a caller and not a review.
    pub only_hands_on: bool,
    pub routes: Vec<Route>,
    /// Indices of the map's calls.
    pub callers: Vec<usize>,
}

impl Review {
    pub fn definition(&self) -> Option<&Definition> {
        match &self.who {
            Reviewer::Agent(agent) => Some(&agent.definition),
            Reviewer::Skill(skill) => Some(&skill.definition),
            _ => None,
        }
    }

    pub fn agent(&self) -> Option<&Agent> {
        if let Reviewer::Agent(agent) = &self.who { Some(agent) } else { None }
    }

    pub fn skill(&self) -> Option<&Skill> {
        if let Reviewer::Skill(skill) = &self.who { Some(skill) } else { None }
    }

    pub fn kind(&self) -> &'static str {
        match self.who {
            Reviewer::Agent(_) => "agent",
            Reviewer::Skill(_) | Reviewer::BuiltIn => "skill",
            Reviewer::Launch(_) => "launch",
            Reviewer::Hook(_) => "hook",
        }
    }

    /// The file as Claude Code finds it.
    pub fn path(&self) -> &str {
        self.definition().map_or(&self.place.path, |definition| &definition.path)
    }

    pub fn judges(&self) -> bool {
        self.role.is_reviewer && !self.only_hands_on
    }

    /// Whether a report shows it. A file that never loads and only might be a reviewer is some other note.
    pub fn is_listed(&self) -> bool {
        self.judges()
            && (self.role.is_sure_reviewer()
                || self.agent().is_none() && self.skill().is_none()
                || self.routes_via(Via::Name).any(|route| route.state != State::Blocked))
            && !self.is_a_note()
    }

    /// A README or a checklist among the agents was never meant to be one.
    pub fn is_a_note(&self) -> bool {
        const NOTES: [&str; 17] = [
            "reference",
            "docs",
            "resources",
            "readme",
            "checklist",
            "guide",
            "template",
            "notes",
            "index",
            "rubric",
            "criteria",
            "standards",
            "example",
            "agents",
            "changelog",
            "shared",
            "protocol",
        ];
        let Some(document) = self.agent().map(|agent| &agent.definition.document) else { return false };
        let is_plain_text = matches!(document.frontmatter, Frontmatter::Absent)
            && document.defect.is_none()
            && !document.text.contains("\ndescription:");
        let name = path::stem(self.path()).to_lowercase();
        let is_a_notes_name = |name: &str| name.starts_with('_') || NOTES.iter().any(|word| name.contains(word));
        let subfolders = path::parent(self.path()).rsplit('/').take_while(|folder| *folder != "agents");
        let is_named_as_one =
            subfolders.map(str::to_lowercase).chain([name.clone()]).any(|name| is_a_notes_name(&name));
        // A guide to writing agents may hold frontmatter as an example.
        let is_a_guide =
            matches!(&*name, "readme" | "claude" | "agents") && matches!(document.frontmatter, Frontmatter::Absent);
        is_a_guide || (is_plain_text && is_named_as_one)
    }

    /// Why the map leaves it out, if it does.
    pub fn why_unlisted(&self) -> Option<&'static str> {
        match self {
            _ if self.is_listed() => None,
            _ if !self.role.is_reviewer => Some("it does other work than judging"),
            _ if self.only_hands_on => Some("it only hands the judging on"),
            _ => Some("Claude Code does not load it, and it may not be meant as one"),
        }
    }

    /// A skill that is no review has no inline route to report, but runs there all the same.
    pub(super) fn inline_with_no_judging(&self) -> Option<Cause> {
        let is_inline = self.runs() && !self.judges() && self.skill().is_some_and(|skill| !skill.is_fresh());
        is_inline.then(|| Cause::new(self.place.clone(), "It runs in the conversation that calls it."))
    }

    pub fn routes_via(&self, via: Via) -> impl Iterator<Item = &Route> {
        self.routes.iter().filter(move |route| route.via == via)
    }

    /// Whether it can be started where it is defined.
    pub fn runs(&self) -> bool {
        self.routes_via(Via::Name).any(|route| route.state != State::Blocked && !route.is_borrowed)
    }

    /// Whether it runs, and only a fork could show it the author's conversation.
    pub fn starts_fresh(&self) -> bool {
        self.runs()
            && !self.routes.iter().any(|route| route.standing() == Standing::Inherits && route.via != Via::Preload)
    }

    /// Whether one of the repository's own sessions has it, as against those who install its plugin.
    pub fn is_in_use(&self) -> bool {
        self.routes_via(Via::Name).any(|route| !route.is_published)
    }
}
