//! The delegation report for people.

use super::{Delegations, Kind, Total, Totals};
use crate::base::wording::{code, counted, listed};
use crate::claude::version::Version;
use crate::report::page::Page;

impl Delegations {
    pub fn write(&self, page: &mut Page) {
        let Totals { named, unnamed, forked, refused } = &self.totals;
        let row = |(name, Total { count, tokens }): (&str, &Total)| {
            [
                name.to_owned(),
                count.to_string(),
                tokens.cache_read.to_string(),
                tokens.cache_write.to_string(),
                tokens.fresh_input.to_string(),
                tokens.output.to_string(),
            ]
        };
        page.table(
            ["Delegations", "Count", "Cache read", "Cache write", "Fresh input", "Output"],
            &[("named", named), ("unnamed", unnamed), ("forked", forked), ("refused", refused)].map(row),
        );

        let reviews = self.children.iter().filter(|child| child.kind == Kind::Forked && child.is_review);
        let row = |child: &super::Child| {
            [
                code(&child.description),
                code(child.time.as_deref().unwrap_or("unknown")),
                code(&child.session),
                child.inherited_messages.map(|count| count.to_string()).unwrap_or_default(),
            ]
        };
        page.table(
            ["Review that ran as a fork", "Time", "Session", "Messages inherited"],
            &reviews.map(row).collect::<Vec<_>>(),
        );

        let inline = self.inline.iter().map(|review| {
            [
                code(&format!("/{}", review.skill)),
                code(review.time.as_deref().unwrap_or("unknown")),
                code(&review.session),
            ]
        });
        page.table(["Review that ran inline", "Time", "Session"], &inline.collect::<Vec<_>>());
        page.line(&format!(
            "In {}, {} ran as a fork, and {} inline.",
            counted(self.sessions, "session"),
            counted(self.forked_reviews, "review"),
            self.inline_reviews
        ));
        if forked.count > 0 {
            page.line(&format!(
                "Forks began with {} tokens of conversation from the cache. \
                 With forks closed, that is the most that would have to be briefed as fresh input.",
                self.inherited_tokens
            ));
        }
        match &self.reviewers_never_called {
            Some(names) if !names.is_empty() => page.line(&format!(
                "Reviewers never called: {}.",
                names.iter().map(|name| code(name)).collect::<Vec<_>>().join(", ")
            )),
            Some(_) => {}
            None => page.line("The project's folder was not found, so its reviewers are not known."),
        }
        let skipped = &self.skipped;
        let counts = [
            (skipped.unreadable_lines, "unreadable line"),
            (skipped.unreadable_files, "unreadable file"),
            (skipped.unknown_records.values().sum(), "unknown record"),
        ];
        let passed_over: Vec<String> = counts
            .into_iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, noun)| counted(count as usize, noun))
            .collect();
        if !passed_over.is_empty() {
            page.line(&format!("Passed over: {}. The rest was read.", listed(&passed_over)));
        }
        if skipped.newer_transcripts > 0 {
            page.line(&format!(
                "{} came from a Claude Code newer than {}, and may have been misread.",
                counted(skipped.newer_transcripts as usize, "transcript"),
                Version::MEASURED
            ));
        }
    }
}
