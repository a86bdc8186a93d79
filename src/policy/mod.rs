//! The policy in force: a repository's own file under any central ones.

pub mod central;
mod file;
mod key;
pub mod loosening;
mod reader;
pub mod workflow;

use anyhow::Result;
use globset::{GlobSet, GlobSetBuilder};
use serde::Serialize;

use crate::base::cause::{Cause, Place};
use crate::base::rule::Rule;
use crate::source::syntax::text;
use crate::source::{Found, Snapshot};
pub use file::{Item, PolicyFile, Require, Waiver};
pub use key::Key;
pub use reader::repository;

pub const PATH: &str = ".github/forkfence.yml";

#[derive(Clone)]
pub struct Policy {
    /// The repository's own file.
    pub own: PolicyFile,
    /// What is in force.
    pub settings: PolicyFile,
    /// What the repository asked for and did not get.
    pub notes: Vec<String>,
    /// The origins of the central policies that it is made of.
    central: Vec<String>,
    /// The same with a central policy that must not be shown. Only whether it loosens may be told.
    confidential: Option<Box<Self>>,
    reviewers: GlobSet,
    workers: GlobSet,
    ignore: GlobSet,
}

/// One setting in force, and the file that it came from.
#[derive(Clone, Debug, Serialize)]
pub struct Provenance {
    pub key: Key,
    pub value: String,
    pub source: String,
    pub line: u32,
}

/// A snapshot's own policy. The inner error is the line that makes it unreadable.
pub fn read(snapshot: &Snapshot, rules: &[Rule]) -> Result<Result<PolicyFile, Cause>> {
    let unreadable =
        |path: &str, why: &str| Ok(Err(Cause::new(Place::new(path, 1), format!("The policy cannot be read: {why}."))));
    match snapshot.resolve(PATH)? {
        Found::File { path, id } => match snapshot.store.read(id)?.bytes() {
            Some(bytes) => Ok(PolicyFile::parse(&path, &text::decode(&bytes), rules).map_err(|cause| *cause)),
            None => unreadable(&path, "it is too large"),
        },
        Found::Unseen { path, why } if snapshot.entry(PATH).is_some() => unreadable(&path, &why.to_string()),
        _ if snapshot.entry(PATH).is_some() => unreadable(PATH, "it is not a file"),
        _ => Ok(Ok(PolicyFile::default())),
    }
}

impl Policy {
    /// `above` goes from the top down.
    pub fn new(above: Vec<PolicyFile>, own: &PolicyFile) -> Result<Self> {
        let mut notes = Vec::new();
        let origins = above.iter().map(|file| file.origin.to_lowercase()).collect();
        let layers = above.into_iter().chain([own.clone()]);
        let settings = layers.reduce(|upper, lower| central::overlay(&upper, &lower, &mut notes)).unwrap_or_default();
        Ok(Self {
            reviewers: globs(&settings.reviewers, false)?,
            workers: globs(&settings.workers, false)?,
            ignore: globs(&settings.ignore, true)?,
            own: own.clone(),
            settings,
            notes,
            central: origins,
            confidential: None,
        })
    }

    pub fn has_central_policy_beyond(&self, other: &Self) -> bool {
        self.central.iter().any(|origin| !other.central.contains(origin))
    }

    /// Takes the place of `whole`, which is this policy and a confidential `extends`.
    pub fn standing_in_for(self, whole: Self) -> Self {
        Self { own: whole.own.clone(), confidential: Some(Box::new(whole)), ..self }
    }

    /// Stops ignoring a path that was asked for by name.
    pub fn unignore(&mut self, path: &str) -> Result<()> {
        self.settings
            .ignore
            .retain(|item| globs(std::slice::from_ref(item), true).is_ok_and(|glob| !glob.is_match(path)));
        self.ignore = globs(&self.settings.ignore, true)?;
        Ok(())
    }

    pub fn ignores(&self, path: &str) -> bool {
        !self.ignore.is_empty() && self.ignore.is_match(path)
    }

    /// Whether the policy makes a name a reviewer or a worker. A worker named in full beats a
    /// pattern in `reviewers`; otherwise `reviewers` wins.
    pub fn declares_reviewer(&self, name: &str) -> Option<bool> {
        let names = [name, name.rsplit(':').next().unwrap_or(name)];
        let is_named_in = |list: &[Item<String>]| list.iter().any(|item| names.contains(&&*item.value));
        let matches = |set: &GlobSet| !set.is_empty() && names.iter().any(|name| set.is_match(name));
        match (matches(&self.reviewers), matches(&self.workers)) {
            (true, true) => Some(is_named_in(&self.settings.reviewers) || !is_named_in(&self.settings.workers)),
            (is_reviewer, is_worker) => (is_reviewer || is_worker).then_some(is_reviewer),
        }
    }

    /// The repository's own `reviewers` entries that match none of `names`.
    pub fn idle_reviewers<'a>(&'a self, names: &'a [&str]) -> impl Iterator<Item = &'a Item<String>> {
        self.own.reviewers.iter().filter(|item| {
            let Ok(glob) = globs(std::slice::from_ref(item), false) else { return false };
            !names.iter().any(|name| glob.is_match(name) || glob.is_match(name.rsplit(':').next().unwrap_or(name)))
        })
    }

    pub fn provenance(&self) -> Vec<Provenance> {
        fn of<'a, T: 'a>(
            key: Key,
            items: impl IntoIterator<Item = &'a Item<T>>,
            show: fn(&T) -> String,
        ) -> Vec<Provenance> {
            items
                .into_iter()
                .map(|item| Provenance {
                    key,
                    value: show(&item.value),
                    source: item.place.path.clone(),
                    line: item.place.line,
                })
                .collect()
        }
        let settings = &self.settings;
        let lists = [
            (Key::Reviewers, &settings.reviewers),
            (Key::Workers, &settings.workers),
            (Key::Ignore, &settings.ignore),
            (Key::Approvers, &settings.approvers),
        ];
        let mut all = of(Key::ClaudeCode, &settings.claude_code, ToString::to_string);
        all.extend(of(Key::Require, &settings.require, |require| require.name().to_owned()));
        all.extend(lists.into_iter().flat_map(|(key, list)| of(key, list, String::clone)));
        all.extend(of(
            Key::Rules,
            settings
                .rules
                .iter()
                .filter(|item| settings.set_level(item.value.0).is_some_and(|last| std::ptr::eq(last, *item))),
            |(rule, level)| format!("{}: {}", rule.name, level.name()),
        ));
        all.extend(of(Key::Waivers, &settings.waivers, |waiver| {
            format!(
                "{} for {} until {}",
                waiver.rule.name,
                waiver.subject.as_deref().unwrap_or("every subject"),
                waiver.until
            )
        }));
        all
    }
}

/// A pattern that names a folder covers what is in it.
fn globs(items: &[Item<String>], are_paths: bool) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for item in items {
        let pattern = if are_paths { reader::bare_path(&item.value) } else { &item.value };
        set.add(reader::glob(pattern, are_paths)?);
        if are_paths {
            set.add(reader::glob(&format!("{pattern}/**"), true)?);
        }
    }
    Ok(set.build()?)
}
