//! The rules by name, with their default levels and their pages.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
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

macro_rules! rules {
    ($($variant:ident $name:literal $level:ident,)+) => {
        /// In the order in which a comment mentions them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
        pub enum Rule {
            $(#[serde(rename = $name)] $variant,)+
        }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$variant,)+];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)+ }
            }

            pub fn default_level(self) -> Level {
                match self { $(Self::$variant => Level::$level,)+ }
            }
        }
    };
}

rules! {
    ReviewerForkable "reviewer-forkable" Error,
    ReviewerUnavailable "reviewer-unavailable" Error,
    SkillIsolationLost "skill-isolation-lost" Error,
    ConfigUnreadable "config-unreadable" Error,
    SettingsDiscarded "settings-discarded" Error,
    PostureRemoved "posture-removed" Error,
    PostureUndeclared "posture-undeclared" Error,
    LaunchForkable "launch-forkable" Error,
    PolicyInvalid "policy-invalid" Error,
    PolicyUnmet "policy-unmet" Error,
    PolicyWeakened "policy-weakened" Warning,
    PostureWeakened "posture-weakened" Warning,
    PostureIneffective "posture-ineffective" Warning,
    ReviewerRemoved "reviewer-removed" Warning,
    ReviewerReclassified "reviewer-reclassified" Warning,
    ReviewerExpectsContext "reviewer-expects-context" Warning,
    SkillExpectsContext "skill-expects-context" Warning,
    ReviewForked "review-forked" Warning,
    ForkUnavailable "fork-unavailable" Warning,
    NoLandingSpot "no-landing-spot" Warning,
    LaunchParsesText "launch-parses-text" Warning,
    LaunchUnpinned "launch-unpinned" Warning,
}

impl Rule {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|rule| rule.name() == name)
    }

    /// Unless a policy sets its level, some of its findings are only warnings.
    pub fn has_minor_cases(self) -> bool {
        matches!(
            self,
            Self::ReviewerUnavailable
                | Self::ConfigUnreadable
                | Self::SettingsDiscarded
                | Self::PostureRemoved
                | Self::LaunchForkable
        )
    }

    /// The rule's section of the manual, which is also what `explain` prints.
    pub fn page(self) -> &'static str {
        let mut sections = include_str!("../../docs/rules.md").split("\n## ");
        sections
            .find_map(|section| section.strip_prefix(self.name()).filter(|rest| rest.starts_with(['\r', '\n'])))
            .unwrap_or_default()
            .trim()
    }

    /// The first paragraph of its page.
    pub fn summary(self) -> String {
        self.page().lines().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }
}

/// The candidate that a misspelt word most resembles.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.chars().take(64).collect();
    candidates.into_iter().max_by(|a, b| strsim::jaro_winkler(&word, a).total_cmp(&strsim::jaro_winkler(&word, b)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_has_a_page_for_each_rule_and_no_other() {
        let headings: Vec<&str> =
            include_str!("../../docs/rules.md").lines().filter_map(|line| line.strip_prefix("## ")).collect();
        assert_eq!(headings, Rule::ALL.iter().map(|rule| rule.name()).collect::<Vec<_>>());
        for rule in Rule::ALL {
            assert!(rule.page().contains(&format!("**Level:** {}", rule.default_level().name())), "{}", rule.name());
        }
    }
}
