//! Skills and commands, and whether each runs fresh or inline.

use std::sync::Arc;

use super::document::{Defect, Definition};
use crate::base::cause::Cause;
use crate::base::wording::code;
use crate::source::syntax::text;
use crate::source::syntax::{Node, Value};

const MAX_SKILL_BYTES: usize = 1_000_000;

#[derive(Clone, Debug)]
pub struct Skill {
    pub definition: Arc<Definition>,
    pub inherited: bool,
    pub is_command: bool,
}

impl Skill {
    pub fn loads(&self) -> bool {
        let document = &self.definition.document;
        document.bytes <= MAX_SKILL_BYTES && !matches!(document.defect, Some(Defect::DanglingLink | Defect::Unseen(_)))
    }

    /// `context: fork` isolates a skill. Without it the skill runs inside the conversation.
    pub fn is_fresh(&self) -> bool {
        self.definition.document.field("context").and_then(Node::as_str) == Some("fork")
    }

    /// Why it runs inline although its file mentions a context.
    pub fn isolation_fault(&self) -> Option<Cause> {
        const INLINE: &str = "it runs inline";
        let definition = &self.definition;
        let source = &definition.document.text;
        let (line, _) = (1..)
            .zip(source.lines().take(60))
            .find(|(_, line)| line.trim_start_matches([' ', '#']).to_lowercase().starts_with("context:"))?;
        if let Some(cause) = definition.frontmatter_fault(&format!("`context: fork` is not seen and {INLINE}")) {
            return Some(cause);
        }
        let (line, problem) = match definition.document.fields()?.member("context") {
            Some(member) if member.value.value != Value::Null => {
                (member.line, format!("`context` is {}", code(&member.value.to_js_string())))
            }
            _ => (line, "This line does not set `context`".to_owned()),
        };
        let cause = Cause::new(
            crate::base::cause::Place::new(&definition.real_path, line),
            format!("{problem}, so {INLINE}. Only `context: fork` isolates it."),
        );
        Some(cause.with_repair(text::replace_line(source, line, "context: fork")))
    }
}
