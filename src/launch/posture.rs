//! A launch's posture, from its flags, its environment, its folder and the settings that it loads.

use std::sync::Arc;

use anyhow::Result;

use super::{Invocation, Output, Style, change_dir};
use crate::base::cause::Place;
use crate::base::wording::code;
use crate::claude::configuration::Configuration;
use crate::claude::deny::DenyRule;
use crate::claude::flags::{Flags, UNKNOWN, Word};
use crate::claude::layout::Located;
use crate::claude::posture::{Forks, Posture};
use crate::claude::settings::{Setting, Settings};
use crate::claude::version::Version;
use crate::claude::{FORK_VARIABLE, switch};
use crate::source::syntax::text;
use crate::source::{Found, Snapshot, path};

const MAX_SOURCE_CHARS: usize = 2000;

#[derive(Clone, Debug)]
pub struct Launch {
    pub place: Place,
    pub style: Style,
    /// Its line is shell, which a suggestion can edit.
    pub is_shell: bool,
    /// The source line, by which it is followed across an edit.
    pub source: String,
    pub prompt: String,
    pub agent: Option<String>,
    /// Its folder, if that is known and in the repository.
    pub dir: Option<String>,
    /// `None` where it cannot be known without running something.
    pub forks: Option<Forks>,
    pub decided_by: Place,
    pub reason: String,
    /// It does not load the root's posture.
    pub escapes_root: bool,
    /// What sets the fork variable for it, if anything does.
    pub variable: Option<Place>,
    /// Its behaviour does not depend on the version that happens to be installed.
    pub pinned: bool,
    /// Background subagents can change the output that it consumes.
    pub misreads_output: bool,
}

impl Launch {
    pub fn forks_name(&self) -> &'static str {
        self.forks.map_or("unknown", Forks::name)
    }
}

impl Invocation {
    pub fn weigh(
        &self,
        path: &str,
        source: &str,
        snapshot: &Snapshot,
        configuration: &Configuration,
        assumed: Version,
    ) -> Result<Launch> {
        let flags = Flags::parse(&self.args);
        let version = self.version.unwrap_or(assumed);
        let dir = self.in_repository(&self.cwd.text).filter(|_| self.cwd.is_known());
        let weighing =
            Weighing { invocation: self, flags: &flags, path, snapshot, configuration, version, dir: dir.as_deref() };
        let layers = weighing.layers()?;
        let mut posture = Posture::of(&layers, version, true);
        let withheld = weighing.withholds_agent_tool();
        if let Some((line, why)) = withheld {
            posture.close(weighing.place(line), why.to_owned());
            posture.background = false;
        }
        let (forks, decided_by, reason) = match weighing.doubt(&posture, &layers).filter(|_| withheld.is_none()) {
            Some((line, what)) => (None, weighing.place(line), format!("{what} cannot be known without running it")),
            None => {
                let (place, reason) = weighing.escape(&posture).unwrap_or_else(|| {
                    let (place, reason) = posture.reason();
                    (place.cloned().unwrap_or_else(|| weighing.place(0)), reason)
                });
                (Some(posture.forks), place, reason)
            }
        };
        let consumes = match flags.output_format.as_ref().map_or("text", |format| &format.text) {
            "text" => self.output != Output::Shown,
            format => format == "stream-json" && self.output == Output::FirstResultTaken,
        };
        Ok(Launch {
            place: weighing.place(0),
            style: self.style,
            is_shell: self.style == Style::Command && !self.in_program,
            escapes_root: weighing.escape(&posture).is_some(),
            source: text::line(source, self.line).unwrap_or_default().trim().chars().take(MAX_SOURCE_CHARS).collect(),
            prompt: flags.prompt.replace(UNKNOWN, " ").trim().to_owned(),
            agent: flags.agent.as_ref().map(|agent| agent.text.clone()),
            forks,
            decided_by,
            reason,
            pinned: posture.variable.is_some()
                || self.version.is_some()
                || withheld.is_some()
                || posture.rule.as_ref().is_some_and(DenyRule::denies_every_agent),
            variable: posture.variable.map(|variable| variable.place),
            misreads_output: forks.is_some() && posture.background && consumes,
            dir,
        })
    }
}

struct Weighing<'a> {
    invocation: &'a Invocation,
    flags: &'a Flags,
    path: &'a str,
    snapshot: &'a Snapshot,
    configuration: &'a Configuration,
    version: Version,
    dir: Option<&'a str>,
}

impl Weighing<'_> {
    /// A line of the script. Zero is the launch's own.
    fn place(&self, line: u32) -> Place {
        Place::new(self.path, if line == 0 { self.invocation.line } else { line })
    }

    /// From the highest precedence to the lowest.
    fn layers(&self) -> Result<Vec<Arc<Settings>>> {
        let blank = || Settings::parse(self.path, String::new(), self.version);
        let mut from_flags = blank();
        from_flags.deny = self
            .flags
            .denied
            .iter()
            .map(|rule| DenyRule { text: rule.text.clone(), place: self.place(rule.line) })
            .collect();
        from_flags.hooks_disabled = self.flags.hooks_off.then(|| Setting { value: true, place: self.place(0) });
        let mut layers = vec![Arc::new(from_flags)];
        layers.extend(self.given_settings(self.flags.settings.as_ref())?);
        if let Some(dir) = self.dir {
            layers.extend(self.configuration.local_settings(dir).into_iter().filter(|_| self.flags.loads("local")));
            layers.extend(self.configuration.project_settings(dir).filter(|_| self.flags.loads("project")));
        }
        layers
            .extend(self.given_settings(self.invocation.user_settings.as_ref().filter(|_| self.flags.loads("user")))?);
        let mut process = blank();
        process.env = self
            .invocation
            .env
            .iter()
            .map(|(name, word)| (name.clone(), Setting { value: word.text.clone(), place: self.place(word.line) }))
            .collect();
        layers.push(Arc::new(process));
        Ok(layers)
    }

    /// Settings given as JSON or as a path.
    fn given_settings(&self, given: Option<&Word>) -> Result<Option<Arc<Settings>>> {
        let Some(given) = given else { return Ok(None) };
        if given.text.trim_start().starts_with('{') {
            // Padded, so that its lines are the script's.
            let padded = "\n".repeat(self.place(given.line).line as usize - 1) + &given.text;
            return Ok(Some(Arc::new(Settings::parse(self.path, padded, self.version))));
        }
        let path = self.invocation.in_repository(&change_dir(&self.invocation.cwd, given).text).unwrap_or_default();
        Ok(Some(match self.snapshot.resolve(&path)? {
            found @ Found::File { .. } => self.configuration.settings_at(&Located { path, found })?,
            // A file that the repository lacks is made when the script runs.
            _ => Arc::new(Settings::unseen(self.path, crate::source::Unseen::LinkOutside)),
        }))
    }

    fn withholds_agent_tool(&self) -> Option<(u32, &'static str)> {
        let simple = self
            .invocation
            .env
            .get("CLAUDE_CODE_SIMPLE")
            .filter(|value| switch(&value.text) == Some(true))
            .map(|value| value.line);
        let bare = self.flags.bare.or(simple).map(|line| (line, "bare mode has no Agent tool"));
        bare.or(self.flags.withholds_agent_tool().map(|line| (line, "the list of tools leaves out Agent")))
    }

    /// The line and the name of a value from elsewhere that could change the posture.
    fn doubt(&self, posture: &Posture, layers: &[Arc<Settings>]) -> Option<(u32, &'static str)> {
        let Self { flags, invocation, .. } = self;
        if layers[0].deny.iter().any(|rule| Some(rule) == posture.rule.as_ref()) {
            return None;
        }
        let unknown = |word: Option<&Word>| word.filter(|word| !word.is_known()).map(|word| word.line);
        let (is_open, by_rule) = (posture.forks != Forks::Closed, posture.rule.is_some());
        let any_settings_declare =
            || self.configuration.dirs().any(|dir| self.configuration.scope_posture(dir).declared());
        let variable = posture.variable.as_ref();
        let from_process = variable.is_none_or(|variable| {
            invocation.env.get(FORK_VARIABLE).is_some_and(|word| self.place(word.line) == variable.place)
        });
        let may_deny = layers.iter().flat_map(|layer| &layer.deny).find(|rule| {
            rule.text.contains(UNKNOWN)
                && !rule.text.starts_with(|c: char| c.is_ascii_alphabetic() && c != 'A' && c != 'T')
        });
        let given_unseen = flags
            .settings
            .as_ref()
            .or(invocation.user_settings.as_ref().filter(|_| is_open || from_process))
            .map(|given| given.line);
        let doubts = [
            (flags.open_ended, "its further arguments"),
            (unknown(flags.setting_sources.as_ref()).filter(|_| any_settings_declare()), "which settings it loads"),
            (
                unknown(Some(&invocation.cwd))
                    .filter(|_| !by_rule && (flags.loads("project") || flags.loads("local")) && any_settings_declare()),
                "its folder",
            ),
            (given_unseen.or(is_open.then_some(0)).filter(|_| posture.unseen && !by_rule), "its settings"),
            (
                variable
                    .filter(|variable| !by_rule && variable.value.contains(UNKNOWN))
                    .map(|variable| variable.place.line),
                "the variable's value",
            ),
            ((invocation.env_unknown && variable.is_none() && !by_rule).then_some(0), "its environment"),
            (may_deny.filter(|_| is_open).map(|rule| rule.place.line), "which tools it denies"),
            (
                flags.tools.iter().flatten().find(|tool| is_open && !tool.is_known()).map(|tool| tool.line),
                "which tools it has",
            ),
        ];
        doubts.into_iter().find_map(|(line, what)| Some((line?, what)))
    }

    /// The line by which an open launch gets out from under the root's posture.
    fn escape(&self, posture: &Posture) -> Option<(Place, String)> {
        let root = self.configuration.scope_posture("");
        if posture.forks != Forks::Open || root.forks == Forks::Open || !root.declared() {
            return None;
        }
        match (&self.flags.setting_sources, self.dir) {
            (Some(sources), _)
                if !self.flags.loads("project") || !self.flags.loads("local") && posture.variable.is_none() =>
            {
                Some((
                    self.place(sources.line),
                    format!(
                        "it loads only the setting sources {}, which drops the project's posture",
                        code(&sources.text)
                    ),
                ))
            }
            (_, Some("")) => None,
            (_, Some(dir)) => Some((
                self.place(self.invocation.cwd.line),
                format!("it starts in {}, where the root's `settings.json` is not loaded", code(path::shown(dir))),
            )),
            (_, None) => Some((
                self.place(self.invocation.cwd.line),
                "it starts outside the repository, where its settings are not loaded".to_owned(),
            )),
        }
    }
}
