//! What surrounds an invocation: its folder, its files and its settings.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;

use super::ci::neighbours::Neighbours;
use super::invocation::Invocation;
use super::recogniser::words::word;
use super::walk::Walk;
use crate::base::cause::{Cause, Place};
use crate::base::wording::code;
use crate::claude::SETTINGS_PATH;
use crate::claude::configuration::Configuration;
use crate::claude::flags::{Flags, Word};
use crate::claude::layout::Located;
use crate::claude::session::Session;
use crate::claude::settings::Settings;
use crate::claude::start::Start;
use crate::claude::version::Version;
use crate::flow::{self, Disk, ELSEWHERE, Shape, Value};
use crate::source::syntax::{json, text};
use crate::source::{Found, Snapshot, Unseen, path};

/// An invocation, with all that surrounds it.
pub(super) struct Site<'a> {
    pub invocation: &'a Invocation,
    pub flags: &'a Flags,
    pub disk: &'a Disk,
    pub configuration: &'a Configuration,
    pub walk: &'a Arc<Walk>,
    pub snapshot: &'a Snapshot,
    pub version: Version,
    /// Read once for a whole tree, when first needed.
    pub neighbours: &'a OnceCell<Neighbours>,
}

impl Site<'_> {
    /// Zero is the launch's own line.
    pub fn place(&self, line: u32) -> Place {
        self.walk.files.place(if line == 0 { self.invocation.line } else { line })
    }

    pub fn neighbours(&self) -> &Neighbours {
        self.neighbours.get_or_init(|| Neighbours::of(self.snapshot))
    }

    pub fn dir(&self) -> Option<String> {
        let cwd = &self.invocation.cwd;
        if cwd.is_known() { self.disk.in_repository(&cwd.text) } else { None }
    }

    pub fn is_in_another_repository(&self) -> bool {
        self.disk.checkout_of(&self.invocation.cwd.text).is_some_and(|(checkout, _)| checkout.is_another_repository)
    }

    pub fn may_load_more(&self) -> bool {
        let Self { invocation, flags, .. } = *self;
        !invocation.cwd.is_known()
            || flags.open_ended.is_some()
            || self.is_given_definitions()
            || flags
                .setting_sources
                .iter()
                .chain(&flags.plugin_dirs)
                .chain(&flags.added_dirs)
                .any(|word| !word.is_known())
    }

    /// The text of one of the walk's lines.
    pub fn line(&self, line: u32) -> &str {
        self.walk.files.line(line)
    }

    /// The text of the file that has one of the walk's lines.
    pub fn file_holding(&self, line: u32) -> &str {
        &self.walk.files.holding(line).text
    }

    /// The file that the walk started from.
    pub fn start_path(&self) -> &str {
        &self.walk.files.holding(1).path
    }

    /// A file as it is committed, for an edit to be made from.
    pub fn source_of(&self, path: &str) -> Option<String> {
        self.snapshot.store.text(self.snapshot.entry(path)?.file_id()?).ok()
    }

    /// Whether a file is on disk when it starts. `None` outside the repository, or where that cannot be seen.
    pub fn has_file(&self, name: &Word, reads: &mut BTreeSet<String>) -> Result<Option<bool>> {
        if let Some(written) = self.written(name) {
            return Ok(Some(!written.text.is_empty()));
        }
        let Some(path) = self.path_of(name).filter(|_| self.absolute(name).is_known()) else { return Ok(None) };
        reads.insert(path.clone());
        Ok(match self.snapshot.resolve(&path)? {
            Found::Unseen { .. } => None,
            found => Some(matches!(found, Found::File { .. }) && self.absence_of(&path).is_none()),
        })
    }

    pub fn user_settings(&self, reads: &mut BTreeSet<String>) -> Result<Vec<Arc<Settings>>> {
        let at_home = self.written(&Word::new(format!("{ELSEWHERE}/{SETTINGS_PATH}"), 0));
        let given = self.invocation.user_settings.iter().map(|given| self.settings(given, reads));
        given.chain(at_home.map(|written| Ok(self.inline_settings(&written)))).collect()
    }

    /// What `--settings` gives.
    pub fn given_settings(&self, reads: &mut BTreeSet<String>) -> Result<Option<Arc<Settings>>> {
        self.flags.settings.as_ref().map(|given| self.settings(given, reads)).transpose()
    }

    /// Whether an earlier command put agents or skills where Claude Code looks for them.
    fn is_given_definitions(&self) -> bool {
        self.disk.written_files().any(|(file, contents)| {
            contents.shape != Shape::Nothing
                && [".claude/agents", ".claude/skills", ".claude/commands"].iter().any(|folder| file.contains(folder))
        })
    }

    pub fn session(&self, reads: &mut BTreeSet<String>) -> Result<Session> {
        let Self { invocation, flags, .. } = *self;
        let dir = self.dir();
        let mut overwritten = BTreeMap::new();
        for (_, path) in dir.iter().flat_map(|dir| Configuration::settings_paths(dir)) {
            overwritten.extend(self.written_over(&path).map(|written| (path, self.inline_settings(&written))));
        }
        let agents = flags.agents.as_ref().map(|given| self.text_of(given, reads)).transpose()?;
        let agents = agents.and_then(|text| json::parse(&text).ok());
        let start = Start {
            dir: dir.as_deref(),
            version: self.version,
            is_unattended: true,
            flags: flags.clone(),
            env: invocation.env.clone(),
            place_of: &|line| self.place(line),
            absence_of: &|path| self.absence_of(path),
            overwritten,
            given_settings: self.given_settings(reads)?,
            managed_settings: flags.managed_settings.as_ref().map(|given| self.settings(given, reads)).transpose()?,
            user_settings: self.user_settings(reads)?,
            plugin_dirs: flags.plugin_dirs.iter().filter_map(|folder| self.path_of(folder)).collect(),
            added_dirs: flags.added_dirs.iter().filter_map(|folder| self.path_of(folder)).collect(),
            given_agents: agents.iter().flat_map(|root| root.members()).map(|agent| agent.key.clone()).collect(),
        };
        Ok(Session::new(self.configuration, &start))
    }

    /// What an earlier command wrote at one of the repository's paths.
    pub fn written_over(&self, path: &str) -> Option<Word> {
        let folder = self.disk.checkout_of(&self.invocation.cwd.text).map_or("", |(checkout, _)| &checkout.folder);
        self.disk.written(&Value::text(flow::absolute(&path::join(folder, path)))).map(word)
    }

    /// What an earlier command wrote to a file that the launch names.
    fn written(&self, name: &Word) -> Option<Word> {
        let by_path = || self.disk.written(&Value::text(self.absolute(name).text)).map(word);
        self.invocation.written_arguments.get(&name.text).cloned().or_else(by_path)
    }

    fn absolute(&self, name: &Word) -> Word {
        match name.text.strip_prefix('~') {
            Some(rest) => Word::new(format!("{ELSEWHERE}{rest}"), name.line),
            None if path::is_absolute(&name.text) || !name.is_known() => name.clone(),
            None => Word::new(format!("{}/{}", self.invocation.cwd.text, name.text), name.line),
        }
    }

    pub fn absence_of(&self, path: &str) -> Option<Cause> {
        if self.dir().is_none() {
            let (line, reason) = outside(self.disk, &self.invocation.cwd);
            return Some(Cause::new(self.place(line), format!("The launch does not find it, because {reason}.")));
        }
        if let Some(removed) = self.written_over(path).filter(|written| written.text.is_empty()) {
            return Some(Cause::new(self.place(removed.line), format!("This command takes {} away.", code(path))));
        }
        let (checkout, _) = self.disk.checkout_of(&self.invocation.cwd.text)?;
        (!checkout.has(path))
            .then(|| Cause::new(self.place(checkout.line), format!("The sparse checkout leaves out {}.", code(path))))
    }

    fn path_of(&self, name: &Word) -> Option<String> {
        self.disk.in_repository(&self.absolute(name).text)
    }

    fn file(&self, name: &Word, reads: &mut BTreeSet<String>) -> Result<Option<Located>> {
        let Some(path) = self.path_of(name) else { return Ok(None) };
        let file = Located { found: self.snapshot.resolve(&path)?, path };
        reads.extend([file.path.clone(), file.real_path().to_owned()]);
        Ok(matches!(file.found, Found::File { .. }).then_some(file))
    }

    /// JSON as it is given, or the text of the file that is named.
    pub fn text_of(&self, given: &Word, reads: &mut BTreeSet<String>) -> Result<String> {
        if is_json(given) {
            return Ok(given.text.clone());
        }
        let id = self.file(given, reads)?.and_then(|file| file.id());
        Ok(id.map(|id| self.snapshot.store.text(id)).transpose()?.unwrap_or_default())
    }

    fn settings(&self, given: &Word, reads: &mut BTreeSet<String>) -> Result<Arc<Settings>> {
        if is_json(given) {
            return Ok(self.inline_settings(given));
        }
        if let Some(written) = self.written(given) {
            return Ok(self.inline_settings(&written));
        }
        match self.file(given, reads)? {
            Some(file) => self.configuration.settings_at(&file),
            // A file that the repository lacks is made when the script runs.
            None => Ok(self.inline_settings(&Word::unknown(given.line))),
        }
    }

    fn inline_settings(&self, given: &Word) -> Arc<Settings> {
        let place = self.place(given.line);
        if !given.is_known() && json::parse(&given.text).is_err() {
            return Arc::new(Settings::unseen(&place.path, Unseen::LinkOutside));
        }
        // Its lines are the script's if it is written out there, and else all its command's.
        let is_written_out =
            text::line(&given.text, 2).is_some_and(|second| self.walk.files.holding(given.line).text.contains(second));
        let body = if is_written_out { given.text.clone() } else { given.text.replace('\n', " ") };
        Arc::new(Settings::parse(&place.path, "\n".repeat(place.line as usize - 1) + &body, self.version))
    }
}

/// Flags such as `--settings` take either JSON or a file's name.
fn is_json(given: &Word) -> bool {
    given.text.trim_start().starts_with('{')
}

/// Why a launch's folder is not one of the repository's.
pub(super) fn outside(disk: &Disk, cwd: &Word) -> (u32, String) {
    match (disk.checkout_of(&cwd.text), disk.checkouts.last()) {
        (Some((other, _)), _) => {
            (other.line, "it starts in a checkout of another repository, without this one's `.claude`".to_owned())
        }
        (None, None) => (0, "its job checks nothing out, so the repository's `.claude` is not on disk".to_owned()),
        (None, Some(checkout)) if cwd.line == 0 => (
            checkout.line,
            format!("the repository is checked out into {}, and it starts outside that folder", code(&checkout.folder)),
        ),
        (None, Some(_)) => (cwd.line, "it starts outside the repository, where its settings are not loaded".to_owned()),
    }
}
