//! The pipeline: from snapshots, through policy, loading and the rules, to a report.

mod finish;
mod reach;
pub mod repairs;

use std::collections::HashMap;

use anyhow::{Result, bail};

use crate::claude::SETTINGS_PATH;
use crate::claude::version::Version;
use crate::policy::central::{self, Central, Imposed};
use crate::policy::{self, Policy, PolicyFile};
use crate::project::{Loader, Project};
use crate::report::Report;
use crate::rules::{self, Facts};
use crate::source::merge::Merge;
use crate::source::{Snapshot, path};
use crate::wording::{code, listed};

#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Beats the policy's `claude_code`.
    pub version: Option<Version>,
    pub imposed: Option<&'a Imposed>,
    pub central: &'a dyn Central,
    /// `owner/name`, where it is known.
    pub repository: Option<&'a str>,
    /// The day by which waivers are judged.
    pub today: jiff::civil::Date,
    /// Read no more than the verdict needs, because each read is a request. A check then lists no
    /// agents for a change that touches none of our files, and an audit reads no scripts.
    pub frugal: bool,
}

impl<'a> Options<'a> {
    pub fn new(central: &'a dyn Central) -> Self {
        let today = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date();
        Self { version: None, imposed: None, central, repository: None, today, frugal: false }
    }

    pub fn policy(&self, own: &PolicyFile) -> Result<Policy> {
        Policy::new(central::above(own, self.repository, self.imposed, self.central)?, own)
    }

    pub fn version(&self, policy: &Policy) -> Version {
        self.version.unwrap_or(policy.settings.version())
    }
}

/// Compares the base's tip with what merging would make of it.
pub fn check(merge: &Merge, options: &Options) -> Result<Report> {
    let changes = merge.base.changes(&merge.merged)?;
    reach::prefetch(&merge.base, &changes)?;
    let head_policy = policy::read(&merge.merged)?;
    let mut notes = Vec::new();
    let base_policy = match policy::read(&merge.base)? {
        Ok(file) => file,
        Err(cause) if head_policy.is_err() => bail!(
            "the base's policy is unreadable at {}:{}: {} Repair it in a pull request of its own",
            cause.place.path,
            cause.place.line,
            cause.text
        ),
        Err(_) => {
            notes.push("The base's policy is unreadable and this change repairs it, so the defaults apply.".to_owned());
            PolicyFile { exists: true, ..PolicyFile::default() }
        }
    };
    let (policy, central_failure) = match options.policy(&base_policy) {
        Ok(policy) => (policy, None),
        Err(error) => (Policy::new(Vec::new(), &PolicyFile::default())?, Some(error)),
    };

    let mut loader = Loader::new(&policy, options.version(&policy), "");
    let (mut base_layout, mut head_layout) = (loader.layout(&merge.base)?, loader.layout(&merge.merged)?);
    let reach = reach::Reach::of(merge, &changes, [&base_layout, &head_layout], &loader)?;
    match central_failure {
        Some(error) if reach.is_watched() => return Err(error),
        Some(error) => notes.push(format!(
            "Nothing that forkfence watches is changed, so it passes without the central policy: {}.",
            code(&format!("{error:#}"))
        )),
        None => {}
    }
    if options.frugal && !reach.is_watched() {
        base_layout.keep_only_settings();
        head_layout.keep_only_settings();
    }
    merge.base.store.prefetch(base_layout.files().chain(head_layout.files()).filter_map(|file| file.id()))?;
    let (mut base, mut head) =
        (loader.project(&merge.base, &base_layout)?, loader.project(&merge.merged, &head_layout)?);
    let scripts = reach.scripts(&base, &head, &loader)?;
    loader.add_scripts(&mut base, &scripts)?;
    loader.add_scripts(&mut head, &scripts)?;

    let renames = reach.renames()?;
    let touches_settings_or_agents = reach.touches_settings_or_agents;
    let facts = Facts {
        base: &base,
        head: &head,
        is_audit: false,
        renames: &renames,
        policy: &policy,
        base_policy: &base_policy,
        head_policy: &head_policy,
        touches_settings_or_agents,
    };
    let mut report = judge(&facts, &mut loader, &scripts, merge, options)?;
    let conflicts: Vec<String> =
        merge.conflicts.iter().filter(|path| reach.watches(path)).map(|path| code(path)).collect();
    report.is_watched = reach.is_watched();
    report.provisional = !conflicts.is_empty();
    notes.extend(report.provisional.then(|| {
        format!(
            "This result is provisional: {} conflicts with the base, and the head's side was taken.",
            listed(&conflicts)
        )
    }));
    report.notes.splice(0..0, notes);
    loader.finish([base, head]);
    Ok(report)
}

/// Reports the state of one tree as if all of it were new. `focus` is the first scope.
pub fn audit(snapshot: &Snapshot, focus: &str, options: &Options) -> Result<Report> {
    let head_policy = policy::read(snapshot)?;
    let own = head_policy.clone().unwrap_or_default();
    let mut policy = options.policy(&own)?;
    if !focus.is_empty() {
        policy.unignore(&path::join(focus, SETTINGS_PATH))?;
    }
    let mut loader = Loader::new(&policy, options.version(&policy), focus);
    let merge = Merge::direct(snapshot.emptied(), snapshot.clone());
    let scripts = if options.frugal { Vec::new() } else { loader.scripts_below(snapshot, "")? };
    let (base, head) = (loader.load(&merge.base, &[])?, loader.load(snapshot, &scripts)?);
    let facts = Facts {
        base: &base,
        head: &head,
        is_audit: true,
        renames: &HashMap::new(),
        policy: &policy,
        base_policy: &own,
        head_policy: &head_policy,
        touches_settings_or_agents: true,
    };
    let report = judge(&facts, &mut loader, &scripts, &merge, options);
    loader.finish([base, head]);
    report
}

/// One scope's files, classified by the repository's own policy alone so that no network is needed.
pub fn load_offline(snapshot: &Snapshot, focus: &str, version: Option<Version>) -> Result<Project> {
    let policy =
        Policy::new(Vec::new(), &PolicyFile { ignore: Vec::new(), ..policy::read(snapshot)?.unwrap_or_default() })?;
    Loader::new(&policy, version.unwrap_or(policy.settings.version()), focus).load(snapshot, &[])
}

fn judge(facts: &Facts, loader: &mut Loader, scripts: &[String], merge: &Merge, options: &Options) -> Result<Report> {
    let mut outcome = rules::apply(facts);
    repairs::keep_those_that_work(&mut outcome.findings, facts, loader, scripts)?;
    finish::place(&mut outcome.findings, merge)?;
    outcome.notes.extend(finish::waive(&mut outcome.findings, facts, options.today));
    outcome.notes.extend(facts.policy.notes.iter().cloned().chain(loader.version.caveat()));
    if facts.head.snapshot.entry(".github/forkfence.yaml").is_some() {
        outcome.notes.push(format!("`.github/forkfence.yaml` is not read. The policy belongs in `{}`.", policy::PATH));
    }
    Ok(Report::new(facts, outcome, loader.version))
}
