//! Reports that are only tables and sentences, written once for a terminal or for Markdown.

use super::{escape, markdown, text};

pub struct Page {
    is_markdown: bool,
    out: String,
}

impl Page {
    pub fn new(is_markdown: bool) -> Self {
        Self { is_markdown, out: String::new() }
    }

    pub fn table<const N: usize>(&mut self, header: [&str; N], rows: &[[String; N]]) {
        self.out += &match self.is_markdown {
            true if !rows.is_empty() => markdown::table(header, rows, usize::MAX) + "\n",
            _ => text::table(header, rows),
        };
    }

    pub fn line(&mut self, message: &str) {
        self.out +=
            &if self.is_markdown { escape::markdown(message) + "\n\n" } else { escape::one_line(message) + "\n" };
    }

    pub fn finish(self) -> String {
        self.out
    }
}
