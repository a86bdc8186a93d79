//! One settings file, as Claude Code reads it.

use std::collections::BTreeMap;

use super::deny::DenyRule;
use super::hooks::{self, Hook};
use super::version::Version;
use super::{FORK_VARIABLE, guard, lookalike, schema};
use crate::base::cause::{Cause, Place};
use crate::base::wording::code;
use crate::source::syntax::text::{self, splice};
use crate::source::syntax::{Node, Value, json};
use crate::source::{Blob, Unseen, is_lfs_pointer};

const MAX_SETTINGS_BYTES: usize = 2 << 20;
const MAX_DENY_RULES: usize = 10_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Setting<T> {
    pub value: T,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq)]
pub enum State {
    Loaded,
    Discarded { cause: Cause, meant_to_close: bool },
    Unseen(Unseen),
}

/// Everything but `state` is empty unless the file loads.
#[derive(Clone, Debug)]
pub struct Settings {
    pub path: String,
    pub text: String,
    pub state: State,
    pub env: BTreeMap<String, Setting<String>>,
    /// All of `env`, as a hook is given it.
    pub hook_env: Vec<(String, String)>,
    pub allow: Vec<DenyRule>,
    pub ask: Vec<DenyRule>,
    pub deny: Vec<DenyRule>,
    pub default_mode: Option<String>,
    pub is_verbose: bool,
    /// It has a key for the API, or a program that gives one.
    pub has_credentials: bool,
    pub workflows_disabled: Option<Setting<bool>>,
    pub bundled_skills_disabled: Option<Setting<bool>>,
    /// An `ask` rule over the whole Agent tool. One that names an agent has no effect.
    pub asks_first: Option<DenyRule>,
    pub guard: Option<Place>,
    pub hooks_disabled: Option<Setting<bool>>,
    /// The agent that the main conversation runs as.
    pub main_agent: Option<Setting<String>>,
    pub skill_overrides: BTreeMap<String, Setting<String>>,
    pub hooks: Vec<Hook>,
    /// By `plugin@marketplace`.
    pub enabled_plugins: BTreeMap<String, Setting<bool>>,
    /// The folder of each marketplace that is one, by name.
    pub marketplaces: BTreeMap<String, String>,
    pub is_memory_on: Option<bool>,
    /// What looks like a declaration and is not one.
    pub lookalikes: Vec<Cause>,
}

/// Whether a JSON file sets anything that can bear on a launch.
pub fn may_be_settings(bytes: &[u8]) -> bool {
    let keys = [
        "CLAUDE_CODE_",
        "\"deny\"",
        "\"disableAllHooks\"",
        "\"PreToolUse\"",
        "\"skillOverrides\"",
        "\"enabledPlugins\"",
    ];
    keys.iter().any(|key| memchr::memmem::find(bytes, key.as_bytes()).is_some())
}

impl Settings {
    pub fn unseen(path: &str, why: Unseen) -> Self {
        Self::empty(path, String::new(), State::Unseen(why))
    }

    /// A layer that says nothing yet.
    pub fn blank() -> Self {
        Self::empty("", String::new(), State::Loaded)
    }

    /// A plugin's file of hooks, which can set nothing else.
    pub fn of_plugin_hooks(path: &str, text: &str) -> Self {
        let Ok(root) = json::parse(text) else { return Self::blank() };
        let Self { hooks, guard, .. } = Self::declared_in(path, String::new(), &root);
        Self { path: path.to_owned(), hooks, guard, ..Self::blank() }
    }

    fn empty(path: &str, text: String, state: State) -> Self {
        Self {
            path: path.to_owned(),
            text,
            state,
            env: BTreeMap::new(),
            hook_env: Vec::new(),
            allow: Vec::new(),
            ask: Vec::new(),
            deny: Vec::new(),
            default_mode: None,
            is_verbose: false,
            has_credentials: false,
            workflows_disabled: None,
            bundled_skills_disabled: None,
            asks_first: None,
            guard: None,
            hooks_disabled: None,
            main_agent: None,
            skill_overrides: BTreeMap::new(),
            hooks: Vec::new(),
            enabled_plugins: BTreeMap::new(),
            marketplaces: BTreeMap::new(),
            is_memory_on: None,
            lookalikes: Vec::new(),
        }
    }

    pub fn read(path: &str, blob: Blob, version: Version) -> Self {
        let Some(bytes) = blob.bytes().filter(|bytes| bytes.len() <= MAX_SETTINGS_BYTES) else {
            return Self::discarded(
                path,
                String::new(),
                Cause::new(Place::new(path, 1), "The file is larger than 2 MiB"),
            );
        };
        if is_lfs_pointer(&bytes) {
            return Self::unseen(path, Unseen::LfsPointer);
        }
        let text = text::decode(&bytes);
        if bytes.starts_with(b"\xFE\xFF") {
            return Self::discarded(
                path,
                text,
                Cause::new(Place::new(path, 1), "The file is saved as big-endian UTF-16"),
            );
        }
        Self::parse(path, text, version)
    }

    pub fn parse(path: &str, text: String, version: Version) -> Self {
        if text.trim_matches(text::is_js_space).is_empty() {
            return Self::empty(path, text, State::Loaded);
        }
        let root = match json::parse(&text) {
            Ok(root) => root,
            Err(json::Invalid { error, .. }) if error.over_limit => {
                return Self::unseen(path, Unseen::OverLimit(error.message));
            }
            Err(json::Invalid { error, repaired }) => {
                let cause = Cause::new(Place::new(path, error.line).at_column(error.column), error.message)
                    .with_repair(&text, repaired);
                return Self::discarded(path, text, cause);
            }
        };
        if let Some(violation) = schema::check_settings(&root) {
            let repaired = violation.repair.map(|repair| splice(&text, violation.node.span.clone(), &repair));
            let cause = Cause::new(violation.node.place(path, &text), violation.message).with_repair(&text, repaired);
            return Self::discarded(path, text, cause);
        }
        let mut settings = Self::declared_in(path, text, &root);
        if settings.deny.len() > MAX_DENY_RULES {
            return Self::unseen(path, Unseen::OverLimit(format!("it has more than {MAX_DENY_RULES} deny rules")));
        }
        settings.lookalikes = lookalike::find(path, &settings.text, &root, version);
        settings
    }

    fn declared_in(path: &str, text: String, root: &Node) -> Self {
        let place = |node: &Node| Place::new(path, node.line);
        let members = |key: &str| root.members_at(key).iter();
        let ours = members("env").filter(|member| member.key.starts_with("CLAUDE_CODE_"));
        let rules = |list: &str| {
            let items = root.at(&["permissions", list]).map_or(&[][..], Node::items).iter();
            items.filter_map(|rule| Some(DenyRule { text: rule.as_str()?.to_owned(), place: place(rule) }))
        };
        let switch = |key: &str| {
            root.get(key).map(|node| Setting { value: node.value == Value::Bool(true), place: place(node) })
        };
        Self {
            env: ours
                .map(|member| {
                    (member.key.clone(), Setting { value: member.value.to_js_string(), place: place(&member.value) })
                })
                .collect(),
            hook_env: members("env").map(|member| (member.key.clone(), member.value.to_js_string())).collect(),
            allow: rules("allow").collect(),
            ask: rules("ask").collect(),
            deny: rules("deny").collect(),
            default_mode: root.at(&["permissions", "defaultMode"]).map(Node::to_js_string),
            is_verbose: switch("verbose").is_some_and(|verbose| verbose.value),
            has_credentials: root.get("apiKeyHelper").is_some()
                || members("env").any(|member| super::CREDENTIALS.contains(&&*member.key)),
            workflows_disabled: switch("disableWorkflows"),
            bundled_skills_disabled: switch("disableBundledSkills"),
            asks_first: rules("ask").find(DenyRule::denies_every_agent),
            guard: guard::hooks(root).iter().find(|hook| hook.defect.is_none()).map(|hook| place(hook.node)),
            hooks_disabled: switch("disableAllHooks"),
            main_agent: root
                .get("agent")
                .and_then(|node| Some(Setting { value: node.as_str()?.to_owned(), place: place(node) })),
            skill_overrides: members("skillOverrides")
                .map(|member| {
                    (member.key.clone(), Setting { value: member.value.to_js_string(), place: place(&member.value) })
                })
                .collect(),
            hooks: hooks::declared_in(path, root),
            enabled_plugins: members("enabledPlugins")
                .map(|member| {
                    (
                        member.key.clone(),
                        Setting { value: member.value.value != Value::Bool(false), place: place(&member.value) },
                    )
                })
                .collect(),
            marketplaces: members("extraKnownMarketplaces")
                .filter(|member| {
                    member.value.get("source").is_some_and(|source| source.str_at("source") == Some("directory"))
                })
                .filter_map(|member| Some((member.key.clone(), member.value.at(&["source", "path"])?.to_js_string())))
                .collect(),
            is_memory_on: root.get("autoMemoryEnabled").map(|node| node.value != Value::Bool(false)),
            ..Self::empty(path, text, State::Loaded)
        }
    }

    /// Completes `cause` with what the discard takes with it.
    fn discarded(path: &str, text: String, mut cause: Cause) -> Self {
        let meant = json::parse_leniently(&text).map(|root| Self::declared_in(path, String::new(), &root));
        let closer = meant.as_ref().and_then(|meant| {
            let rule = meant.deny.iter().find(|rule| rule.denies_forks()).map(|rule| (code(&rule.text), &rule.place));
            let variable =
                meant.env.get(FORK_VARIABLE).filter(|variable| super::switch(&variable.value) == Some(false));
            rule.or(variable.map(|variable| (code(FORK_VARIABLE), &variable.place)))
                .or(meant.guard.as_ref().map(|place| ("the guard".to_owned(), place)))
        });
        let including = closer
            .as_ref()
            .map(|(what, place)| format!(", including {what} on line {}", place.line))
            .unwrap_or_default();
        cause.text = format!("{}, so Claude Code ignores this whole file{including}.", cause.text);
        let meant_to_close = closer.is_some() || (meant.is_none() && text.contains(super::FORK_RULE));
        Self::empty(path, text, State::Discarded { cause, meant_to_close })
    }

    /// Roughly the memory that it takes.
    pub fn weight(&self) -> usize {
        let entries = self.allow.len() + self.ask.len() + self.deny.len() + self.env.len();
        self.text.len() * 2 + entries * (2 * size_of::<DenyRule>() + self.path.len())
    }

    /// What it sets that can bear on a launch, each as a line of text.
    pub fn decisive_parts(&self) -> Vec<String> {
        let rules = self
            .deny
            .iter()
            .chain(&self.asks_first)
            .filter(|rule| rule.bears_on_agents() || rule.text.starts_with("Skill"));
        let mut parts: Vec<String> = rules.map(|rule| rule.text.clone()).collect();
        parts.extend(
            self.env.iter().chain(&self.skill_overrides).map(|(name, setting)| format!("{name}={}", setting.value)),
        );
        parts.extend(self.enabled_plugins.iter().map(|(id, setting)| format!("{id}={}", setting.value)));
        parts.extend(self.main_agent.iter().map(|agent| format!("agent={}", agent.value)));
        let is_on = |switch: &Option<Setting<bool>>| switch.as_ref().is_some_and(|switch| switch.value);
        let switches = [
            (self.guard.is_some(), "guard"),
            (is_on(&self.hooks_disabled), "no hooks"),
            (is_on(&self.workflows_disabled), "no workflows"),
            (is_on(&self.bundled_skills_disabled), "no bundled skills"),
            (matches!(self.state, State::Unseen(_)), "unseen"),
        ];
        parts.extend(switches.into_iter().filter(|(is_set, _)| *is_set).map(|(_, name)| name.to_owned()));
        parts
    }

    /// The text with the fork variable's value set to `"0"`.
    pub fn with_forks_off(&self) -> Option<String> {
        let root = json::parse(&self.text).ok()?;
        Some(splice(&self.text, root.at(&["env", FORK_VARIABLE])?.span.clone(), "\"0\""))
    }
}
