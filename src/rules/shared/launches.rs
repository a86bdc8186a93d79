//! How findings on a launch are worded.

use crate::base::cause::Cause;
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::base::wording::excerpt;
use crate::launch::Launch;

pub fn finding(rule: Rule, launch: &Launch, predicate: &str, cause: Cause) -> Finding {
    let claim = Claim::Whole(format!("The launch at {} {predicate}", launch.place.quoted()));
    Finding::new(rule, &launch.place.path, claim, cause)
        .with_detail(&excerpt(&format!("{} {}", launch.prompt, launch.source), 300))
}
