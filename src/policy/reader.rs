//! Reads a policy file strictly: an unknown key or value makes it unreadable.

use std::collections::HashSet;

use globset::{Glob, GlobBuilder};
use jiff::civil::Date;

use super::Key;
use super::file::{Item, PolicyFile, Require, Waiver};
use crate::base::cause::{Cause, Place};
use crate::base::rule::{Level, Rule};
use crate::base::wording::code;
use crate::base::wording::nearest;
use crate::source::syntax::text;
use crate::source::syntax::{Member, Node, Value, yaml};

const WAIVER_KEYS: [&str; 4] = ["rule", "subject", "reason", "until"];
const MAX_ITEMS: usize = 1000;

impl PolicyFile {
    /// `origin` is how messages name the file.
    pub fn parse(origin: &str, source: &str, rules: &[Rule]) -> Result<Self, Box<Cause>> {
        let reader = Reader { origin, source, rules };
        let root = yaml::parse(source)
            .map_err(|error| reader.fault(error.line, format!("This is not valid YAML ({})", code(&error.message))))?;
        let mut file = Self { exists: true, origin: origin.to_owned(), ..Self::default() };
        let names: Vec<&str> = Key::all().map(Key::name).collect();
        for member in reader.members(&root, "The policy", &names)? {
            let (key, node) = (&*member.key, &member.value);
            let Some(known) = Key::all().find(|known| known.name() == key) else { continue };
            match known {
                Key::Version if node.value == Value::Number(1.0) => {}
                Key::Version => {
                    return Err(
                        reader.fault(node.line, "`version` must be `1`; a later one needs a newer forkfence".into())
                    );
                }
                Key::Extends => file.extends = Some(reader.item(node, key, repository)?),
                Key::Allow => {
                    file.allow = reader.list(node, key, |text| {
                        one_of(text, &Key::LOOSENABLE.map(Key::name)).map(|_| text.to_owned())
                    })?
                }
                Key::ClaudeCode => file.claude_code = Some(reader.item(node, key, str::parse)?),
                Key::Require => {
                    file.require = Some(reader.item(node, key, |text| {
                        Ok([Require::Declared, Require::Guarded, Require::Closed]
                            [one_of(text, &["declared", "guarded", "closed"])?])
                    })?)
                }
                Key::Reviewers => file.reviewers = reader.list(node, key, pattern)?,
                Key::Workers => file.workers = reader.list(node, key, pattern)?,
                Key::Ignore => file.ignore = reader.list(node, key, pattern)?,
                Key::Approvers => file.approvers = reader.list(node, key, approver)?,
                Key::Rules => file.rules = reader.rules(node)?,
                Key::Waivers => {
                    file.waivers =
                        reader.items(node, key)?.iter().map(|waiver| reader.waiver(waiver)).collect::<Result<_, _>>()?
                }
            }
        }
        Ok(file)
    }
}

struct Reader<'a> {
    origin: &'a str,
    source: &'a str,
    rules: &'a [Rule],
}

impl Reader<'_> {
    fn fault(&self, line: u32, problem: String) -> Box<Cause> {
        let end = if problem.ends_with('?') { "" } else { "." };
        Box::new(Cause::new(Place::new(self.origin, line), problem + end))
    }

    fn members<'n>(&self, node: &'n Node, what: &str, known: &[&str]) -> Result<&'n [Member], Box<Cause>> {
        if !node.is_map() && node.value != Value::Null {
            return Err(self.fault(node.line, format!("{what} must be a map, and is {}", node.kind())));
        }
        let mut seen = HashSet::new();
        for member in node.members() {
            if let Err(problem) = one_of(&member.key, known) {
                let line = text::line(self.source, member.line).unwrap_or_default();
                let right = nearest(&member.key, known.iter().copied())
                    .filter(|right| strsim::levenshtein(right, &crate::base::wording::excerpt(&member.key, 64)) <= 2);
                let repaired = right.and_then(|right| {
                    text::replace_line(self.source, member.line, &line.replacen(&member.key, right, 1))
                });
                return Err(self.fault(member.line, problem).with_repair(self.source, repaired).into());
            }
            if !seen.insert(&member.key) {
                return Err(self.fault(member.line, format!("{} is given twice", code(&member.key))));
            }
        }
        Ok(node.members())
    }

    fn item<T>(
        &self,
        node: &Node,
        key: &str,
        convert: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Item<T>, Box<Cause>> {
        let value = match &node.value {
            Value::String(text) if !text.trim().is_empty() => convert(text),
            Value::String(_) | Value::Null => Err(format!("`{key}` is empty")),
            _ => Err(format!("`{key}` takes text, and this is {}", node.kind())),
        };
        value
            .map(|value| Item { value, place: Place::new(self.origin, node.line) })
            .map_err(|problem| self.fault(node.line, problem))
    }

    fn items<'n>(&self, node: &'n Node, key: &str) -> Result<&'n [Node], Box<Cause>> {
        match &node.value {
            Value::List(items) if items.len() > MAX_ITEMS => {
                Err(self.fault(node.line, format!("`{key}` has more than {MAX_ITEMS} entries")))
            }
            Value::List(_) | Value::Null => Ok(node.items()),
            _ => Err(self.fault(node.line, format!("`{key}` must be a list, and is {}", node.kind()))),
        }
    }

    fn list(
        &self,
        node: &Node,
        key: &str,
        convert: impl Fn(&str) -> Result<String, String>,
    ) -> Result<Vec<Item<String>>, Box<Cause>> {
        self.items(node, key)?.iter().map(|item| self.item(item, key, &convert)).collect()
    }

    fn rules(&self, node: &Node) -> Result<Vec<Item<(Rule, Level)>>, Box<Cause>> {
        let entry = |member: &Member| {
            self.item(&member.value, &member.key, |text| {
                Ok((
                    self.rule(&member.key)?,
                    [Level::Error, Level::Warning, Level::Off][one_of(text, &["error", "warning", "off"])?],
                ))
            })
        };
        self.members(node, "`rules`", &self.rule_names())?.iter().map(entry).collect()
    }

    fn rule_names(&self) -> Vec<&'static str> {
        self.rules.iter().map(|rule| rule.name).collect()
    }

    fn rule(&self, text: &str) -> Result<Rule, String> {
        Ok(self.rules[one_of(text, &self.rule_names())?])
    }

    fn waiver(&self, node: &Node) -> Result<Item<Waiver>, Box<Cause>> {
        self.members(node, "A waiver", &WAIVER_KEYS)?;
        let needed = |key: &str| node.get(key).ok_or_else(|| self.fault(node.line, format!("A waiver needs `{key}`")));
        let plain = |text: &str| Ok(text.to_owned());
        let date = |text: &str| {
            Date::strptime("%Y-%m-%d", text).map_err(|_| format!("{} is not a date such as `2027-03-01`", code(text)))
        };
        let value = Waiver {
            rule: self.item(needed("rule")?, "rule", |text| self.rule(text))?.value,
            subject: node
                .get("subject")
                .map(|subject| self.item(subject, "subject", plain))
                .transpose()?
                .map(|item| item.value),
            reason: self.item(needed("reason")?, "reason", plain)?.value,
            until: self.item(needed("until")?, "until", date)?.value,
            until_line: needed("until")?.line,
        };
        Ok(Item { value, place: Place::new(self.origin, node.line) })
    }
}

fn one_of(text: &str, known: &[&str]) -> Result<usize, String> {
    let suggestion = || nearest(text, known.iter().copied()).unwrap_or_default();
    known
        .iter()
        .position(|name| *name == text)
        .ok_or_else(|| format!("{} is not known here; did you mean `{}`?", code(text), suggestion()))
}

/// In a path, `*` stops at a slash and `**` does not.
pub(super) fn glob(text: &str, is_path: bool) -> Result<Glob, globset::Error> {
    GlobBuilder::new(text).literal_separator(is_path).build()
}

pub(super) fn bare_path(pattern: &str) -> &str {
    pattern.trim_start_matches("./").trim_matches('/')
}

fn pattern(text: &str) -> Result<String, String> {
    match glob(text, true).and(glob(bare_path(text), true)) {
        _ if text.len() > 256 || text.matches('{').count() > 8 => Err(format!("{} is too long a pattern", code(text))),
        Ok(_) => Ok(text.to_owned()),
        Err(error) => Err(format!("{} is not a pattern ({})", code(text), code(&error.kind().to_string()))),
    }
}

fn is_name(text: &str) -> bool {
    !matches!(text, "" | "." | "..") && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

pub fn repository(text: &str) -> Result<String, String> {
    let is_valid = text.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name));
    if is_valid {
        Ok(text.to_owned())
    } else {
        Err(format!("{} is not a repository such as `my-org/.github`", code(text)))
    }
}

fn approver(text: &str) -> Result<String, String> {
    let name = text.trim_start_matches('@');
    if is_name(name) || repository(name).is_ok() {
        Ok(name.to_lowercase())
    } else {
        Err(format!("{} is not a `@user` or an `@org/team`", code(text)))
    }
}
