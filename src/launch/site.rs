//! Makes each invocation a session, and works out what can be known of it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;

use super::found::{Launch, Past, Rerun};
use super::history::{self, Way};
use super::invocation::{Invocation, Output, Style};
use super::recogniser::words::{plain, word};
use super::verdict::{self, Verdict};
use super::walk::Walk;
use super::{ci, needs};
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

const MAX_SOURCE_CHARS: usize = 2000;

/// One for each of the walk's invocations.
pub fn launches(
    walk: &Walk,
    hook: Option<&Place>,
    snapshot: &Snapshot,
    configuration: &Configuration,
    reads: &mut BTreeSet<String>,
) -> Result<Vec<Launch>> {
    let flags_of = |invocation: &Invocation| {
        let mut flags = Flags::parse(&invocation.args);
        flags.add_switches(&invocation.env);
        flags
    };
    let flags: Vec<Flags> = walk.invocations.iter().map(flags_of).collect();
    let mut launches: Vec<Launch> = Vec::new();
    for (index, invocation) in walk.invocations.iter().enumerate() {
        let version = invocation.version.unwrap_or(configuration.version);
        let site =
            Site { invocation, flags: &flags[index], disk: &invocation.disk, walk, snapshot, configuration, version };
        let mut launch = site.launch(reads)?;
        launch.hook = hook.cloned();
        let keeps_sessions = |launch: &Launch| !launch.session.is_switched_on("CLAUDE_CODE_SKIP_PROMPT_HISTORY");
        for link in history::links(index, &walk.invocations, &flags, hook.is_some()) {
            let earlier = link.earlier.and_then(|earlier| launches.get(earlier));
            if matches!(link.way, Way::Continues | Way::Resumes) && !keeps_sessions(earlier.unwrap_or(&launch)) {
                continue;
            }
            let turns = earlier.map(Launch::turns).unwrap_or_default();
            launch.past.push(Past { way: link.way, place: site.place(link.line), is_guess: link.is_guess, turns });
        }
        launches.push(launch);
    }
    Ok(launches)
}

/// Claude Code reads into a prompt each file that it names after an `@`.
fn attached_prose(prompt: &str) -> impl Iterator<Item = &str> {
    const MAX_FILES: usize = 4;
    let names = prompt.split_whitespace().filter_map(|word| word.strip_prefix('@'));
    let names = names.map(|name| name.trim_end_matches(['.', ',', ';', ':', ')']));
    names.filter(|name| name.ends_with(".md") || name.ends_with(".txt")).take(MAX_FILES)
}

/// An invocation, with all that surrounds it.
pub(super) struct Site<'a> {
    pub invocation: &'a Invocation,
    pub flags: &'a Flags,
    pub disk: &'a Disk,
    pub configuration: &'a Configuration,
    walk: &'a Walk,
    snapshot: &'a Snapshot,
    pub version: Version,
}

impl Site<'_> {
    /// Zero is the launch's own line.
    pub fn place(&self, line: u32) -> Place {
        self.walk.files.place(if line == 0 { self.invocation.line } else { line })
    }

    pub fn dir(&self) -> Option<String> {
        let cwd = &self.invocation.cwd;
        if cwd.is_known() { self.disk.in_repository(&cwd.text) } else { None }
    }

    pub fn is_in_another_repository(&self) -> bool {
        self.disk.checkout_of(&self.invocation.cwd.text).is_some_and(|(checkout, _)| checkout.is_another_repository)
    }

    fn launch(&self, reads: &mut BTreeSet<String>) -> Result<Launch> {
        let Self { invocation, flags, .. } = *self;
        let (dir, session) = (self.dir(), self.session(reads)?);
        let mut instructions: Vec<String> = flags.instructions.iter().map(|word| word.text.clone()).collect();
        for file in &flags.instruction_files {
            instructions.push(self.text_of(file, reads)?);
        }
        for file in attached_prose(&flags.prompt) {
            instructions.push(self.text_of(&Word::new(file, 0), reads)?);
        }
        let reads_output_early = match flags.output_format.as_ref().map_or("text", |format| &format.text) {
            _ if invocation.style == Style::Action => true,
            "text" => invocation.output != Output::Shown,
            format => format == "stream-json" && invocation.output == Output::FirstResultTaken,
        };
        let input = invocation.stdin.as_ref().map_or("", |input| &input.text);
        let (instructions, job) = (plain(&instructions.join("\n\n")), ci::summary::of(self));
        Ok(Launch {
            id: 0,
            is_declared_a_review: None,
            needs: needs::of(self, &session, &instructions, reads)?,
            place: self.place(0),
            offset: invocation.offset,
            started_at: invocation.trail.iter().find(|line| **line > 0).map(|line| self.place(*line)),
            hook: None,
            style: invocation.style,
            is_turn: invocation.turn_after.is_some(),
            source: self.walk.files.line(invocation.line).trim().chars().take(MAX_SOURCE_CHARS).collect(),
            args: invocation.args.clone(),
            prompt: plain(&flags.prompt),
            has_prompt: !flags.prompt.trim().is_empty() || invocation.stdin.is_some(),
            task: plain(&format!("{}\n\n{input}", flags.prompt)),
            instructions,
            is_in_another_repository: self.is_in_another_repository(),
            is_in_ci: invocation.first_of_job.is_some()
                && !invocation.is_on_demand
                && job.as_ref().is_none_or(|job| job.only_on_demand.is_none()),
            job,
            verdict: Verdict::of(self, &session),
            session: Arc::new(session),
            version: self.version,
            may_load_more: self.may_load_more(),
            dir,
            reads_output_early,
            time_limit: invocation.plumbing.time_limit,
            past: Vec::new(),
            rerun: self.rerun(reads)?,
        })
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

    fn rerun(&self, reads: &mut BTreeSet<String>) -> Result<Option<Rerun>> {
        let Self { invocation, flags, .. } = *self;
        let is_as_committed =
            [".claude/agents", ".claude/skills", SETTINGS_PATH].iter().all(|path| self.absence_of(path).is_none())
                && !self.disk.written_files().any(|(file, _)| file.contains(".claude"));
        if !is_as_committed
            || !invocation.user_settings.is_empty()
            || flags.agents.is_some()
            || flags.managed_settings.is_some()
            || !flags.added_dirs.is_empty()
        {
            return Ok(None);
        }
        let settings = self.given_settings(reads)?;
        Ok(Some(Rerun { flags: flags.clone(), env: invocation.env.clone(), settings }))
    }

    fn session(&self, reads: &mut BTreeSet<String>) -> Result<Session> {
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
            None if name.text.starts_with('/') || !name.is_known() => name.clone(),
            None => Word::new(format!("{}/{}", self.invocation.cwd.text, name.text), name.line),
        }
    }

    pub fn absence_of(&self, path: &str) -> Option<Cause> {
        if self.dir().is_none() {
            let (line, reason) = verdict::outside(self.disk, &self.invocation.cwd);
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
    fn text_of(&self, given: &Word, reads: &mut BTreeSet<String>) -> Result<String> {
        if given.text.trim_start().starts_with('{') {
            return Ok(given.text.clone());
        }
        let id = self.file(given, reads)?.and_then(|file| file.id());
        Ok(id.map(|id| self.snapshot.store.text(id)).transpose()?.unwrap_or_default())
    }

    fn settings(&self, given: &Word, reads: &mut BTreeSet<String>) -> Result<Arc<Settings>> {
        if given.text.trim_start().starts_with('{') {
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
