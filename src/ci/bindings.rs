//! Names, each with its template.

use std::collections::BTreeMap;

use super::expression::{Expression, Operator, Template};
use crate::source::syntax::Node;

/// The entries of an `env`, a `with` or a `secrets`.
#[derive(Clone, Debug, Default)]
pub struct Bindings {
    /// By the name in lower case, with the name as written.
    entries: BTreeMap<String, (String, Template)>,
    /// The whole map is an expression, so it may hold anything.
    pub is_open: bool,
}

impl Bindings {
    pub(super) fn read(node: &Node, key: &str) -> Self {
        let mut bindings = Self { is_open: node.str_at(key).is_some(), ..Self::default() };
        node.members_at(key).iter().for_each(|member| bindings.set(&member.key, Template::read(&member.value)));
        bindings
    }

    pub fn get(&self, name: &str) -> Option<&Template> {
        self.entries.get(&name.to_lowercase()).map(|(_, template)| template)
    }

    pub fn set(&mut self, name: &str, template: Template) {
        self.entries.insert(name.to_lowercase(), (name.to_owned(), template));
    }

    pub fn remove(&mut self, name: &str) {
        self.entries.remove(&name.to_lowercase());
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Template)> {
        self.entries.values().map(|(name, template)| (&**name, template))
    }

    pub fn values(&self) -> impl Iterator<Item = &Template> {
        self.iter().map(|(_, template)| template)
    }

    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut Template> {
        self.entries.values_mut().map(|(_, template)| template)
    }

    pub fn weight(&self) -> usize {
        self.values().map(|template| template.expression.weight()).sum()
    }

    /// A variable and an action's input are text, so `${{ a == b }}` there is `'true'` and not `true`.
    pub(super) fn into_text(mut self) -> Self {
        for (_, Template { expression, .. }) in
            self.entries.values_mut().filter(|(_, template)| template.expression.as_text().is_none())
        {
            *expression = Expression::apply(Operator::Concat, [expression.clone()]);
        }
        self
    }

    pub(super) fn extend(&mut self, inner: Self) {
        self.entries.extend(inner.entries);
        self.is_open |= inner.is_open;
    }
}
