//! Agent definitions, and whether a call by name would run one.

use std::sync::Arc;

use foldhash::HashMap;
use unicode_normalization::UnicodeNormalization;

use super::deny::{self, DenyRule};
use super::document::{Definition, Document};
use super::frontmatter::Frontmatter;
use super::schema;
use super::tools::{self, Toolless};
use crate::base::cause::{Cause, Place};
use crate::base::parallel;
use crate::base::wording::{code, listed};
use crate::source::path;
use crate::source::syntax::Value;
use crate::source::syntax::text;

const MAX_AGENT_BYTES: usize = 1 << 20;
const MAX_NAME_UNITS: usize = 256;

#[derive(Clone, Debug)]
pub struct Agent {
    pub definition: Arc<Definition>,
    /// It is defined in a folder above the scope.
    pub inherited: bool,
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

impl Agent {
    pub fn callable(&self) -> bool {
        self.obstacle.is_none()
    }

    pub fn loaded(&self) -> bool {
        self.obstacle.as_ref().is_none_or(|obstacle| obstacle.loaded)
    }

    /// An agent from `.claude/agents`.
    pub fn in_project(path: String, real_path: String, document: Arc<Document>) -> Self {
        let declared = document.field("name").and_then(|name| name.as_str()).filter(|name| !name.is_empty());
        let name = declared.unwrap_or(path::stem(&path)).to_owned();
        let definition = Definition { name, path, real_path, document };
        let fault = load_fault(&definition);
        Self::new(definition, fault)
    }

    /// A plugin's agent, which needs no frontmatter. `prefix` is the plugin and the subfolders.
    pub fn in_plugin(prefix: &str, path: String, real_path: String, document: Arc<Document>) -> Self {
        let declared = document.field("name").filter(|name| name.value != Value::Null).map(|name| name.to_js_string());
        let name = format!("{prefix}:{}", declared.as_deref().unwrap_or(path::stem(&path)));
        let definition = Definition { name, path, real_path, document };
        let fault = definition.document.defect.as_ref().and_then(|_| definition.frontmatter_fault(SKIPPED));
        Self::new(definition, fault)
    }

    fn new(definition: Definition, fault: Option<Cause>) -> Self {
        let obstacle =
            fault.map(|cause| Obstacle { cause, certain: definition.document.unseen().is_none(), loaded: false });
        Self { definition: Arc::new(definition), inherited: false, obstacle }
    }

    /// Run as the main conversation, the agents that this one may delegate to. `None` is all.
    pub fn delegates_only_to(&self) -> Option<Vec<&str>> {
        let document = &self.definition.document;
        if tools::listed(document, "disallowedTools").into_iter().any(|entry| deny::canonical(entry) == "Agent") {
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
    Some(fault(Place::new(&definition.real_path, line), &violation.message)?.with_repair(repaired))
}

/// Marks the agents that are shadowed, denied or left with no tools. Later agents beat earlier ones.
pub fn settle(agents: &mut [Agent], rules: &[&DenyRule], has_mcp_servers: bool) {
    let loaded = agents.iter().filter(|agent| agent.loaded());
    let winners: HashMap<&str, &Definition> =
        loaded.map(|agent| (&*agent.definition.name, &*agent.definition)).collect();
    let obstacle = |Agent { definition, obstacle, .. }: &Agent| {
        let certain = |cause| Obstacle { cause, certain: true, loaded: true };
        if obstacle.is_some() {
            obstacle.clone()
        } else if let Some(winner) = winners.get(&*definition.name).filter(|winner| !is_same_file(winner, definition)) {
            let text =
                format!("{} has the same name, and takes the place of {}.", code(&winner.path), code(&definition.path));
            Some(certain(Cause::new(winner.place_of("name"), text)))
        } else if let Some(rule) = rules.iter().find(|rule| rule.denies_agent(&definition.name)) {
            Some(certain(denial(rule)))
        } else {
            tools::toolless(&definition.document, rules, has_mcp_servers).map(|why| Obstacle {
                certain: !matches!(why, Toolless::Unknown(_)),
                ..certain(no_tools(definition, why))
            })
        }
    };
    let obstacles = parallel::map(agents, obstacle);
    agents.iter_mut().zip(obstacles).for_each(|(agent, obstacle)| agent.obstacle = obstacle);
}

/// Two links to one file, or two copies of it, hide nothing from each other.
fn is_same_file(one: &Definition, other: &Definition) -> bool {
    one.real_path == other.real_path || one.document.text == other.document.text
}

fn denial(rule: &DenyRule) -> Cause {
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
            .with_repair(repaired)
        }
    }
}
