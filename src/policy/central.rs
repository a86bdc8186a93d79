//! Central policy: following `extends`, and what a repository may change of it.

use anyhow::{Context, Result, bail};

use super::file::{Item, PolicyFile};
use super::{Key, PATH, loosening};
use crate::base::rule::Rule;
use crate::base::wording::code;

const MAX_CHAIN: usize = 5;

/// Where central policies are read from.
pub trait Central: Sync {
    /// The path and the text of a repository's policy. `None` if it has none that we can see.
    fn fetch(&self, repository: &str) -> Result<Option<(String, String)>>;
}

/// Takes every central policy for an empty one, for work that must need no network.
pub struct Unread;

impl Central for Unread {
    fn fetch(&self, _: &str) -> Result<Option<(String, String)>> {
        Ok(Some((PATH.to_owned(), String::new())))
    }
}

/// A central policy that is missing, unreadable or in a cycle. Unlike an outage, it takes an edit to mend.
#[derive(Debug)]
pub struct Broken(String);

impl std::error::Error for Broken {}

impl std::fmt::Display for Broken {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// A policy that holds whatever the repository says.
#[derive(Clone, Debug)]
pub enum Imposed {
    Repository(String),
    /// As above, but the repository need not have one.
    RepositoryIfAny(String),
    Inline {
        origin: String,
        text: String,
    },
}

impl Imposed {
    /// `owner/name`, or else the YAML itself.
    pub fn from_input(origin: &str, text: &str) -> Self {
        super::repository(text.trim())
            .map_or_else(|_| Self::Inline { origin: origin.to_owned(), text: text.to_owned() }, Self::Repository)
    }
}

/// Every policy above `own`, from the top down. `this` is the repository that `own` is in.
pub fn above(
    own: &PolicyFile,
    this: Option<&str>,
    imposed: Option<&Imposed>,
    central: &dyn Central,
    rules: &[Rule],
) -> Result<Vec<PolicyFile>> {
    let mut resolver = Resolver { central, rules, done: Vec::new(), files: Vec::new(), has_fetched: false };
    match imposed {
        // The repository that holds a central policy is bound by it as its own.
        Some(Imposed::Repository(name) | Imposed::RepositoryIfAny(name))
            if this.is_some_and(|this| this.eq_ignore_ascii_case(name)) && own.exists => {}
        Some(Imposed::Repository(name)) => resolver.follow(name, true, &mut Vec::new())?,
        Some(Imposed::RepositoryIfAny(name)) => resolver.follow(name, false, &mut Vec::new())?,
        Some(Imposed::Inline { origin, text }) => resolver.add(origin, text, &mut Vec::new())?,
        None => {}
    }
    if let Some(parent) = &own.extends {
        resolver.follow(&parent.value, true, &mut this.map(str::to_lowercase).into_iter().collect())?;
    }
    Ok(resolver.files)
}

struct Resolver<'a> {
    central: &'a dyn Central,
    rules: &'a [Rule],
    done: Vec<String>,
    files: Vec<PolicyFile>,
    has_fetched: bool,
}

impl Resolver<'_> {
    fn follow(&mut self, repository: &str, required: bool, trail: &mut Vec<String>) -> Result<()> {
        let name = repository.to_lowercase();
        if trail.contains(&name) {
            let cycle = trail.join(" -> ");
            bail!(Broken(format!(
                "the policies extend each other in a cycle ({cycle} -> {name}); remove one `extends`"
            )));
        }
        if trail.len() > MAX_CHAIN {
            bail!(Broken(format!("`extends` is followed through at most {MAX_CHAIN} repositories; shorten the chain")));
        }
        if self.done.contains(&name) {
            return Ok(());
        }
        trail.push(name.clone());
        // A name further up the chain is part of a policy that may be confidential.
        let context = match self.has_fetched {
            false => format!("cannot read the central policy in {repository}"),
            true => "cannot read a central policy".to_owned(),
        };
        self.has_fetched = true;
        match self.central.fetch(repository).context(context)? {
            Some((path, text)) => self.add(&format!("{repository}:{path}"), &text, trail)?,
            None if required => bail!(Broken(format!(
                "cannot read the central policy in {repository}: it has no {PATH}, or the token cannot see it (pass `policy-token`)"
            ))),
            None => return Ok(()),
        }
        self.done.push(name);
        Ok(())
    }

    fn add(&mut self, origin: &str, text: &str, trail: &mut Vec<String>) -> Result<()> {
        let file = PolicyFile::parse(origin, text, self.rules).map_err(|cause| {
            Broken(format!("the central policy is unreadable at {origin}:{}: {}", cause.place.line, cause.text))
        })?;
        if let Some(parent) = &file.extends {
            self.follow(&parent.value, true, trail)?;
        }
        self.files.push(file);
        Ok(())
    }
}

/// Lays `lower` over `upper`. What would loosen a key outside `allow` is left out, and noted.
pub fn overlay(upper: &PolicyFile, lower: &PolicyFile, notes: &mut Vec<String>) -> PolicyFile {
    let is_allowed = |key: &str| upper.allow.iter().any(|allowed| allowed.value == key);
    let mut combined = PolicyFile {
        allow: lower.allow.iter().filter(|item| is_allowed(&item.value)).cloned().collect(),
        claude_code: lower.claude_code.clone().or(upper.claude_code.clone()),
        require: lower.require.clone().or(upper.require.clone()),
        reviewers: [&upper.reviewers[..], &lower.reviewers].concat(),
        workers: [&upper.workers[..], &lower.workers].concat(),
        ignore: [&upper.ignore[..], &lower.ignore].concat(),
        rules: [&upper.rules[..], &lower.rules].concat(),
        approvers: [&upper.approvers[..], &lower.approvers].concat(),
        waivers: [&upper.waivers[..], &lower.waivers].concat(),
        ..upper.clone()
    };
    for loosening in
        loosening::between(upper, &combined).into_iter().filter(|loosening| !is_allowed(loosening.key.name()))
    {
        let place = &loosening.cause.place;
        notes.push(format!(
            "{} has no effect, because the central policy does not allow loosening {}. {}",
            place.quoted(),
            code(loosening.key.name()),
            loosening.cause.text
        ));
        match loosening.key {
            Key::ClaudeCode => combined.claude_code.clone_from(&upper.claude_code),
            Key::Require => combined.require.clone_from(&upper.require),
            Key::Workers => combined.workers.clone_from(&upper.workers),
            Key::Ignore => combined.ignore.clone_from(&upper.ignore),
            Key::Approvers => combined.approvers.clone_from(&upper.approvers),
            Key::Waivers => combined.waivers.clone_from(&upper.waivers),
            // A lower policy cannot drop or replace any of these.
            Key::Version | Key::Extends | Key::Allow | Key::Reviewers => {}
            Key::Rules => combined
                .rules
                .retain(|Item { value: (rule, level), place: at }| at != place || *level >= upper.levels(*rule)[1]),
        }
    }
    combined
}
