//! What the lowerings that are built on tree-sitter have in common.

use std::cell::Cell;
use std::ops::ControlFlow;
use std::sync::LazyLock;

use regex::bytes::Regex;
use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser, Tree};

use crate::flow::step::{Block, Program};

const MAX_DEPTH: usize = 120;
/// The parser reports after every hundred operations.
const WORK_OF_A_REPORT: usize = 800;
/// On ambiguous code, such as `a<b<a<b<`, the parser holds about 50 bytes for each unit.
const MAX_PARSING_WORK: usize = 6_000_000;

/// Valid code that a grammar rejects. Each byte of the pattern's first group that is among `bytes`
/// is parsed as `with`. Values are still read from the real text.
pub struct Mask {
    pattern: Regex,
    bytes: &'static [u8],
    with: u8,
}

impl Mask {
    pub fn new(pattern: &str, bytes: &'static [u8], with: u8) -> Self {
        Self { pattern: Regex::new(&format!("(?-u){pattern}")).expect("valid"), bytes, with }
    }
}

/// Text that is being lowered.
pub struct Source<'a> {
    pub text: &'a str,
    depth: Cell<usize>,
    is_too_deep: Cell<bool>,
}

impl<'a> Source<'a> {
    pub fn of(&self, node: Node) -> &'a str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    /// Goes one level deeper for as long as the guard lives.
    pub fn descend(&self) -> Option<Level<'_>> {
        self.is_too_deep.set(self.is_too_deep.get() || self.depth.get() == MAX_DEPTH);
        (!self.is_too_deep.get()).then(|| {
            self.depth.update(|depth| depth + 1);
            Level(&self.depth)
        })
    }
}

pub struct Level<'a>(&'a Cell<usize>);

impl Drop for Level<'_> {
    fn drop(&mut self) {
        self.0.update(|depth| depth - 1);
    }
}

pub fn lower(
    language: Language,
    masks: &LazyLock<Vec<Mask>>,
    text: &str,
    allowance: usize,
    steps: impl FnOnce(&Source, Node) -> Block,
) -> Option<Program> {
    let (text, mut work) = (format!("{text}\n"), 200);
    let mut tree = parse(&language, text.as_bytes(), &mut work, allowance)?;
    if tree.root_node().has_error() {
        let mut masked = text.as_bytes().to_vec();
        for Mask { pattern, bytes, with } in masks.iter() {
            for group in pattern.captures_iter(text.as_bytes()).filter_map(|found| found.get(1)) {
                masked[group.range()].iter_mut().filter(|byte| bytes.contains(byte)).for_each(|byte| *byte = *with);
            }
        }
        if masked != text.as_bytes() {
            tree = parse(&language, &masked, &mut work, allowance)?;
        }
    }
    let source = Source { text: &text, depth: Cell::new(0), is_too_deep: Cell::new(false) };
    let steps = steps(&source, tree.root_node());
    (!source.is_too_deep.get()).then(|| Program { steps, errors: errors(&tree, &text), work })
}

fn parse(language: &Language, text: &[u8], work: &mut usize, allowance: usize) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(language).ok()?;
    let mut progress = |_: &ParseState| {
        *work += WORK_OF_A_REPORT;
        if *work <= allowance.min(MAX_PARSING_WORK) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    };
    let mut rest = |offset: usize, _| text.get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut rest, None, Some(ParseOptions::new().progress_callback(&mut progress)))
}

fn errors(tree: &Tree, text: &str) -> Vec<(u32, Option<std::ops::Range<usize>>)> {
    const MAX_ERRORS: usize = 100;
    let (mut errors, mut pending) = (Vec::new(), vec![(tree.root_node(), 0)]);
    while let Some((node, depth)) = pending.pop() {
        let faulty: Vec<Node> = node.children(&mut node.walk()).filter(Node::has_error).collect();
        if !node.is_error() && !faulty.iter().any(Node::is_missing) {
            pending.extend(faulty.into_iter().rev().map(|child| (child, depth + 1)));
            continue;
        }
        let start = node.start_byte() - node.start_position().column;
        let end = text.floor_char_boundary(node.end_byte());
        // An error at the top level, such as a block left open, leaves all that follows in doubt.
        let is_local = depth > 1 && errors.len() < MAX_ERRORS;
        errors.push((row(node), is_local.then(|| start..text[end..].find('\n').map_or(text.len(), |at| end + at))));
        if !is_local {
            break;
        }
    }
    errors
}

pub fn row(node: Node) -> u32 {
    node.start_position().row as u32
}

/// Those with a name, but for comments.
pub fn children(node: Node) -> Vec<Node> {
    if node.named_child_count() == 0 {
        return Vec::new();
    }
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra() || child.is_error()).collect()
}

pub fn tokens(node: Node) -> Vec<Node> {
    node.children(&mut node.walk()).filter(|child| !child.is_extra() || child.is_error()).collect()
}

pub fn fields<'a>(node: Node<'a>, name: &str) -> Vec<Node<'a>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}

/// The first of these fields that it has.
pub fn field<'a>(node: Node<'a>, names: &[&str]) -> Option<Node<'a>> {
    names.iter().find_map(|name| node.child_by_field_name(name))
}

pub fn child_of_kind<'a>(node: Node<'a>, kind: &str) -> Option<Node<'a>> {
    children(node).into_iter().find(|child| child.kind() == kind)
}

/// The kind of its first token, which for a keyword or a bracket is its text.
pub fn opening<'a>(node: Node<'a>) -> &'a str {
    node.child(0).map_or("", |first| first.kind())
}

/// Whether it is of one of these kinds, or has such a node anywhere inside it.
pub fn holds_kind(node: Node, kinds: &[&str]) -> bool {
    let mut pending = vec![node];
    while let Some(node) = pending.pop() {
        if kinds.contains(&node.kind()) {
            return true;
        }
        pending.extend(children(node));
    }
    false
}
