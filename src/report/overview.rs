//! An audit on one screen: the count of reviews, each cause once, and the reviews with their callers.

use std::collections::BTreeMap;

use super::escape::one_line;
use super::text::{self, bold};
use super::{Group, Report, reviews};
use crate::base::rule::Level;
use crate::base::wording::counted;

const MAX_CAUSES: usize = 8;
const MAX_SENTENCES: usize = 4;
const MAX_REVIEWS: usize = 12;
const MAX_NOTES: usize = 5;
const WIDTH: usize = 120;

pub fn render(report: &Report) -> String {
    let mut out = format!("{}\n\n", bold(&reviews::tally(&report.reviews)));
    let groups = report.groups();
    // One rule with many causes must not push the others off the screen.
    let mut said: BTreeMap<&str, usize> = BTreeMap::new();
    let mut unsaid: BTreeMap<&str, usize> = BTreeMap::new();
    for group in &groups {
        let (rule, shown) = (group.lead().rule.name, said.values().sum::<usize>());
        let times = said.entry(rule).or_default();
        if shown < MAX_CAUSES && (*times < 2 || groups.len() <= MAX_CAUSES / 2) {
            out += &cause(group, *times == 0);
            *times += 1;
        } else {
            *unsaid.entry(rule).or_default() += 1;
        }
    }
    if !unsaid.is_empty() {
        let parts: Vec<String> = unsaid.iter().map(|(rule, count)| format!("{count} of {rule}")).collect();
        out +=
            &wrapped(&format!("{} not shown: {}.", counted(unsaid.values().sum(), "more cause"), parts.join(", ")), "");
        out += "\n";
    }
    out += &text::table(["Review", "Standing", "Called by"], &reviews::summary(&report.reviews, MAX_REVIEWS));
    out.extend(report.notes.iter().take(MAX_NOTES).map(|note| wrapped(&format!("note: {note}"), "")));
    out + &text::verdict_line(report)
        + "`--verbose` shows everything, and `forkfence explain NAME` one review or rule.\n"
}

fn cause(group: &Group, with_stakes: bool) -> String {
    let (lead, headlines) = (group.lead(), group.headlines());
    let (level, colour) = match lead.level {
        _ if lead.waived.is_some() => ("waived", anstyle::AnsiColor::Green),
        Level::Error => ("error", anstyle::AnsiColor::Red),
        _ => ("warning", anstyle::AnsiColor::Yellow),
    };
    let style = colour.on_default().bold();
    let title =
        wrapped(&format!("{level}: {}", headlines[0]), "").replacen(level, &format!("{style}{level}{style:#}"), 1);
    let place = one_line(&format!("{}:{}", lead.cause.place.path, lead.cause.place.line));
    let mut sentences = group.explanation(MAX_SENTENCES);
    sentences.retain(|sentence| with_stakes || Some(&**sentence) != lead.stakes);
    let others = headlines[1..].iter().take(2).map(|headline| format!("{headline}."));
    let body: String =
        others.chain(sentences).chain(group.command()).map(|sentence| wrapped(&sentence, "  ")).collect();
    format!("{title}  {place} [{}]\n{body}\n", group.rules().join(", "))
}

fn wrapped(sentence: &str, indent: &str) -> String {
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(indent)
        .subsequent_indent("  ")
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    // A wrapped line must not start a workflow command either.
    textwrap::wrap(&one_line(sentence), options).iter().map(|line| one_line(line) + "\n").collect()
}
