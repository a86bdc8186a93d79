//! The pipeline: from snapshots, through policy, loading and the rules, to a report.

mod finish;
mod policies;
mod reach;
pub mod repairs;

use std::collections::HashMap;

use anyhow::Result;

use crate::base::catalog::{Level, Rule};
use crate::base::cause::Cause;
use crate::base::wording::{code, listed};
use crate::claude::SETTINGS_PATH;
use crate::claude::version::Version;
use crate::map::{Loader, Project};
use crate::policy::central::{self, Central, Imposed};
use crate::policy::{self, Policy, PolicyFile};
use crate::report::Report;
use crate::rules::{self, Facts};
use crate::source::merge::Merge;
use crate::source::{Changed, Snapshot, path};
use policies::{Gap, Policies};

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
    let Policies { base, head, gap, mut notes } = Policies::of(merge, options)?;
    let mut report = compare(merge, &changes, &base, &head, options)?;
    match gap {
        Some(Gap { error, is_repaired: false }) if report.is_watched() => return Err(error),
        Some(Gap { error, is_repaired: false }) => notes.push(format!(
            "Nothing that forkfence watches is changed, so it passes without the central policy: {}.",
            code(&format!("{error:#}"))
        )),
        // A private central policy looks missing too, and might have failed the rest of the change.
        Some(Gap { error, .. })
            if report.watched.iter().any(|path| *path != base.own.origin) && !fails_apart_from_policy(&report) =>
        {
            return Err(error.context("repair `extends` in a pull request of its own"));
        }
        _ => {}
    }
    if let Ok(proposed) = &head
        && report.watched.contains(&proposed.own.origin)
        && fails_apart_from_policy(&report)
        && !fails_apart_from_policy(&compare(merge, &changes, proposed, &head, options)?)
    {
        notes.push(
            "This change would pass under the policy that it proposes, but the base's policy judges it. \
             Merge the policy first, in a pull request of its own."
                .to_owned(),
        );
    }
    report.notes.splice(0..0, notes);
    Ok(report)
}

fn fails_apart_from_policy(report: &Report) -> bool {
    report.findings.iter().any(|finding| finding.counts_as(Level::Error) && finding.rule != Rule::PolicyWeakened)
}

fn compare(
    merge: &Merge,
    changes: &[Changed],
    policy: &Policy,
    head_policy: &Result<Policy, Cause>,
    options: &Options,
) -> Result<Report> {
    let mut loader = Loader::new(policy, options.version(policy), "");
    let (mut base_layout, mut head_layout) = (loader.layout(&merge.base)?, loader.layout(&merge.merged)?);
    let reach = reach::Reach::of(merge, changes, [&base_layout, &head_layout], &loader)?;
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
        policy,
        head_policy,
        is_watched: reach.is_watched(),
        touches_settings_or_agents,
    };
    let mut report = judge(&facts, &mut loader, &scripts, merge, options)?;
    let conflicts: Vec<String> =
        merge.conflicts.iter().filter(|path| reach.watches(path)).map(|path| code(path)).collect();
    report.watched = reach.watched();
    report.provisional = !conflicts.is_empty();
    report.notes.splice(
        0..0,
        report.provisional.then(|| {
            format!(
                "This result is provisional: {} conflicts with the base, and the head's side was taken.",
                listed(&conflicts)
            )
        }),
    );
    loader.finish([base, head]);
    Ok(report)
}

/// Reports the state of one tree as if all of it were new. `focus` is the first scope.
pub fn audit(snapshot: &Snapshot, focus: &str, options: &Options) -> Result<Report> {
    let own = policy::read(snapshot)?;
    let mut policy = options.policy(&own.clone().unwrap_or_default())?;
    let head_policy = own.map(|_| policy.clone());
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
        head_policy: &head_policy,
        is_watched: true,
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
    repairs::keep_those_that_work(&mut outcome.findings, facts, loader, scripts, options)?;
    finish::place(&mut outcome.findings, merge)?;
    outcome.notes.extend(finish::waive(&mut outcome.findings, facts, options.today));
    outcome.notes.extend(facts.policy.notes.iter().cloned().chain(loader.version.caveat()));
    if facts.head.snapshot.entry(".github/forkfence.yaml").is_some() {
        outcome.notes.push(format!("`.github/forkfence.yaml` is not read. The policy belongs in `{}`.", policy::PATH));
    }
    Ok(Report::new(facts, outcome, loader.version))
}
