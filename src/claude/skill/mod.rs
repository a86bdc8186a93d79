//! Skills, commands and saved workflows, and whether each runs fresh or inline.

pub mod workflow;

use std::sync::Arc;

use super::deny::DenyRule;
use super::document::{Defect, Definition, Origin};
use super::layout::Located;
use crate::base::cause::{Cause, Place};
use crate::base::wording::code;
use crate::source::syntax::text;
use crate::source::syntax::{Node, Value};

const MAX_SKILL_BYTES: usize = 1_000_000;

/// Of two with one name, the later kind wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Workflow,
    Command,
    Skill,
}

#[derive(Clone)]
pub struct Skill {
    pub definition: Arc<Definition>,
    pub origin: Origin,
    pub kind: Kind,
    /// What keeps its plugin from loading.
    pub plugin_fault: Option<Cause>,
    /// The other Markdown files in its folder, and those of its plugin that it names.
    pub side_files: Arc<[Located]>,
}

impl Skill {
    pub fn loads(&self) -> bool {
        self.load_fault().is_none()
    }

    pub fn load_fault(&self) -> Option<Cause> {
        const SKIPPED: &str = "Claude Code skips this skill";
        let definition = &self.definition;
        if definition.document.bytes > MAX_SKILL_BYTES {
            return Some(Cause::new(
                definition.place_of("name"),
                format!("The file is larger than 1 MB, so {SKIPPED}."),
            ));
        }
        match definition.document.defect {
            Some(Defect::DanglingLink | Defect::Unseen(_)) => definition.frontmatter_fault(SKIPPED),
            _ if self.kind == Kind::Workflow && definition.document.fields().is_none() => Some(Cause::new(
                definition.place_of("name"),
                "`export const meta` is not its first statement, so Claude Code skips this workflow.",
            )),
            _ => self.plugin_fault.clone(),
        }
    }

    /// The name that its `name` key gives it, beside its folder's.
    pub fn alias(&self) -> Option<String> {
        let Definition { name, document, .. } = &*self.definition;
        let own = document.field("name")?.as_str().filter(|own| !own.is_empty() && self.kind == Kind::Skill)?;
        let alias = match name.split_once(':') {
            Some((plugin, _)) if self.origin.is_plugin && !own.contains(':') => format!("{plugin}:{own}"),
            _ => own.to_owned(),
        };
        (alias != *name).then_some(alias)
    }

    /// Only a person can start it, by typing its name.
    pub fn is_closed_to_claude(&self) -> bool {
        self.switch("disable-model-invocation") == Some(true)
    }

    /// Only Claude can start it.
    pub fn is_closed_to_typing(&self) -> bool {
        self.switch("user-invocable") == Some(false)
    }

    fn switch(&self, key: &str) -> Option<bool> {
        super::switch(&self.definition.document.field(key)?.to_js_string())
    }

    /// With `paths`, a project's skill does not exist until Claude has touched a file that matches.
    pub fn is_hidden_at_start(&self) -> bool {
        let patterns = super::tools::listed(&self.definition.document, "paths");
        self.kind == Kind::Skill && !self.origin.is_plugin && patterns.iter().any(|pattern| *pattern != "**")
    }

    /// The deny rules that hold while it runs.
    pub fn deny_rules(&self) -> impl Iterator<Item = DenyRule> {
        ["disallowed-tools", "disallowedTools"].into_iter().flat_map(move |key| {
            let rules = super::tools::listed(&self.definition.document, key).into_iter();
            rules.map(move |rule| DenyRule { text: rule.to_owned(), place: self.definition.place_of(key) })
        })
    }

    /// The agent that it asks to be run by.
    pub fn agent(&self) -> Option<&str> {
        self.definition.document.field("agent")?.as_str().filter(|name| !name.is_empty())
    }

    /// `context: fork` isolates a skill. Without it the skill runs inside the conversation.
    /// A workflow's agents always start fresh.
    pub fn is_fresh(&self) -> bool {
        self.kind == Kind::Workflow || self.definition.document.field("context").and_then(Node::as_str) == Some("fork")
    }

    /// Its text with `context: fork` added.
    pub fn isolated(&self) -> Option<String> {
        let (document, newline) = (&self.definition.document, text::newline(&self.definition.document.text));
        let is_header_end = |(_, line): &(u32, &str)| line.trim_end() == "---";
        match document.fields() {
            Some(_) => {
                let (end, _) = (1..).zip(document.text.lines()).skip(1).find(is_header_end)?;
                text::replace_line(&document.text, end, &format!("context: fork{newline}---"))
            }
            None if document.text.starts_with("---") => None,
            None => Some(format!("---{newline}context: fork{newline}---{newline}{}", document.text)),
        }
    }

    /// Why it runs inline although its file asks for `context: fork`, or nearly does.
    pub fn isolation_fault(&self) -> Option<Cause> {
        const INLINE: &str = "it runs inline";
        let definition = &self.definition;
        let source = &definition.document.text;
        // Another value, such as `inline`, is a choice. So is a line that is commented out.
        let asks_for_it = |line: &str| {
            let line = line.trim_start().to_lowercase();
            line.strip_prefix("context:").is_some_and(|value| value.contains("fork"))
        };
        let (line, _) = (1..).zip(source.lines().take(60)).find(|(_, line)| asks_for_it(line))?;
        if let Some(cause) = definition.frontmatter_fault(&format!("`context: fork` is not seen and {INLINE}")) {
            return Some(cause);
        }
        if line > text::line_at(source, definition.document.body) {
            return None;
        }
        let (line, problem) = match definition.document.fields()?.member("context") {
            Some(member) if member.value.value != Value::Null => {
                (member.line, format!("`context` is {}", code(&member.value.to_js_string())))
            }
            _ => (line, "This line does not set `context`".to_owned()),
        };
        let text = format!("{problem}, so {INLINE}. Only `context: fork` isolates it.");
        let cause = Cause::new(Place::new(&definition.real_path, line), text);
        Some(cause.with_repair(source, text::replace_line(source, line, "context: fork")))
    }
}
