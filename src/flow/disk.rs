//! What is on a machine's disk: which repositories are checked out where, and what was written since.

use std::sync::Arc;

use super::table::{Table, Tally};
use super::value::{Shape, Value};
use crate::source::path;

/// The folder that a job starts in, which is the repository's root unless it is checked out elsewhere.
pub const ROOT: &str = "/_workspace_";
/// The home folder, and any other outside the workspace.
pub const ELSEWHERE: &str = "/_elsewhere_";

pub fn absolute(path: &str) -> String {
    if path.is_empty() { ROOT.to_owned() } else { format!("{ROOT}/{path}") }
}

/// Where `cd target` leads from `cwd`.
pub fn resolve(cwd: &Value, target: &Value) -> Value {
    let resolved = target.settled().each(&mut |target| {
        let start = target.pieces()[0].as_text();
        let whole = match start.as_deref() {
            Some("" | ".") if target.pieces().len() == 1 => return cwd.clone(),
            Some(text) if !path::is_absolute(text) => Value::concat([cwd.clone(), Value::text("/"), target.clone()]),
            _ => target.clone(),
        };
        let tidy = whole.as_text().filter(|text| path::is_absolute(text)).and_then(|text| path::normalize(&text));
        tidy.map_or(whole, |tidy| Value::text(format!("/{tidy}"))).at(target.line)
    });
    resolved.tainted(&target.origin)
}

/// Two paths with the same key are the same file. An unknown part is told by where it came from.
fn key(file: &Value) -> String {
    let part = |piece: &Value| match &piece.shape {
        _ if let Some(text) = piece.known() => text.into_owned(),
        Shape::Outside(name) => format!("${name}"),
        Shape::Unknown { id, .. } => format!("${id}"),
        _ => piece.parts().map(key).collect(),
    };
    let whole: String = file.pieces().iter().map(part).collect();
    path::normalize(&whole).unwrap_or(whole)
}

#[derive(Clone, Debug, Default)]
pub struct Checkout {
    /// Below [`ROOT`].
    pub folder: String,
    pub is_another_repository: bool,
    /// The patterns of a sparse checkout.
    pub only: Option<Vec<String>>,
    /// The patterns are folders, as they are unless `sparse-checkout-cone-mode` is off.
    pub is_cone: bool,
    pub line: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Disk {
    pub checkouts: Arc<Vec<Checkout>>,
    /// Files came some way that cannot be followed.
    pub is_uncertain: bool,
    /// A repository was cloned, so a folder that is entered later may be any.
    pub has_clone: bool,
    /// What npm and its like installed, as `name@version`, the latest last.
    pub packages: Arc<Vec<String>>,
    /// A file holds what a watched process printed.
    pub holds_output: bool,
    /// Nothing, for a file or a folder that was removed.
    written: Table<String, Value>,
    /// What `chmod +x` was given, patterns included.
    made_executable: Table<String, bool>,
}

impl Disk {
    pub fn with_repository() -> Self {
        Self { checkouts: vec![Checkout::default()].into(), ..Self::default() }
    }

    /// The checkout that holds an absolute path, and the path inside it.
    pub fn checkout_of(&self, absolute: &str) -> Option<(&Checkout, String)> {
        let inside = path::normalize(absolute.strip_prefix(ROOT)?)?;
        let holders =
            self.checkouts.iter().filter_map(|checkout| Some((checkout, path::below(&inside, &checkout.folder)?)));
        holders.max_by_key(|(checkout, _)| checkout.folder.len()).map(|(checkout, rest)| (checkout, rest.to_owned()))
    }

    /// The repository's path for an absolute one.
    pub fn in_repository(&self, absolute: &str) -> Option<String> {
        match self.checkout_of(absolute) {
            Some((checkout, path)) => (!checkout.is_another_repository).then_some(path),
            None if self.is_uncertain => path::normalize(absolute.strip_prefix(ROOT)?),
            None => None,
        }
    }

    /// Where the repository's root is, or would be.
    pub fn root(&self) -> String {
        let ours = self.checkouts.iter().rfind(|checkout| !checkout.is_another_repository);
        absolute(ours.map_or("", |checkout| &checkout.folder))
    }

    pub fn write(&mut self, file: &Value, contents: Value) {
        self.holds_output |= contents.origin.is_watched();
        self.written.set(key(file), contents);
    }

    /// Takes back what was written at a path or below it.
    pub fn restore(&mut self, top: &Value) {
        let top = key(top);
        let below = self.written.iter().map(|(file, _)| file.clone()).filter(|file| path::below(file, &top).is_some());
        Vec::from_iter(below).iter().for_each(|file| self.written.remove(file));
    }

    /// What was written at a path, or over a folder above it.
    pub fn written(&self, file: &Value) -> Option<&Value> {
        path::ancestors(&key(file)).find_map(|above| self.written.get(above))
    }

    pub fn written_files(&self) -> impl Iterator<Item = &(String, Value)> {
        self.written.iter()
    }

    pub(super) fn make_executable(&mut self, files: &Value) {
        self.made_executable.set(key(files), true);
    }

    /// A pattern or an unknown name is taken to cover all that starts as it does.
    pub(super) fn was_made_executable(&self, file: &Value) -> bool {
        let file = key(file);
        self.made_executable
            .iter()
            .any(|(given, _)| file.starts_with(given.split(['*', '$', '{']).next().unwrap_or(given)))
    }

    /// The disk after either of two paths.
    pub fn join(&mut self, other: &Self) {
        self.merge(other, &mut Tally::default(), &Value::join);
    }

    pub(super) fn merge(&mut self, other: &Self, tally: &mut Tally, join: &dyn Fn(&Value, &Value) -> Value) {
        self.written.merge(&other.written, tally, |_, own, others| {
            let [own, others] = [own, others].map(|contents| contents.cloned().unwrap_or(Value::unknown(0)));
            join(&own, &others)
        });
        self.made_executable.merge(&other.made_executable, tally, |_, _, _| true);
        self.is_uncertain |= other.is_uncertain;
        self.has_clone |= other.has_clone;
        self.holds_output |= other.holds_output;
        // A step that installs or checks out under a condition does so where it is needed.
        if other.packages.len() > self.packages.len() {
            self.packages = other.packages.clone();
        }
        if other.checkouts.len() > self.checkouts.len() {
            self.checkouts = other.checkouts.clone();
        }
    }
}

impl Checkout {
    /// Whether a sparse checkout has a file or a folder below the root.
    pub fn has(&self, wanted: &str) -> bool {
        let is_a_file = !path::extension(wanted).is_empty();
        let covers = |pattern: &str| {
            let pattern = pattern.trim_start_matches("./").trim_matches(['/', '*']);
            // A pattern such as `.claude/*.json` is taken to match all that starts as it does.
            if let Some((start, _)) = pattern.split_once('*') {
                return wanted.starts_with(start) || path::below(start, wanted).is_some();
            }
            if !self.is_cone && wanted.ends_with(pattern) {
                return true;
            }
            path::below(wanted, pattern).is_some()
                || path::below(pattern, wanted).is_some()
                // A cone has the files of each folder on the way to it.
                || (self.is_cone && is_a_file && path::below(pattern, path::parent(wanted)).is_some())
        };
        self.only.as_ref().is_none_or(|patterns| {
            let rules = patterns
                .iter()
                .map(|pattern| pattern.strip_prefix('!').map_or((true, &**pattern), |rest| (false, rest)));
            rules.rev().find(|(_, pattern)| covers(pattern)).is_some_and(|(includes, _)| includes)
        })
    }
}
