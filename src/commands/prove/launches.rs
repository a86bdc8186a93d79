//! Trials of launches. Claude Code is started with a launch's own flags, and its script is not run.

use anyhow::Result;

use super::copy::inert_settings;
use super::sessions::fork_outcome;
use super::trials::{Opening, Outcome, Trial, review_by, work_by};
use crate::base::wording::listed;
use crate::claude::flags::{Flags, Word};
use crate::claude::settings::State;
use crate::claude::{FOREGROUND_VARIABLE, FORK_VARIABLE};
use crate::launch::{Launch, Way};
use crate::map::call::Reach;
use crate::map::{Map, Via};

/// Any other variable might name another address or a provider.
const VARIABLES: [&str; 2] = [FORK_VARIABLE, FOREGROUND_VARIABLE];

pub fn trials(map: &Map, run_project_code: bool, notes: &mut Vec<String>) -> Result<Vec<Trial>> {
    let (mut trials, mut untried): (Vec<Trial>, Vec<String>) = Default::default();
    for (index, launch) in map.launches.iter().enumerate().filter(|(_, launch)| !launch.is_turn) {
        let Some(session) = session_of(launch, map, run_project_code)? else {
            untried.push(launch.place.quoted());
            continue;
        };
        for trial in of_launch(map, index, &session) {
            // A script with several callers is tried once for each different outcome.
            if !trials.iter().any(|known| known.name == trial.name && known.predicted == trial.predicted) {
                trials.push(trial);
            }
        }
    }
    untried.dedup();
    if !untried.is_empty() {
        let launches = listed(&untried);
        notes.push(format!(
            "Not tried, because another version, an earlier step or an unknown value decides: {launches}."
        ));
    }
    Ok(trials)
}

fn session_of(launch: &Launch, map: &Map, run_project_code: bool) -> Result<Option<Trial>> {
    let is_known =
        launch.verdict.forks.is_some() && !launch.may_load_more && launch.version == map.configuration.version;
    if !is_known {
        return Ok(None);
    }
    let Some(rerun) = &launch.rerun else { return Ok(None) };
    let Some(flags) = spelled_out(&rerun.flags) else { return Ok(None) };
    let mut trial = Trial { flags, ..Trial::in_session(&launch.session) };
    let variables = rerun.env.iter().filter(|(name, _)| VARIABLES.contains(&name.as_str()));
    trial.variables = variables.map(|(name, value)| (name.clone(), value.text.clone())).collect();
    if let Some(settings) = &rerun.settings {
        let inert = serde_json::from_slice(&inert_settings(settings.text.as_bytes(), run_project_code)?);
        match (&settings.state, inert) {
            (State::Loaded, Ok(object @ serde_json::Value::Object(_))) => trial.settings = object,
            _ => return Ok(None),
        }
    }
    Ok(Some(trial))
}

/// The flags that bear on reviews. `None` if a value cannot be known.
fn spelled_out(flags: &Flags) -> Option<Vec<String>> {
    let with_values = [
        ("--disallowedTools", Some(&flags.denied[..]).filter(|denied| !denied.is_empty())),
        ("--tools", flags.tools.as_deref()),
        ("--setting-sources", flags.setting_sources.as_ref().map(std::slice::from_ref)),
        ("--agent", flags.agent.as_ref().map(std::slice::from_ref)),
    ];
    let mut spelled = Vec::new();
    for (flag, words) in with_values {
        let Some(words) = words else { continue };
        if !words.iter().all(Word::is_known) {
            return None;
        }
        spelled.push(format!("{flag}={}", words.iter().map(|word| &*word.text).collect::<Vec<_>>().join(",")));
    }
    let switches = [
        ("--bare", flags.bare),
        ("--safe-mode", flags.safe_mode),
        ("--disable-slash-commands", flags.skills_off),
        ("--system-prompt=Help.", flags.replaces_system_prompt),
    ];
    spelled.extend(switches.into_iter().filter(|(_, line)| line.is_some()).map(|(flag, _)| flag.to_owned()));
    Some(spelled)
}

fn of_launch(map: &Map, index: usize, session: &Trial) -> Vec<Trial> {
    let launch = &map.launches[index];
    let named = |what: &str| format!("{}:{} {what}", launch.place.path, launch.place.line);
    let as_itself = |what: &str, opening, predicted| Trial { name: named(what), opening, predicted, ..session.clone() };
    let mut trials = Vec::new();
    if let Some(main) = launch.rerun.as_ref().and_then(|rerun| rerun.flags.agent.as_ref()) {
        let Some(agent) = launch.session.running_as() else {
            // With an agent that it cannot find, Claude Code does not start.
            return vec![as_itself(&format!("as {}", main.text), Opening::Review, Outcome::Refused)];
        };
        let agent = launch.session.obstacle_to_running(agent).is_none().then(|| agent.definition.real_path.clone());
        trials.push(Trial {
            checks_agent: true,
            agent,
            ..as_itself(&format!("as {}", main.text), Opening::Review, Outcome::Fresh)
        });
    }
    if let Some(forks) = launch.verdict.forks {
        trials.push(session.calling(
            &named("fork"),
            work_by(Some("fork")),
            fork_outcome(&launch.session, forks, launch.version),
        ));
    }
    for call in
        map.calls.iter().filter(|call| call.launch == Some(index) && call.is_to_an_agent && !call.wording.is_typed)
    {
        let predicted = match call.reach {
            Reach::Reaches => Outcome::Fresh,
            Reach::Blocked(_) | Reach::NotLoaded | Reach::Missing => Outcome::Refused,
            Reach::BuiltIn { .. } | Reach::Unknown => continue,
        };
        let name = call.callee.as_ref().map_or(&call.wording.name, |callee| &callee.name);
        trials.push(session.calling(&named(name), review_by(name), predicted));
    }
    if map.review_of(launch).routes_via(Via::Resume).next().is_some() {
        let by_id = launch.past.iter().any(|past| past.way == Way::Resumes);
        trials.push(as_itself("resumed", Opening::ReviewAfterAuthor { by_id }, Outcome::Inherits));
    }
    trials
}
