//! What a rule is: an id, a level and a page of the manual.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Off,
    Warning,
    Error,
}

impl Level {
    pub fn name(self) -> &'static str {
        match self {
            Self::Off => "off",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

pub const FORK_STAKES: &str =
    "A fork subagent inherits the whole conversation that produced the change, so its review is not independent.";
pub const INLINE_STAKES: &str =
    "Inline, it sees the conversation that produced the change, so its review is not independent.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rule {
    pub name: &'static str,
    pub level: Level,
    /// The levels of its mildest and its gravest findings, unless a policy sets one.
    pub range: [Level; 2],
    /// Where the policy names approvers, its findings are errors.
    pub needs_approval: bool,
    /// It tells of a change that is usually meant, so its warnings are rows and not comments.
    pub is_usually_meant: bool,
    /// Why it matters, for a reader who has not met it before.
    pub stakes: Option<&'static str>,
}

impl Serialize for Rule {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

impl Rule {
    pub const fn error(name: &'static str) -> Self {
        Self {
            name,
            level: Level::Error,
            range: [Level::Error; 2],
            needs_approval: false,
            is_usually_meant: false,
            stakes: None,
        }
    }

    pub const fn warning(name: &'static str) -> Self {
        Self { level: Level::Warning, range: [Level::Warning; 2], ..Self::error(name) }
    }

    /// Some of its findings are only warnings.
    pub const fn with_minor_cases(self) -> Self {
        Self { range: [Level::Warning, Level::Error], ..self }
    }

    /// Some of its findings are errors.
    pub const fn with_grave_cases(self) -> Self {
        self.with_minor_cases()
    }

    pub const fn needing_approval(self) -> Self {
        Self { needs_approval: true, ..self }
    }

    pub const fn usually_meant(self) -> Self {
        Self { is_usually_meant: true, ..self }
    }

    pub const fn with_stakes(self, stakes: &'static str) -> Self {
        Self { stakes: Some(stakes), ..self }
    }

    /// The rule's section of the manual, which is also what `explain` prints.
    pub fn page(self) -> &'static str {
        let mut sections = include_str!("../../docs/rules.md").split("\n## ");
        sections
            .find_map(|section| section.strip_prefix(self.name).filter(|rest| rest.starts_with(['\r', '\n'])))
            .unwrap_or_default()
            .trim()
    }

    /// The first paragraph of its page.
    pub fn summary(self) -> String {
        self.page().lines().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }
}
