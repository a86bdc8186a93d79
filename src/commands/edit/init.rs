//! `init`: the posture, a starter policy and the workflow, and the parts that are asked for by name.

use anyhow::Result;

use super::draft::Draft;
use super::off_limits::{Site, Target};
use super::plan::{Edits, Plan, Purpose};
use super::setup::{ForkSetting, Setup, Strictness};
use super::{code_owners, forks_in_use, packages, policy_file, settings, verify_steps, workflow};
use crate::base::cause::Place;
use crate::base::rule::Level;
use crate::base::wording::code;
use crate::check::{self, Options};
use crate::claude::SETTINGS_PATH;
use crate::source::{Snapshot, path};

/// Declaring a posture makes an error of each launch that escapes it, and one repair may uncover another.
const ROUNDS_OF_REPAIRS: usize = 3;

pub fn plan(snapshot: &Snapshot, site: Site, setup: &Setup, default_branch: &str, options: &Options) -> Result<Plan> {
    let (mut edits, steps) = (Edits::of(snapshot), workflow::check_steps(snapshot)?);
    let sets_forks = steps.is_empty() || setup.forks.is_some() || !setup.names_a_part();
    let present = settings::forks_in(snapshot, site.focus);
    let forks = setup.forks.map(|forks| forks.over(present)).or(present).unwrap_or(ForkSetting::Closed);
    edit_settings(&mut edits, site, setup, sets_forks.then_some(forks))?;
    if let Some(central) = &setup.extends {
        policy_file::extend(&mut edits, central)?;
    }
    if steps.is_empty() {
        workflow::add(&mut edits, setup, default_branch)?;
    }
    workflow::note_what_stays(&mut edits, setup, &steps)?;
    if setup.strictness == Some(Strictness::Enforce) {
        workflow::enforce(&mut edits)?;
    }
    if !setup.code_owners.is_empty() {
        code_owners::add(&mut edits, &setup.code_owners)?;
    }

    let mut draft = Draft::new(edits, site, options)?;
    if sets_forks {
        set_forks_in_packages(&mut draft, forks)?;
        for _ in 0..ROUNDS_OF_REPAIRS {
            draft.repair(|finding| finding.level == Level::Error)?;
        }
    }
    if setup.verify {
        verify_steps::add(&mut draft, setup)?;
    }
    Ok(draft.finish())
}

fn purpose(forks: ForkSetting) -> Purpose {
    if forks == ForkSetting::Closed { Purpose::CloseForks } else { Purpose::GuardForks }
}

/// The settings of the folder in focus, and the policy that holds them in place.
fn edit_settings(edits: &mut Edits, site: Site, setup: &Setup, forks: Option<ForkSetting>) -> Result<()> {
    let file = path::join(site.focus, SETTINGS_PATH);
    let is_shared = site.ignored_by_git(&[&file])?.is_empty();
    let may_write = is_shared || matches!(site.target, Target::Folder(_));
    if !may_write && (forks.is_some() || setup.on_edit) {
        edits.note(format!(
            "{} is not added, because git ignores it, and a pull would replace each person's own. Forks stay as they are.",
            code(&file)
        ));
    }
    if let Some(forks) = forks {
        if may_write {
            if forks == ForkSetting::Closed {
                note_what_closing_breaks(edits, site.focus, &[site.focus.to_owned()])?;
            }
            edits.accept(purpose(forks), settings::with_forks(&edits.snapshot, site.focus, forks)?)?;
        }
        // The policy can require only what every clone has.
        let require = (site.focus.is_empty() && is_shared).then(|| forks.forks());
        let posture = check::load_offline(&edits.snapshot, site.focus, None, None)?.scopes[0].posture.clone();
        if may_write && posture.forks != forks.forks() {
            let (place, reason) = posture.reason();
            let place = place.map(Place::quoted).unwrap_or_default();
            edits.note(format!("Forks stay {}: {reason} at {place}.", posture.forks.name()));
        }
        policy_file::start(edits, &posture, require, setup.extends.as_deref())?;
    }
    if setup.on_edit && may_write {
        edits.accept(Purpose::OnEdit, settings::with_on_edit_hook(&edits.snapshot, site.focus)?)?;
    }
    Ok(())
}

fn set_forks_in_packages(draft: &mut Draft, forks: ForkSetting) -> Result<()> {
    let packages = packages::left_open(draft)?;
    if packages.is_empty() {
        return Ok(());
    }
    if forks == ForkSetting::Closed {
        note_what_closing_breaks(&mut draft.edits, draft.site.focus, &packages)?;
    }
    let mut after = draft.edits.snapshot.clone();
    for dir in packages {
        match settings::with_forks(&after, &dir, forks) {
            Ok(next) => after = next,
            Err(error) => draft.edits.note(format!("{error:#}.")),
        }
    }
    let report = draft.audit(&after)?;
    draft.accept(purpose(forks), after, report)
}

fn note_what_closing_breaks(edits: &mut Edits, focus: &str, dirs: &[String]) -> Result<()> {
    let mut notes = Vec::new();
    for (_, in_use) in forks_in_use::by_scope(&edits.snapshot, focus)?.into_iter().filter(|(dir, _)| dirs.contains(dir))
    {
        notes.extend(in_use.requests);
        let turned_on = in_use.turned_on_at.map(|place| place.quoted());
        notes.extend(
            turned_on.map(|at| format!("{at} turns forks on. Closing them stops those for parallel work too.")),
        );
    }
    if !notes.is_empty() {
        notes.push("To keep forks for work and refuse them only for reviews, use `--posture guarded`.".to_owned());
    }
    notes.into_iter().for_each(|note| edits.note(note));
    Ok(())
}
