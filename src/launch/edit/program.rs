//! Edits of a call in Python or JavaScript whose command or options are written out in it.

use tree_sitter::{Node, Tree};

use super::shell::{self, Addition, Dialect};
use crate::claude::FORK_RULE;
use crate::launch::kinds::Kind;
use crate::launch::recogniser::names::is_claude;
use crate::source::syntax::argument::Argument;
use crate::source::syntax::text;

/// These take a list of arguments, and use no shell unless an option says so.
const TAKE_A_LIST: [&str; 11] = [
    "run",
    "call",
    "check_call",
    "check_output",
    "Popen",
    "spawn",
    "spawnSync",
    "execFile",
    "execFileSync",
    "execa",
    "execaSync",
];
const TAKE_SHELL_CODE: [&str; 5] = ["system", "popen", "getoutput", "exec", "execSync"];
const SPREADS: [&str; 3] = ["dictionary_splat", "list_splat", "spread_element"];
/// An SDK option that lets a launch escape, and the option to put beside it.
const ESCAPES: [(&str, &str, &str); 4] = [
    ("pair", "settingSources", "disallowedTools: "),
    ("pair", "cwd", "disallowedTools: "),
    ("keyword_argument", "setting_sources", "disallowed_tools="),
    ("keyword_argument", "cwd", "disallowed_tools="),
];

fn parse(source: &str, kind: Kind) -> Option<Tree> {
    let language = match kind {
        Kind::Python => tree_sitter_python::LANGUAGE,
        Kind::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        Kind::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
        _ => return None,
    };
    shell::parse(language.into(), source)
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

/// The calls that start on a line: the last part of each one's name, and its arguments.
fn calls_on<'a>(tree: &'a Tree, source: &'a str, line: u32) -> impl Iterator<Item = (&'a str, Vec<Node<'a>>)> {
    shell::nodes_on(tree.root_node(), line - 1).into_iter().filter(|node| !node.has_error()).filter_map(|call| {
        let name = source[call.child_by_field_name("function")?.byte_range()].rsplit('.').next()?;
        Some((name, children(call.child_by_field_name("arguments")?)))
    })
}

fn key_of<'a>(entry: Node, source: &'a str) -> &'a str {
    let key = entry.child_by_field_name("key").or(entry.child_by_field_name("name")).unwrap_or(entry);
    source[key.byte_range()].trim_matches(['"', '\''])
}

pub fn in_command(source: &str, kind: Kind, line: u32) -> Option<String> {
    let tree = parse(source, kind)?;
    let mut edits = calls_on(&tree, source, line).filter_map(|(name, arguments)| insertion(source, name, &arguments));
    let (at, added) = edits.next().filter(|_| edits.next().is_none())?;
    Some(text::splice(source, at..at, &added))
}

fn insertion(source: &str, name: &str, arguments: &[Node]) -> Option<(usize, String)> {
    let text = |node: &Node| &source[node.byte_range()];
    let is_string = |node: &Node| ["string", "template_string"].contains(&node.kind());
    let is_program = |node: &Node| is_string(node) && is_claude(text(node).trim_matches(['"', '\'']));
    let (first, rest) = arguments.split_first()?;
    let (words, rest) = match rest.split_first() {
        Some((list, rest)) if is_program(first) && list.kind() == "array" => (children(*list), rest),
        _ if let Some((_, words)) = children(*first).split_first().filter(|(program, _)| is_program(program)) => {
            (words.to_vec(), rest)
        }
        _ => (Vec::new(), rest),
    };
    let options: Vec<Node> =
        rest.iter().flat_map(|&node| if node.kind() == "object" { children(node) } else { vec![node] }).collect();
    let shell = options.iter().find(|option| key_of(**option, source) == "shell");
    if let Some(next) = words.first() {
        // Options that come from elsewhere may ask for a shell, which would choke on the parentheses.
        let is_written_out =
            |option: &Node| option.child_by_field_name("value").is_some() || option.parent() != first.parent();
        let is_plain =
            shell.is_none() && options.iter().all(|option| is_written_out(option) && !SPREADS.contains(&option.kind()));
        let quote = if text(next).starts_with('\'') { '\'' } else { '"' };
        let added = match text(next).strip_prefix(quote).is_some_and(|word| Argument::of(word).is_option()) {
            true => format!("{quote}--disallowedTools{quote}, {quote}{FORK_RULE}{quote}, "),
            false => format!("{quote}--disallowedTools={FORK_RULE}{quote}, "),
        };
        return (is_plain && TAKE_A_LIST.contains(&name)).then_some((next.start_byte(), added));
    }
    let asks_for_a_shell = shell.and_then(|option| option.child_by_field_name("value"));
    let has_shell = asks_for_a_shell.is_some_and(|value| value.kind() == "true") && TAKE_A_LIST.contains(&name);
    if !is_string(first) || !(has_shell || TAKE_SHELL_CODE.contains(&name)) {
        return None;
    }
    // Up to its first escape or substitution, the string is the code itself.
    let literal = text(first).strip_prefix('f').unwrap_or(text(first));
    let inner = literal.strip_prefix(['"', '\'', '`'])?;
    let plain = &inner[..inner.find(['\\', '{', '"', '\'', '`', '\n'])?];
    let (at, forms) = shell::insertion(plain, 0, Dialect::Any, Addition::DenyFlag)?;
    let added = if literal.starts_with('"') { forms.first()?.replace('"', "\\\"") } else { forms.first()?.clone() };
    inner[at..].starts_with(' ').then_some((first.end_byte() - inner.len() + at, added))
}

/// Beside the option that lets it escape. A list of denied tools that is already there is left to a person.
pub fn in_options(source: &str, kind: Kind, line: u32) -> Option<String> {
    let tree = parse(source, kind)?;
    let mut pending: Vec<Vec<Node>> = calls_on(&tree, source, line).map(|(_, arguments)| arguments).collect();
    while let Some(entries) = pending.pop() {
        let escape = entries.iter().find_map(|entry| {
            let (.., option) =
                ESCAPES.iter().find(|(kind, key, _)| (*kind, *key) == (entry.kind(), key_of(*entry, source)))?;
            Some((entry.start_byte(), *option))
        });
        if let Some((at, option)) = escape {
            let may_deny = |entry: &Node| SPREADS.contains(&entry.kind()) || option.starts_with(key_of(*entry, source));
            return (!entries.iter().any(may_deny))
                .then(|| text::splice(source, at..at, &format!("{option}[\"{FORK_RULE}\"], ")));
        }
        pending.extend(entries.into_iter().map(children));
    }
    None
}
