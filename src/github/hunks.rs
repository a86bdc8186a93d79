//! The lines of a pull request's diff that GitHub accepts a comment on.

use std::collections::HashSet;
use std::ops::Range;

#[derive(Debug, Default)]
pub struct Hunks {
    /// Each hunk's lines in the head.
    right: Vec<Range<u32>>,
    removed: HashSet<u32>,
}

impl Hunks {
    pub fn parse(patch: &str) -> Self {
        let mut hunks = Self::default();
        let mut left: u32 = 0;
        for line in patch.split('\n') {
            if let Some((old, new)) = header(line) {
                left = old;
                hunks.right.push(new..new);
            } else if let Some(right) = hunks.right.last_mut() {
                let sign = line.bytes().next();
                hunks.removed.extend((sign == Some(b'-')).then_some(left));
                left = left.saturating_add(matches!(sign, Some(b'-' | b' ')).into());
                right.end = right.end.saturating_add(matches!(sign, Some(b'+' | b' ')).into());
            }
        }
        hunks
    }

    /// Whether one hunk holds all these lines of the head.
    pub fn shows(&self, first: u32, last: u32) -> bool {
        self.right.iter().any(|hunk| hunk.contains(&first) && hunk.contains(&last))
    }

    pub fn removes(&self, line: u32) -> bool {
        self.removed.contains(&line)
    }
}

/// The two starts in `@@ -3,4 +3,5 @@`.
fn header(line: &str) -> Option<(u32, u32)> {
    let (old, new) = line.strip_prefix("@@ -")?.split_once(" +")?;
    let start = |range: &str| range.split([',', ' ']).next()?.parse().ok();
    start(old).zip(start(new))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_counted_on_each_side() {
        let hunks = Hunks::parse(
            "@@ -2,3 +2,3 @@ x\n a\n-b\n+@@ -1 +1 @@\n d\n@@ -20 +20,0 @@\n-z\n\\ No newline at end of file",
        );
        assert!(hunks.shows(2, 4) && !hunks.shows(4, 5) && !hunks.shows(20, 20));
        assert!(hunks.removes(3) && hunks.removes(20) && !hunks.removes(2));
    }
}
