//! One cause, one comment: the findings of a line, said once.

use crate::base::catalog::Rule;
use crate::base::finding::{Claim, Finding, Suggestion};
use crate::base::wording::{code, listed};

/// The findings that one line causes.
pub struct Group<'a> {
    pub findings: Vec<&'a Finding>,
}

impl<'a> Group<'a> {
    pub fn lead(&self) -> &'a Finding {
        self.findings[0]
    }

    /// The names of its rules, each once.
    pub fn rules(&self) -> Vec<&'static str> {
        let mut rules = Vec::new();
        for rule in self.findings.iter().map(|finding| finding.rule.name()) {
            rules.extend((!rules.contains(&rule)).then_some(rule));
        }
        rules
    }

    /// One sentence for each claim, with all the subjects that it is made of.
    pub fn headlines(&self) -> Vec<String> {
        let mut claims: Vec<(&Finding, Vec<String>)> = Vec::new();
        for finding in &self.findings {
            match claims
                .iter_mut()
                .find(|(first, _)| first.claim == finding.claim && first.waived.is_some() == finding.waived.is_some())
            {
                Some((_, subjects)) => subjects.push(code(&finding.subject)),
                None => claims.push((finding, vec![code(&finding.subject)])),
            }
        }
        let sentence = |(first, subjects): (&Finding, Vec<String>)| {
            let sentence = if let Claim::OfSubject(predicate) = first.claim {
                format!("{} {predicate}", listed(&subjects))
            } else {
                first.headline()
            };
            sentence + if first.waived.is_some() { " (waived)" } else { "" }
        };
        claims.into_iter().map(sentence).collect()
    }

    /// What the line does, what that costs, and who waived it.
    pub fn explanation(&self) -> Vec<String> {
        let stakes = match self.lead().rule {
            Rule::ReviewerForkable | Rule::ReviewForked | Rule::PostureRemoved | Rule::LaunchForkable => {
                Some("A fork sees the conversation that produced the change, so its review is not independent.")
            }
            Rule::SkillIsolationLost => {
                Some("Inline, it sees the conversation that produced the change, so its review is not independent.")
            }
            Rule::PostureWeakened => {
                Some("The guard judges each task and can be wrong, where a closed posture stops every fork.")
            }
            _ => None,
        };
        let waivers = self.findings.iter().filter_map(|finding| finding.waived.as_ref()).map(|waived| {
            format!(
                "Waived by {}{}: {}.",
                code(&waived.by),
                waived.until.as_ref().map(|until| format!(" until {until}")).unwrap_or_default(),
                code(&waived.reason)
            )
        });
        let mut sentences: Vec<String> = Vec::new();
        for sentence in self
            .findings
            .iter()
            .map(|finding| finding.cause.text.clone())
            .chain(stakes.map(str::to_owned))
            .chain(waivers)
        {
            if !sentences.contains(&sentence) && sentences.len() < 12 {
                sentences.push(sentence);
            }
        }
        sentences
    }

    pub fn suggestion(&self) -> Option<&'a Suggestion> {
        self.findings.iter().filter(|finding| finding.waived.is_none()).find_map(|finding| finding.suggestion.as_ref())
    }
}
