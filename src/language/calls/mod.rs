//! Places where a text sends work to a reviewer by name, told from those that only mention it.
//!
//! A tool's argument is a call as a matter of fact, and a name that its sentence rules out is none. A trained
//! model decides the rest. A call is sure only if its sentence is also worded as an order.

pub mod features;
mod grammar;
mod names;
mod reading;
mod tokens;

use std::sync::LazyLock;

use super::mention::for_each;
use super::model::Weights;
use crate::claude::document::Document;
use crate::claude::{name_key, short_name};
pub use names::{Names, is_a_reviewers_name, is_a_slip_for};
pub use reading::Reading;

pub type Model<'a> = Weights<'a, { features::SLOTS.len() }>;

static MODEL: LazyLock<Model> = LazyLock::new(|| Model::parse(include_str!("weights.tsv")));

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Agent,
    Skill,
    Either,
}

/// From the least sure to the surest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// A table, an arrow or a loose hand-off.
    Implied,
    /// A verb and the name.
    Ordered,
    /// As a tool's argument, which must be exact.
    Literal,
}

#[derive(Clone, Debug)]
pub struct Wording {
    /// As it is written, with any plugin's prefix.
    pub name: String,
    pub line: u32,
    pub target: Target,
    pub form: Form,
    /// A person is to type it.
    pub is_typed: bool,
}

impl Names {
    /// The surest call to each name. A name that is not listed counts if it is written as a reviewer's.
    /// `own` is the name and the kind of what the document defines.
    pub fn calls_in(&self, document: &Document, own: Option<(&str, Target)>) -> Vec<Wording> {
        let mut calls = Vec::new();
        self.read(document, own, |reading| calls.extend(reading.call(&MODEL)));
        calls.extend(granted(document).filter(|call| !self.places_in(&format!("`{}` agent", call.name)).is_empty()));
        calls.sort_by_cached_key(|call| {
            (name_key(&call.name), std::cmp::Reverse(call.form), call.is_typed, call.target, call.line)
        });
        calls.dedup_by_key(|call| name_key(&call.name));
        calls
    }

    /// Gives `take` each mention of a name, other than the document's own.
    pub fn read(&self, document: &Document, own: Option<(&str, Target)>, mut take: impl FnMut(Reading)) {
        let kind = own.map(|(_, kind)| kind);
        let own_key = own.map(|(name, _)| name_key(short_name(name)));
        let is_own = |name: &str| own_key.as_ref().is_some_and(|own| *own == name_key(short_name(name)));
        let find = |text: &str| {
            let mut places = self.places_in(text);
            places.retain(|place| kind != Some(Target::Agent) || !is_own(&text[place.clone()]));
            places
        };
        // Most files name no reviewer, and need no parsing.
        if find(&document.text).is_empty() {
            return;
        }
        for_each(document, find, |mention| {
            let reading = Reading::new(mention, kind);
            // A skill may call the agent that shares its name.
            if reading.target() == Target::Agent || !is_own(mention.text()) {
                take(reading);
            }
        });
    }
}

/// `tools: Agent(a, b)` says whom it is there to call.
fn granted(document: &Document) -> impl Iterator<Item = Wording> {
    let lists = ["tools", "allowed-tools"]
        .into_iter()
        .filter_map(|key| document.field(key))
        .flat_map(|tools| tools.one_or_many());
    lists.flat_map(|tools| {
        let names = tools
            .as_str()
            .and_then(|text| text.split_once("Agent(")?.1.split(')').next())
            .unwrap_or_default()
            .split(',');
        names.map(|name| Wording {
            name: name.trim().to_owned(),
            line: tools.line,
            target: Target::Agent,
            form: Form::Implied,
            is_typed: false,
        })
    })
}
