//! How findings on a launch are worded.

use crate::base::cause::Cause;
use crate::base::finding::{Claim, Finding};
use crate::base::rule::Rule;
use crate::base::wording::{code, excerpt};
use crate::launch::Launch;
use crate::map::{Map, Review};

pub fn finding(rule: Rule, launch: &Launch, predicate: &str, cause: Cause) -> Finding {
    let claim = Claim::Whole(format!("The launch at {} {predicate}", launch.place.quoted()));
    Finding::new(rule, &launch.place.path, claim, cause)
        .with_detail(&excerpt(&format!("{} {}", launch.prompt, launch.source), 300))
}

/// The same for a launch that reviews. One in CI goes by the name of its check.
pub fn of_review(rule: Rule, launch: &Launch, predicate: &str, cause: Cause) -> Finding {
    let review = match &launch.job {
        Some(job) => format!("The review {}", code(&excerpt(&job.title, 80))),
        None => format!("The review at {}", launch.place.quoted()),
    };
    Finding { claim: Claim::Whole(format!("{review} {predicate}")), ..finding(rule, launch, predicate, cause) }
}

/// The same for any review that has needs. The subject for a hook is the file that declares it.
pub fn of_any_review(rule: Rule, map: &Map, review: &Review, predicate: &str, cause: Cause) -> Finding {
    match map.launch_of(review) {
        Some(launch) => of_review(rule, launch, predicate, cause),
        None => {
            let claim = Claim::Whole(format!("The review in the {} {predicate}", code(&review.name)));
            Finding::new(rule, &review.place.path, claim, cause).with_detail(&review.name)
        }
    }
}
