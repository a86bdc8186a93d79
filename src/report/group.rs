//! One cause, one message: the findings of a line, or of one remedy, said once.

use std::collections::HashMap;

use crate::base::finding::{Claim, Finding, Remedy, Suggestion};
use crate::base::wording::{code, counted, listed};
use crate::claude::{FORK_RULE, FORK_VARIABLE, SETTINGS_PATH};
use crate::source::path;

/// The findings that one edit clears, the gravest first.
pub struct Group<'a> {
    pub findings: Vec<&'a Finding>,
}

/// The gravest first. Findings that are all alike are taken together: in a check, only if they have one fault.
pub fn of<'a>(findings: impl Iterator<Item = &'a Finding>, is_audit: bool) -> Vec<Group<'a>> {
    let mut groups: Vec<Group> = Vec::new();
    let (mut by_line, mut by_remedy, mut by_rule) = (HashMap::new(), HashMap::new(), HashMap::new());
    for finding in findings {
        let (place, is_waived) = (&finding.cause.place, finding.waived.is_some());
        let line = (&place.path, place.line, finding.cause.side);
        let at = match &finding.remedy {
            Some(remedy) if !is_waived => {
                *by_remedy.entry(remedy).or_insert(by_line.get(&line).copied().unwrap_or(groups.len()))
            }
            _ if finding.shares_a_message => {
                let fault = if is_audit { "" } else { &*finding.cause.text };
                let on_its_line = by_line.get(&line).copied().filter(|_| !is_audit);
                on_its_line.unwrap_or_else(|| *by_rule.entry((finding.rule, fault, is_waived)).or_insert(groups.len()))
            }
            _ => by_line.get(&line).copied().unwrap_or(groups.len()),
        };
        if finding.remedy.is_none() || !is_audit {
            by_line.entry(line).or_insert(at);
        }
        if at == groups.len() {
            groups.push(Group { findings: Vec::new() });
        }
        groups[at].findings.push(finding);
    }
    groups.iter_mut().for_each(|group| group.findings.sort_by_key(|finding| finding.waived.is_some()));
    groups.sort_by_key(|group| {
        (
            group.lead().waived.is_some(),
            std::cmp::Reverse((group.lead().level, if is_audit { group.findings.len() } else { 0 })),
        )
    });
    groups
}

/// One row for each thing that happens, however many reviews it happens to.
pub fn rows<'a>(findings: impl Iterator<Item = &'a Finding>) -> Vec<[String; 3]> {
    let row = |findings: Vec<&Finding>| {
        let (lead, more) = (findings[0], findings.len() - 1);
        let others = if more == 0 { String::new() } else { format!(" and {more} more") };
        [headline(&findings), lead.cause.place.quoted() + &others, code(lead.rule.name)]
    };
    by_claim(findings).into_iter().map(row).collect()
}

fn by_claim<'a>(findings: impl Iterator<Item = &'a Finding>) -> Vec<Vec<&'a Finding>> {
    let is_alike = |one: &Finding, other: &Finding| {
        one.waived.is_some() == other.waived.is_some()
            && (one.claim == other.claim || (one.rule == other.rule && one.shares_a_message && other.shares_a_message))
    };
    let mut claims: Vec<Vec<&Finding>> = Vec::new();
    for finding in findings {
        match claims.iter_mut().find(|alike| is_alike(alike[0], finding)) {
            Some(alike) => alike.push(finding),
            None => claims.push(vec![finding]),
        }
    }
    claims
}

fn headline(alike: &[&Finding]) -> String {
    let sentence = match (&alike[0].claim, alike.len() - 1) {
        (Claim::OfSubject(predicate), _) => format!("{} {predicate}", subjects(alike)),
        (_, 1) if alike[0].shares_a_message => format!("{}, and so does 1 more", alike[0].headline()),
        (_, more @ 2..) if alike[0].shares_a_message => format!("{}, and so do {more} more", alike[0].headline()),
        _ => alike[0].headline(),
    };
    sentence + if alike[0].waived.is_some() { " (waived)" } else { "" }
}

impl<'a> Group<'a> {
    pub fn lead(&self) -> &'a Finding {
        self.findings[0]
    }

    /// The names of its rules, each once.
    pub fn rules(&self) -> Vec<&'static str> {
        distinct(self.findings.iter().map(|finding| finding.rule.name))
    }

    /// One sentence for each claim, with all the subjects that it is made of.
    pub fn headlines(&self) -> Vec<String> {
        by_claim(self.findings.iter().copied()).iter().map(|alike| headline(alike)).collect()
    }

    /// What the line does, what that costs, and who waived it. Past `limit` causes, the rest are counted.
    pub fn explanation(&self, limit: usize) -> Vec<String> {
        let lead = self.lead();
        let own = self.findings.iter().filter(|finding| {
            finding.remedy.is_none() || finding.cause.place == lead.cause.place && finding.rule == lead.rule
        });
        let causes = distinct(own.map(|finding| &*finding.cause.text));
        let is_of_many_files =
            self.findings.iter().any(|finding| finding.cause.place != lead.cause.place) && lead.remedy.is_none();
        let sentence = |text: &str| {
            let said_of: Vec<&Finding> =
                self.findings.iter().copied().filter(|finding| finding.cause.text == text).collect();
            if is_of_many_files && causes.len() > 1 {
                format!("{}: {text}", subjects(&said_of))
            } else {
                text.to_owned()
            }
        };
        let waivers = self.findings.iter().filter_map(|finding| finding.waived.as_ref()).map(|waived| {
            let until = waived.until.as_ref().map(|until| format!(" until {until}")).unwrap_or_default();
            format!("Waived by {}{until}: {}.", code(&waived.by), code(&waived.reason))
        });
        let rest = (causes.len() > limit).then(|| format!("And {}.", counted(causes.len() - limit, "more cause")));
        let sentences = causes.iter().take(limit).map(|text| sentence(text)).chain(rest);
        distinct(sentences.chain(lead.stakes.map(str::to_owned)).chain(distinct(waivers).into_iter().take(limit)))
    }

    pub fn suggestion(&self) -> Option<&'a Suggestion> {
        let at_lead = self
            .findings
            .iter()
            .filter(|finding| finding.waived.is_none() && finding.cause.place.path == self.lead().cause.place.path);
        at_lead.into_iter().find_map(|finding| finding.suggestion.as_ref())
    }

    /// Closing forks, where that is the fix and no line can be suggested for it.
    pub fn remedy(&self) -> Option<&'a Remedy> {
        if self.suggestion().is_some() || self.lead().waived.is_some() {
            return None;
        }
        self.lead().remedy.as_ref()
    }

    /// The command that repairs some or all of it.
    pub fn command(&self) -> Option<String> {
        let repairable = self.findings.iter().filter(|finding| finding.suggestion.is_some()).count();
        match self.remedy() {
            Some(remedy) => Some(format!("{} does that.", code(&remedy.command()))),
            None if repairable == 0 => None,
            None if repairable == self.findings.len() || !self.lead().shares_a_message => {
                Some("`forkfence fix` repairs it.".to_owned())
            }
            None => Some(format!("`forkfence fix` repairs {}.", counted(repairable, "finding"))),
        }
    }
}

impl Remedy {
    pub fn path(&self) -> String {
        path::join(&self.dir, SETTINGS_PATH)
    }

    pub fn command(&self) -> String {
        if self.dir.is_empty() {
            "forkfence init".to_owned()
        } else {
            format!("forkfence init {}", shell_words::quote(&self.dir))
        }
    }

    pub fn settings() -> String {
        format!(
            "{{\n  \"env\": {{ \"{FORK_VARIABLE}\": \"0\" }},\n  \"permissions\": {{ \"deny\": [\"{FORK_RULE}\"] }}\n}}\n"
        )
    }
}

fn subjects(findings: &[&Finding]) -> String {
    listed(&distinct(findings.iter().map(|finding| code(&finding.subject))))
}

fn distinct<T: Clone + Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    items.filter(|item| seen.insert(item.clone())).collect()
}
