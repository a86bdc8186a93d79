//! A word or a name in its sentence, with all that stands around it. Calls, requests for forks and
//! self-review are each found by their own words, and then read in this one way.

use std::ops::Range;

use super::blocks::{self, Block, Kind, sentences};
use super::stance;
use crate::claude::document::Document;
use crate::source::syntax::text::LineIndex;

pub const MAX_SENTENCE_BYTES: usize = 2000;
const MAX_LEAD_IN_BYTES: usize = 250;
const MAX_ITEMS_BELOW: usize = 4;
const MAX_MENTIONS: usize = 200;

pub struct Mention<'a> {
    blocks: &'a [Block],
    index: usize,
    /// In lower case. In a code block it is a line.
    pub sentence: &'a str,
    /// The sentences before and after it in its block.
    pub previous: &'a str,
    pub next: &'a str,
    pub range: Range<usize>,
    pub line: u32,
    /// Its line as it is written, with its case and its marks.
    pub source_line: &'a str,
}

/// Gives `take` each place that `find` picks out of a sentence.
pub fn for_each(document: &Document, find: impl Fn(&str) -> Vec<Range<usize>>, mut take: impl FnMut(&Mention)) {
    let (blocks, source_lines) = (blocks::read(document), Vec::from_iter(document.text.lines()));
    for (index, block) in blocks.iter().enumerate() {
        let flat = block.text.replace('\n', " ");
        if find(&flat).is_empty() {
            continue;
        }
        let parts = if block.kind == Kind::Code { lines(&block.text) } else { sentences(&flat) };
        let breaks = LineIndex::new(&block.text);
        for (at, &(offset, sentence)) in parts.iter().enumerate() {
            let [previous, next] = [at.wrapping_sub(1), at + 1].map(|at| parts.get(at).map_or("", |(_, part)| *part));
            for range in find(sentence) {
                let line = block.line + breaks.line(offset + range.start) - 1;
                let source_line = source_lines.get(line as usize - 1).copied().unwrap_or_default();
                take(&Mention { blocks: &blocks, index, sentence, previous, next, range, line, source_line });
            }
        }
    }
}

/// What `read` makes of each place that `find` picks out of a sentence, and the line at which there
/// were too many to go on.
pub fn read_each<T>(
    document: &Document,
    find: impl Fn(&str) -> Vec<Range<usize>>,
    read: impl Fn(&Mention) -> Option<T>,
) -> (Vec<T>, Option<u32>) {
    let (mut found, mut mentions, mut stopped_at) = (Vec::new(), 0, None);
    for_each(document, find, |mention| {
        if mention.sentence.len() > MAX_SENTENCE_BYTES {
            return;
        }
        mentions += 1;
        if mentions > MAX_MENTIONS {
            stopped_at.get_or_insert(mention.line);
        } else {
            found.extend(read(mention));
        }
    });
    (found, stopped_at)
}

fn lines(code: &str) -> Vec<(usize, &str)> {
    let starts = std::iter::once(0).chain(code.match_indices('\n').map(|(at, _)| at + 1));
    starts.zip(code.split('\n')).collect()
}

impl Mention<'_> {
    pub fn block(&self) -> &Block {
        &self.blocks[self.index]
    }

    pub fn text(&self) -> &str {
        &self.sentence[self.range.clone()]
    }

    pub fn before(&self) -> &str {
        &self.sentence[..self.range.start]
    }

    pub fn after(&self) -> &str {
        &self.sentence[self.range.end..]
    }

    /// What its file is for, if the file says.
    pub fn description(&self) -> &str {
        self.blocks.first().filter(|first| first.kind == Kind::Description).map_or("", |first| &first.text)
    }

    pub fn heading(&self) -> &str {
        self.block().heading.map_or("", |heading| &self.blocks[heading].text)
    }

    /// The heading that its own heading stands under.
    pub fn outer_heading(&self) -> &str {
        let outer = self.block().heading.and_then(|heading| self.blocks[heading].heading);
        outer.map_or("", |heading| &self.blocks[heading].text)
    }

    /// The end of what introduces its list, table or code.
    pub fn lead_in(&self) -> &str {
        let text = self.block().lead_in.map_or("", |above| &self.blocks[above].text);
        &text[text.ceil_char_boundary(text.len().saturating_sub(MAX_LEAD_IN_BYTES))..]
    }

    /// The start of the items or the code that its block introduces, or that stand under it as a heading.
    pub fn items_below(&self) -> String {
        let is_own =
            |block: &&Block| block.kind != Kind::Heading && [block.lead_in, block.heading].contains(&Some(self.index));
        let below = self.blocks[self.index + 1..].iter().take(MAX_ITEMS_BELOW).take_while(is_own);
        below
            .map(|block| &block.text[..block.text.floor_char_boundary(MAX_LEAD_IN_BYTES)])
            .collect::<Vec<_>>()
            .join(". ")
    }

    /// The block just above its own, if that is short.
    pub fn block_before(&self) -> &str {
        let above = self.blocks[..self.index].last().filter(|above| above.text.len() <= MAX_LEAD_IN_BYTES);
        above.map_or("", |above| &above.text)
    }

    /// The cells of its table's header, and of its own row.
    pub fn table_rows(&self) -> [String; 2] {
        let (Kind::Cell(own_row, own_column), Some(first)) = (self.block().kind, self.block().table) else {
            return Default::default();
        };
        [(first, 0), (self.index - own_column, own_row)].map(|(start, row)| {
            let cells = self.blocks[start..]
                .iter()
                .take(30)
                .take_while(|cell| matches!(cell.kind, Kind::Cell(at, _) if at == row));
            cells.map(|cell| &*cell.text).collect::<Vec<_>>().join(" | ")
        })
    }

    /// Whether the text asks for what it mentions, and does not forbid, recall or merely quote it.
    pub fn is_asked_for(&self) -> bool {
        self.is_asked_by_its_sentence() && !stance::is_warned_of(self.blocks, self.index)
    }

    pub fn is_asked_by_its_sentence(&self) -> bool {
        match self.block().kind {
            Kind::Code => !stance::is_bad_example(&self.block().text, self.sentence),
            _ => {
                stance::asks(self.sentence, &self.range)
                    && !stance::disowns(self.after())
                    && !stance::disowns(self.next)
            }
        }
    }

    /// Whether its clause is worded as an order.
    pub fn is_ordered(&self) -> bool {
        stance::prescribes(self.sentence, &self.range)
    }
}
