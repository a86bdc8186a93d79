//! The map as a Mermaid graph: callers on the left, reviews on the right, coloured by standing.

use std::fmt::Write;

use super::reviews::{ReviewEntry, by_standing};
use crate::base::wording::excerpt;
use crate::map::Standing;

/// More than these make a graph that nobody can read.
const MAX_REVIEWS: usize = 15;
const MAX_CALLERS_OF_A_REVIEW: usize = 2;
const MAX_LABEL_CHARS: usize = 48;

/// Nothing if there are no reviews.
pub fn render(reviews: &[ReviewEntry]) -> String {
    let (mut graph, mut callers, mut shown) = (String::new(), Vec::new(), 0);
    let standings = by_standing(reviews).count();
    for (rank, alike) in by_standing(reviews).enumerate() {
        let (class, fill) = (alike[0].standing.name(), fill(alike[0].standing));
        // The worst come first and get the room, but every standing keeps a place.
        let room = MAX_REVIEWS - shown - (standings - rank - 1);
        let mut by_interest: Vec<&ReviewEntry> = alike.iter().collect();
        by_interest.sort_by_key(|review| review.callers.is_empty());
        let named = if alike.len() > room { room - 1 } else { alike.len() };
        for review in &by_interest[..named] {
            shown += 1;
            _ = writeln!(
                graph,
                "  r{shown}[\"{}<br>{}\"]:::{class}",
                label(&review.label()),
                alike[0].standing.words()
            );
            let mut files: Vec<(&str, bool)> =
                review.callers.iter().map(|caller| (&*caller.place.path, caller.reaches)).collect();
            files.sort_by_key(|(_, reaches)| *reaches);
            files.dedup();
            for (file, reaches) in files.into_iter().take(MAX_CALLERS_OF_A_REVIEW) {
                let index = callers.iter().position(|known| *known == file).unwrap_or_else(|| {
                    callers.push(file);
                    _ = writeln!(
                        graph,
                        "  c{}([\"{}\"])",
                        callers.len() - 1,
                        label(file.trim_start_matches(".claude/").trim_end_matches("/SKILL.md"))
                    );
                    callers.len() - 1
                });
                _ = writeln!(graph, "  c{index} {} r{shown}", if reaches { "-->" } else { "-. never arrives .-x" });
            }
        }
        if named < alike.len() {
            shown += 1;
            _ = writeln!(
                graph,
                "  r{shown}[\"{} more<br>{}\"]:::{class}",
                alike.len() - named,
                alike[0].standing.words()
            );
        }
        _ = writeln!(graph, "  classDef {class} fill:{fill},stroke:#57606a,color:#1f2328");
    }
    if graph.is_empty() { graph } else { format!("```mermaid\nflowchart LR\n{graph}```\n") }
}

fn fill(standing: Standing) -> &'static str {
    match standing {
        Standing::Unavailable => "#ffb3ad",
        Standing::Inherits => "#ffd0a1",
        Standing::Forkable => "#fff1a8",
        Standing::Unknown => "#e1e4e8",
        Standing::Fresh => "#b4f1c0",
    }
}

/// Mermaid reads `#35;` as a character, so nothing in a name can be its syntax, a link or HTML.
fn label(name: &str) -> String {
    let plain = |c: char| if c.is_alphanumeric() || c == ' ' { c.to_string() } else { format!("#{};", u32::from(c)) };
    super::escape::one_line(&excerpt(name, MAX_LABEL_CHARS)).chars().map(plain).collect()
}
