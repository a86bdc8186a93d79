//! Markdown as a flat list of blocks, each with the context that its place gives it.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::claude::document::Document;
use crate::source::syntax::text::LineIndex;

const MAX_BODY_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Description,
    Heading,
    Paragraph,
    Item,
    Code,
    /// A cell, at its row and column.
    Cell(usize, usize),
}

#[derive(Debug)]
pub struct Block {
    pub kind: Kind,
    /// In lower case, with its line breaks and the backticks of inline code.
    pub text: String,
    pub line: u32,
    /// The nearest heading above it. A heading's is the one that it stands under.
    pub heading: Option<usize>,
    /// The item that holds it, or the paragraph just before its list, table or code.
    pub lead_in: Option<usize>,
    /// The index of its table's first cell.
    pub table: Option<usize>,
}

/// The offset from which a very long body is not read.
pub fn unread_from(document: &Document) -> Option<usize> {
    Some(document.text.floor_char_boundary(document.body + MAX_BODY_BYTES)).filter(|end| *end < document.text.len())
}

pub fn read(document: &Document) -> Vec<Block> {
    let mut reader = Reader::default();
    if let Some(description) =
        document.fields().and_then(|fields| fields.get("description")).filter(|node| node.as_str().is_some())
    {
        reader.open(Kind::Description, description.line);
        reader.push(&description.to_js_string().replace('\n', " "));
        reader.is_open = false;
    }
    let end = unread_from(document).unwrap_or(document.text.len());
    let lines = LineIndex::new(&document.text[..end]);
    for (event, range) in
        Parser::new_ext(&document.text[document.body..end], Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH)
            .into_offset_iter()
    {
        reader.take(event, lines.line(document.body + range.start));
    }
    reader.blocks
}

#[derive(Default)]
struct Reader {
    blocks: Vec<Block>,
    is_open: bool,
    headings: Vec<(usize, usize)>,
    /// For each open list: its lead-in, and the block of its current item.
    lists: Vec<(Option<usize>, Option<usize>)>,
    /// The open table's first cell, and the next cell's row and column.
    table: Option<(usize, usize, usize)>,
    struck: bool,
    in_diff: bool,
    in_comment: bool,
}

impl Reader {
    fn last_paragraph(&self) -> Option<usize> {
        self.blocks.len().checked_sub(1).filter(|&last| matches!(self.blocks[last].kind, Kind::Paragraph | Kind::Item))
    }

    fn open(&mut self, kind: Kind, line: u32) {
        let table = self.table.map(|(first, ..)| first);
        let lead_in = match (kind, self.lists.last()) {
            (Kind::Cell(..), _) => {
                table.and_then(|first| self.blocks.get(first)).map_or(self.last_paragraph(), |first| first.lead_in)
            }
            (Kind::Code, _) => self.last_paragraph(),
            (Kind::Item, Some(&(lead_in, _))) => lead_in,
            (_, list) => list.and_then(|&(_, item)| item),
        };
        self.blocks.push(Block {
            kind,
            text: String::new(),
            line,
            heading: self.headings.last().map(|&(_, index)| index),
            lead_in,
            table,
        });
        self.is_open = true;
    }

    fn push(&mut self, text: &str) {
        if !self.struck
            && let Some(block) = self.blocks.last_mut()
        {
            let lower = text.to_lowercase();
            block.text += &if lower.is_ascii() { lower } else { lower.replace(['’', '‘'], "'") };
        }
    }

    fn text(&mut self, text: &str, line: u32) {
        if !self.is_open {
            self.open(Kind::Paragraph, line);
        }
        if !self.in_diff {
            return self.push(text);
        }
        // Lines that a diff removes ask for nothing.
        text.split_inclusive('\n').for_each(|line| self.push(if line.starts_with('-') { "\n" } else { line }));
    }

    fn take(&mut self, event: Event, line: u32) {
        match event {
            Event::Start(Tag::Heading { level, .. }) => {
                self.headings.retain(|&(above, _)| above < level as usize);
                self.open(Kind::Heading, line);
                self.headings.push((level as usize, self.blocks.len() - 1));
            }
            Event::Start(Tag::List(_)) => {
                let paragraph = self.last_paragraph().filter(|&last| self.blocks[last].kind == Kind::Paragraph);
                self.lists.push((self.lists.last().and_then(|&(_, item)| item).or(paragraph), None));
            }
            Event::End(TagEnd::List(_)) => _ = self.lists.pop(),
            Event::Start(Tag::Item) => {
                self.open(Kind::Item, line);
                let item = self.blocks.len() - 1;
                if let Some(list) = self.lists.last_mut() {
                    list.1 = Some(item);
                }
            }
            Event::Start(Tag::CodeBlock(kind)) => {
                self.in_diff = matches!(&kind, CodeBlockKind::Fenced(language) if &**language == "diff");
                self.open(Kind::Code, line + u32::from(kind.is_fenced()));
            }
            Event::Start(Tag::Table(_)) => self.table = Some((self.blocks.len(), 0, 0)),
            Event::End(TagEnd::Table) => self.table = None,
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => {
                self.table = self.table.map(|(first, row, _)| (first, row + 1, 0))
            }
            Event::Start(Tag::TableCell) if let Some((first, row, column)) = self.table => {
                self.open(Kind::Cell(row, column), line);
                self.table = Some((first, row, column + 1));
            }
            Event::End(
                TagEnd::Paragraph
                | TagEnd::Heading(_)
                | TagEnd::Item
                | TagEnd::CodeBlock
                | TagEnd::TableCell
                | TagEnd::HtmlBlock,
            ) => (self.is_open, self.in_diff) = (false, false),
            Event::Start(Tag::Strikethrough) => self.struck = true,
            Event::End(TagEnd::Strikethrough) => self.struck = false,
            Event::Html(html) | Event::InlineHtml(html) if self.in_comment || html.trim_start().starts_with("<!--") => {
                self.in_comment = !html.contains("-->")
            }
            // A row of an HTML table reads as a sentence.
            Event::Html(html) => self.text(&html.replace("</tr>", ". "), line),
            Event::Text(text) | Event::InlineHtml(text) => self.text(&text, line),
            Event::Code(code) => self.text(&format!("`{code}`"), line),
            Event::SoftBreak | Event::HardBreak => self.push("\n"),
            _ => {}
        }
    }
}

/// The sentences of a text, each with its offset. Code spans and quotations are not split.
pub fn sentences(text: &str) -> Vec<(usize, &str)> {
    let (mut found, mut start, mut quoted) = (Vec::new(), 0, None);
    for (at, c) in text.char_indices() {
        let end = at + c.len_utf8();
        match (quoted, c) {
            (Some(quote), _) if c == quote => quoted = None,
            (None, '`' | '"') if text[end..].chars().take(300).any(|next| next == c) => quoted = Some(c),
            (None, '.' | '!' | '?')
                if !text[end..].starts_with(char::is_whitespace)
                    || ["e.g.", "i.e.", " vs."].iter().any(|short| text[..end].ends_with(short)) => {}
            (None, '.' | '!' | '?' | '。' | '！' | '？') => {
                found.push((start, &text[start..end]));
                start = end;
            }
            _ => {}
        }
    }
    found.extend((!text[start..].trim().is_empty()).then(|| (start, &text[start..])));
    found
}
