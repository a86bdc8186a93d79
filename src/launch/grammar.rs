//! What the readers built on tree-sitter have in common.

use std::ops::ControlFlow;

use tree_sitter::{Language, Node, ParseOptions, ParseState, Parser, Tree};

use super::script::{Script, TOO_MUCH};

/// The shell's grammar takes memory by the square of a pipeline's length.
const MAX_PIPES: usize = 4000;

/// Parses `text`, which starts on `first_line` of its file, and notes the first syntax error.
pub fn parse(language: &Language, text: &str, first_line: u32, script: &mut Script) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(language).ok()?;
    if language.name() == Some("bash") && text.matches('|').count() > MAX_PIPES {
        script.fail(first_line, TOO_MUCH);
        return None;
    }
    // The parser calls this after every hundred operations.
    let mut progress =
        |_: &ParseState| if script.spend(first_line, 500) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    let mut rest = |offset: usize, _| text.as_bytes().get(offset..).unwrap_or_default();
    let tree =
        parser.parse_with_options(&mut rest, None, Some(ParseOptions::new().progress_callback(&mut progress)))?;
    let mut node = tree.root_node();
    if node.has_error() {
        while let Some(child) = node.children(&mut node.walk()).find(Node::has_error).filter(|_| !node.is_error()) {
            node = child;
        }
        script.fail(first_line + node.start_position().row as u32, "it does not parse");
    }
    Some(tree)
}

pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| child.kind() != "comment").collect()
}

pub fn fields<'a>(node: Node<'a>, name: &str) -> Vec<Node<'a>> {
    node.children_by_field_name(name, &mut node.walk()).collect()
}
