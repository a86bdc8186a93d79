//! What the readers built on tree-sitter have in common.

use tree_sitter::{Language, Node, Parser, Tree};

use super::Script;

/// Bounds the walk of one file, however its functions call each other.
pub struct Budget {
    steps: usize,
    depth: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self { steps: 300_000, depth: 150 }
    }
}

impl Budget {
    /// Whether the walk may go one level deeper. If so, `leave` must follow.
    pub fn enter(&mut self, line: u32, script: &mut Script) -> bool {
        if self.steps == 0 || self.depth == 0 {
            script.fail(line, "it is too long or too deeply nested to follow");
            return false;
        }
        self.steps -= 1;
        self.depth -= 1;
        true
    }

    /// Whether there is plenty left for work that can be done without.
    pub fn has_room(&self) -> bool {
        self.steps > 200_000 && self.depth > 80
    }

    pub fn leave(&mut self) {
        self.depth += 1;
    }
}

/// Parses `text`, which starts on `first_line` of its file, and notes the first syntax error.
pub fn parse(language: &Language, text: &str, first_line: u32, script: &mut Script) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(language).ok()?;
    let tree = parser.parse(text, None)?;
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
