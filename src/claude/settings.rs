//! One settings file, as Claude Code reads it.

use std::collections::BTreeMap;

use super::deny::DenyRule;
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
    pub deny: Vec<DenyRule>,
    /// An `ask` rule over the whole Agent tool. One that names an agent has no effect.
    pub asks_first: Option<DenyRule>,
    pub guard: Option<Place>,
    pub hooks_disabled: Option<Setting<bool>>,
    /// The agent that the main conversation runs as.
    pub main_agent: Option<Setting<String>>,
    pub skill_overrides: BTreeMap<String, String>,
    /// What looks like a declaration and is not one.
    pub lookalikes: Vec<Cause>,
}

impl Settings {
    pub fn unseen(path: &str, why: Unseen) -> Self {
        Self::empty(path, String::new(), State::Unseen(why))
    }

    fn empty(path: &str, text: String, state: State) -> Self {
        Self {
            path: path.to_owned(),
            text,
            state,
            env: BTreeMap::new(),
            deny: Vec::new(),
            asks_first: None,
            guard: None,
            hooks_disabled: None,
            main_agent: None,
            skill_overrides: BTreeMap::new(),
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
                    .with_repair(repaired);
                return Self::discarded(path, text, cause);
            }
        };
        if let Some(violation) = schema::check_settings(&root) {
            let repaired = violation.repair.map(|repair| splice(&text, violation.node.span.clone(), &repair));
            let cause = Cause::new(violation.node.place(path, &text), violation.message).with_repair(repaired);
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
        let members = |key: &str| root.get(key).map_or(&[][..], Node::members).iter();
        let ours = members("env").filter(|member| member.key.starts_with("CLAUDE_CODE_"));
        let rules = |list: &str| {
            let items = root.at(&["permissions", list]).map_or(&[][..], Node::items).iter();
            items.filter_map(|rule| Some(DenyRule { text: rule.as_str()?.to_owned(), place: place(rule) }))
        };
        Self {
            env: ours
                .map(|member| {
                    (member.key.clone(), Setting { value: member.value.to_js_string(), place: place(&member.value) })
                })
                .collect(),
            deny: rules("deny").collect(),
            asks_first: rules("ask").find(DenyRule::denies_every_agent),
            guard: guard::hooks(root).iter().find(|hook| hook.defect.is_none()).map(|hook| place(hook.node)),
            hooks_disabled: root
                .get("disableAllHooks")
                .map(|node| Setting { value: node.value == Value::Bool(true), place: place(node) }),
            main_agent: root
                .get("agent")
                .and_then(|node| Some(Setting { value: node.as_str()?.to_owned(), place: place(node) })),
            skill_overrides: members("skillOverrides")
                .map(|member| (member.key.clone(), member.value.to_js_string()))
                .collect(),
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

    /// Roughly the memory that it takes. A repair is a copy of the text.
    pub fn weight(&self) -> usize {
        self.text.len() * (2 + self.lookalikes.len())
            + (self.deny.len() + self.env.len()) * (2 * size_of::<DenyRule>() + self.path.len())
    }

    /// The text with the fork variable's value set to `"0"`.
    pub fn with_forks_off(&self) -> Option<String> {
        let root = json::parse(&self.text).ok()?;
        Some(splice(&self.text, root.at(&["env", FORK_VARIABLE])?.span.clone(), "\"0\""))
    }
}
