//! Agent definitions, and whether a call by name would run one.

use std::sync::Arc;

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::deny::{self, DenyRule};
use super::document::{Definition, Document, Origin};
use super::frontmatter::Frontmatter;
use super::schema;
use super::tools::{self, Toolless};
use crate::base::cause::{Cause, Place};
use crate::base::wording::{code, listed};
use crate::source::path;
use crate::source::syntax::Value;
use crate::source::syntax::text;

const MAX_AGENT_BYTES: usize = 1 << 20;
const MAX_NAME_UNITS: usize = 256;

#[derive(Clone, Debug)]
pub struct Agent {
    pub definition: Arc<Definition>,
    pub origin: Origin,
    /// What keeps it from running in any session that finds it.
    pub obstacle: Option<Obstacle>,
}

/// Why a call by name would not run an agent.
#[derive(Clone, Debug)]
pub struct Obstacle {
    pub cause: Cause,
    /// False where it rests on names that we do not know, or on a file that we cannot see.
    pub certain: bool,
    /// Claude Code loaded the file, so its name is taken.
    pub loaded: bool,
}

impl Obstacle {
    pub fn certain(cause: Cause) -> Self {
        Self { cause, certain: true, loaded: true }
    }
}

impl Agent {
    pub fn loaded(&self) -> bool {
        self.obstacle.as_ref().is_none_or(|obstacle| obstacle.loaded)
    }

    /// An agent from `.claude/agents`.
    pub fn in_project(path: String, real_path: String, document: Arc<Document>) -> Self {
        let declared = document.field("name").and_then(|name| name.as_str()).filter(|name| !name.is_empty());
        let name = declared.unwrap_or(path::stem(&path)).to_owned();
        let definition = Definition { name, path, real_path, document };
        let fault = load_fault(&definition);
        Self::new(definition, Origin::default(), fault)
    }

    /// A plugin's agent, which needs no frontmatter. `prefix` is the plugin and the subfolders.
    pub fn in_plugin(prefix: &str, path: String, real_path: String, document: Arc<Document>) -> Self {
        let declared = document.field("name").filter(|name| name.value != Value::Null).map(|name| name.to_js_string());
        let name = format!("{prefix}:{}", declared.as_deref().unwrap_or(path::stem(&path)));
        let definition = Definition { name, path, real_path, document };
        let fault = definition.document.defect.as_ref().and_then(|_| definition.frontmatter_fault(SKIPPED));
        Self::new(definition, Origin { is_plugin: true, ..Origin::default() }, fault)
    }

    fn new(definition: Definition, origin: Origin, fault: Option<Cause>) -> Self {
        let obstacle =
            fault.map(|cause| Obstacle { cause, certain: definition.document.unseen().is_none(), loaded: false });
        Self { definition: Arc::new(definition), origin, obstacle }
    }

    /// The key that keeps `tool` from it, if one does.
    pub fn lacks(&self, tool: &str) -> Option<&'static str> {
        let document = &self.definition.document;
        let (allowed, disallowed) = (tools::listed(document, "tools"), tools::listed(document, "disallowedTools"));
        // Only for the Agent tool does a rule with brackets take the whole tool away.
        if disallowed
            .iter()
            .any(|entry| deny::canonical(entry) == tool || (tool == "Agent" && tools::tool_of(entry) == tool))
        {
            return Some("disallowedTools");
        }
        let is_allowed = allowed.is_empty() || allowed.iter().any(|entry| [tool, "*"].contains(&tools::tool_of(entry)));
        (!is_allowed).then_some("tools")
    }

    /// `user`, `project` or `local`, if it keeps a memory.
    pub fn memory(&self) -> Option<&str> {
        self.definition.document.field("memory")?.as_str().filter(|kind| matches!(*kind, "user" | "project" | "local"))
    }

    /// Where its memory would be in the repository, for a session in `dir` or at the root.
    pub fn memory_folder(&self, dir: &str) -> Vec<String> {
        let folder = match self.memory() {
            Some("project") => ".claude/agent-memory",
            Some("local") => ".claude/agent-memory-local",
            _ => return Vec::new(),
        };
        [dir, ""].map(|dir| format!("{}/{}", path::join(dir, folder), self.definition.name.replace(':', "-"))).into()
    }

    /// The skill that it types as its first prompt, when it is the main conversation.
    pub fn initial_command(&self) -> Option<&str> {
        self.definition.document.field("initialPrompt")?.as_str()?.trim().strip_prefix('/')?.split_whitespace().next()
    }

    /// The skills whose text it starts with.
    pub fn preloads(&self) -> Vec<&str> {
        tools::listed(&self.definition.document, "skills")
    }

    /// Why `rules` refuse a call to it, or leave it with no tools.
    pub fn refusal(&self, rules: &[DenyRule], has_mcp_servers: bool) -> Option<Obstacle> {
        if let Some(rule) = rules.iter().find(|rule| rule.denies_agent(&self.definition.name)) {
            return Some(Obstacle::certain(denial(rule)));
        }
        let why = tools::toolless(&self.definition.document, rules, has_mcp_servers)?;
        Some(Obstacle {
            certain: !matches!(why, Toolless::Unknown(_)),
            ..Obstacle::certain(no_tools(&self.definition, why))
        })
    }

    /// Run as the main conversation, the agents that this one may delegate to. `None` is all.
    pub fn delegates_only_to(&self) -> Option<Vec<&str>> {
        let document = &self.definition.document;
        if self.lacks("Agent") == Some("disallowedTools") {
            return Some(Vec::new());
        }
        document.field("tools")?;
        let entries = tools::listed(document, "tools");
        let grants = entries.iter().filter(|entry| matches!(tools::tool_of(entry), "Agent" | "*"));
        let lists: Option<Vec<&str>> = grants.map(|entry| deny::split(entry)?.1).collect();
        Some(lists?.into_iter().flat_map(|list| list.split(',')).map(str::trim).collect())
    }
}

const SKIPPED: &str = "Claude Code skips this agent";

fn load_fault(definition: &Definition) -> Option<Cause> {
    let document = &definition.document;
    let fault = |place: Place, problem: &str| Some(Cause::new(place, format!("{problem}, so {SKIPPED}.")));
    if document.bytes > MAX_AGENT_BYTES {
        return fault(definition.place_of("name"), "The file is larger than 1 MiB");
    }
    let (None, Frontmatter::Parsed(root)) = (&document.defect, &document.frontmatter) else {
        return definition.frontmatter_fault(SKIPPED);
    };
    for key in ["name", "description"] {
        let problem = match root.get(key).map(|node| (&node.value, node.kind())) {
            Some((Value::String(text), _)) if !text.is_empty() => continue,
            Some((Value::String(_) | Value::Null, _)) => format!("`{key}` is empty"),
            Some((_, kind)) => format!("`{key}` is {kind}, not a string"),
            None if !document.text[..document.body - 3].ends_with('\n') => {
                format!("A `---` inside a line ends the frontmatter before `{key}`")
            }
            None => format!("The frontmatter has no `{key}`"),
        };
        return fault(definition.place_of(key), &problem);
    }
    let name = &definition.name;
    let has_colon = if name.is_ascii() { name.contains(':') } else { name.nfkc().any(|c| c == ':') };
    if name.starts_with('-') || has_colon || name.encode_utf16().count() > MAX_NAME_UNITS {
        return fault(
            definition.place_of("name"),
            "A name may not hold a colon, start with a dash or pass 256 characters",
        );
    }
    let violation = schema::check_agent_hooks(root)?;
    let line = violation.node.line;
    let is_empty_list = text::line(&document.text, line).is_some_and(|line| line.trim_end() == "hooks: []");
    let repaired = is_empty_list.then(|| text::replace_line(&document.text, line, "hooks: {}")).flatten();
    Some(fault(Place::new(&definition.real_path, line), &violation.message)?.with_repair(&document.text, repaired))
}

/// Later agents beat earlier ones of their name.
pub fn mark_shadowed(agents: &mut [Agent]) {
    let loaded = agents.iter().filter(|agent| agent.loaded());
    let winners: HashMap<String, Arc<Definition>> =
        loaded.map(|agent| (agent.definition.name.clone(), agent.definition.clone())).collect();
    for Agent { definition, obstacle, .. } in agents.iter_mut().filter(|agent| agent.obstacle.is_none()) {
        let winner = &winners[&definition.name];
        if !is_same_file(winner, definition) {
            let text =
                format!("{} has the same name, and takes the place of {}.", code(&winner.path), code(&definition.path));
            *obstacle = Some(Obstacle::certain(Cause::new(winner.place_of("name"), text)));
        }
    }
}

/// Two links to one file, or two copies of it, hide nothing from each other.
fn is_same_file(one: &Definition, other: &Definition) -> bool {
    one.real_path == other.real_path || one.document.text == other.document.text
}

pub fn denial(rule: &DenyRule) -> Cause {
    let advice =
        if rule.denies_every_agent() { " It denies every agent; `Agent(fork)` denies forks alone." } else { "" };
    Cause::new(rule.place.clone(), format!("The deny rule {} refuses the call.{advice}", code(&rule.text)))
}

fn no_tools(definition: &Definition, why: Toolless) -> Cause {
    const REFUSED: &str = "Claude Code refuses to start an agent with no tools";
    let place = definition.place_of("tools");
    match why {
        Toolless::Denied(rule) => Cause::new(
            rule.place.clone(),
            format!("The deny rule {} takes its last tool, and {REFUSED}.", code(&rule.text)),
        ),
        Toolless::Unknown(names) => {
            let names: Vec<String> = names.into_iter().map(code).collect();
            Cause::new(place, format!("No tool in {} is known to the measured version, and {REFUSED}.", listed(&names)))
        }
        Toolless::Miscased(names) => {
            let source = &definition.document.text;
            let recase = |word: &str| {
                names
                    .iter()
                    .find(|(wrong, _)| word.starts_with(wrong) && word.len() <= wrong.len() + 1)
                    .map_or(word.to_owned(), |(wrong, right)| word.replacen(wrong, right, 1))
            };
            let line = text::line(source, place.line)
                .map(|line| line.split_inclusive(|c: char| !c.is_alphanumeric()).map(recase).collect::<String>());
            let repaired = line.and_then(|line| text::replace_line(source, place.line, &line));
            Cause::new(
                place,
                format!(
                    "Tool names are case-sensitive ({}, not {}), and {REFUSED}.",
                    code(names[0].1),
                    code(names[0].0)
                ),
            )
            .with_repair(source, repaired)
        }
    }
}
