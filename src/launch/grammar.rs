//! What the readers built on tree-sitter have in common.

use std::ops::ControlFlow;
use std::sync::LazyLock;

use foldhash::HashMap;
use regex::bytes::Regex;
use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser, Tree};

use super::script::Script;

/// A tree takes about thirty times the memory of its text.
const MAX_REMEMBERED_BYTES: usize = 1 << 20;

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

/// The trees of scripts that others call, which many walks come by. Each has the work that it took.
#[derive(Default)]
pub struct Trees {
    by_text: HashMap<(Language, String), (Tree, usize)>,
    bytes: usize,
}

/// Parses `text`, which starts on `first_line`.
pub fn parse(
    language: &Language,
    masks: &LazyLock<Vec<Mask>>,
    text: &str,
    first_line: u32,
    script: &mut Script,
) -> Option<Tree> {
    let (trees, key) = (script.trees.clone(), (language.clone(), text.to_owned()));
    if let Some((tree, work)) = trees.lock().by_text.get(&key) {
        // It counts as if it were parsed again, so that a limit does not depend on the order of walks.
        return script.spend(first_line, *work).then(|| tree.clone());
    }
    let work_before = script.work;
    let tree = parse_with_masks(language, masks, text, first_line, script)?;
    let mut trees = trees.lock();
    if script.trail.len() > 1 && trees.bytes + text.len() <= MAX_REMEMBERED_BYTES {
        trees.bytes += text.len();
        trees.by_text.insert(key, (tree.clone(), script.work - work_before));
    }
    Some(tree)
}

fn parse_with_masks(
    language: &Language,
    masks: &LazyLock<Vec<Mask>>,
    text: &str,
    first_line: u32,
    script: &mut Script,
) -> Option<Tree> {
    let tree = parse_bytes(language, text.as_bytes(), first_line, script)?;
    if !tree.root_node().has_error() {
        return Some(tree);
    }
    let mut masked = text.as_bytes().to_vec();
    for Mask { pattern, bytes, with } in masks.iter() {
        for group in pattern.captures_iter(text.as_bytes()).filter_map(|found| found.get(1)) {
            masked[group.range()].iter_mut().filter(|byte| bytes.contains(byte)).for_each(|byte| *byte = *with);
        }
    }
    if masked == text.as_bytes() { Some(tree) } else { parse_bytes(language, &masked, first_line, script) }
}

fn parse_bytes(language: &Language, text: &[u8], first_line: u32, script: &mut Script) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(language).ok()?;
    // The parser calls this after every hundred operations.
    let mut progress =
        |_: &ParseState| if script.spend(first_line, 500) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let mut rest = |offset: usize, _| text.get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut rest, None, Some(ParseOptions::new().progress_callback(&mut progress)))
}

/// Notes a syntax error that may hide a launch. The parser recovers from any other.
pub fn note_errors(tree: &Tree, text: &str, first_line: u32, script: &mut Script) {
    let mut pending = vec![tree.root_node()];
    while let Some(node) = pending.pop() {
        let faulty: Vec<Node> = node.children(&mut node.walk()).filter(Node::has_error).collect();
        let is_broken = node.is_error() || faulty.iter().any(Node::is_missing);
        if !is_broken {
            pending.extend(faulty.into_iter().rev());
            continue;
        }
        let line_start = node.start_byte() - node.start_position().column;
        let line_end =
            text[text.floor_char_boundary(node.end_byte())..].find('\n').map_or(text.len(), |at| node.end_byte() + at);
        // An error at the top level, such as a block left open, leaves all that follows in doubt.
        let is_top = node.parent().is_none_or(|parent| parent.parent().is_none());
        if is_top || text.get(line_start..line_end).is_some_and(|part| part.contains("claude")) {
            return script.fail(first_line + node.start_position().row as u32, "it does not parse");
        }
    }
}

pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

pub fn fields<'a>(node: Node<'a>, name: &str) -> Vec<Node<'a>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}
