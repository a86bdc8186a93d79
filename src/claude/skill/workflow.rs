//! Saved workflows: scripts in `.claude/workflows` that answer to `/name` and start agents.

use std::sync::LazyLock;

use regex::Regex;

use crate::claude::document::Document;
use crate::claude::frontmatter::Frontmatter;
use crate::source::syntax::text::line_at;
use crate::source::syntax::{Member, Node, Value};

const HEADER: &str = r"export\s+const\s+meta\s*=";
const COMMENT: &str = r"//[^\n]*|(?s:/\*.*?\*/)";
const STRING: &str = r#"(?s:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|`(?:[^`\\]|\\.)*`)"#;

/// Other scripts in the folder are helpers.
pub fn is_meant_as_one(source: &str) -> bool {
    static ANYWHERE: LazyLock<Regex> = LazyLock::new(|| Regex::new(HEADER).expect("valid"));
    ANYWHERE.is_match(source)
}

/// The script with its `meta` as frontmatter, and with no prose. Claude Code wants `meta` as the first statement.
pub fn with_meta(script: Document) -> Document {
    static FIRST: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&format!(r"\A(?:\s|{COMMENT})*{HEADER}")).expect("valid"));
    let source = &script.text;
    let first = |key: &&str| string_properties(source).find(|member| member.key == *key);
    let members = ["name", "description"].iter().filter_map(first).collect();
    let meta = Node { value: Value::Map(members), line: 1, span: 0..0 };
    let frontmatter = if FIRST.is_match(source) { Frontmatter::Parsed(meta) } else { Frontmatter::Absent };
    Document { frontmatter, body: source.len(), ..script }
}

/// The name and the line of each `agentType` that is written out.
pub fn agent_types(source: &str) -> impl Iterator<Item = (String, u32)> {
    let types = string_properties(source).filter(|member| member.key == "agentType");
    types.map(|member| (member.value.to_js_string(), member.line)).filter(|(name, _)| !name.contains("${"))
}

/// Each `key: 'text'` outside comments and other strings.
fn string_properties(source: &str) -> impl Iterator<Item = Member> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let property = format!(r#"['"]?(?-u:\b)(name|description|agentType)['"]?\s*:\s*({STRING})"#);
        Regex::new(&format!("{property}|{COMMENT}|{STRING}")).expect("valid")
    });
    let (mut line, mut counted_to) = (1, 0);
    TOKEN.captures_iter(source).filter_map(move |token| {
        let (key, literal) = token.get(1).zip(token.get(2))?;
        line += line_at(&source[counted_to..], key.start() - counted_to) - 1;
        counted_to = key.start();
        let text = literal.as_str()[1..literal.len() - 1].replace('\\', "");
        let value = Node { value: Value::String(text), line, span: literal.range() };
        Some(Member { key: key.as_str().to_owned(), line, key_span: key.range(), value })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_names_an_agent() {
        let source = "// agentType: 'old'\nconst hint = `use agentType: 'x'`\nagent('Go', { \"agentType\": \"critic\" })\nagent('Go', { agentType: `${kind}` })";
        assert_eq!(Vec::from_iter(agent_types(source)), [("critic".to_owned(), 3)]);
    }

    #[test]
    fn meta_may_follow_comments_and_no_code() {
        let name = |above: &str| {
            let script = Document::from_text(format!("{above}export const meta = {{ name: 'audit' }}"));
            with_meta(script).field("name").map(Node::to_js_string)
        };
        assert_eq!([name("/* a */ // b\r\n"), name("const a = 1\n")], [Some("audit".to_owned()), None]);
    }
}
