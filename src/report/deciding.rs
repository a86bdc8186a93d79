//! Which settings of the policy bear on a check's findings.

use globset::Glob;

use crate::base::finding::Finding;
use crate::base::rule::Level;
use crate::claude::short_name;
use crate::policy::{Key, Provenance};
use crate::rules::policy_unmet;

pub fn has_decided(setting: &Provenance, findings: &[Finding]) -> bool {
    let mut findings = findings.iter();
    match setting.key {
        Key::Rules => {
            let rule = setting.value.split(':').next();
            findings.any(|finding| Some(finding.rule.name) == rule && finding.level != finding.rule.level)
        }
        Key::Reviewers => Glob::new(&setting.value).is_ok_and(|pattern| {
            let pattern = pattern.compile_matcher();
            findings.any(|finding| pattern.is_match(&finding.subject) || pattern.is_match(short_name(&finding.subject)))
        }),
        Key::Require => findings.any(|finding| finding.rule == policy_unmet::RULE),
        Key::Waivers => {
            let place = format!("{}:{}", setting.source, setting.line);
            findings.any(|finding| finding.waived.as_ref().is_some_and(|waived| waived.by == place))
        }
        Key::Approvers => findings.any(|finding| finding.counts_as(Level::Error)),
        _ => false,
    }
}
