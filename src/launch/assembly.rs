//! Makes each invocation a launch, with its session, its needs and its past.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::ci::neighbours::Neighbours;
use super::found::{Launch, Past, Rerun};
use super::history::{self, Way};
use super::invocation::{Invocation, Output, Style};
use super::recogniser::words::plain;
use super::site::Site;
use super::verdict::Verdict;
use super::walk::Walk;
use super::{ci, needs};
use crate::base::cause::Place;
use crate::claude::SETTINGS_PATH;
use crate::claude::configuration::Configuration;
use crate::claude::flags::{Flags, Word};
use crate::source::{Snapshot, path};

const MAX_SOURCE_CHARS: usize = 2000;

/// One for each of the walk's invocations.
pub fn launches(
    walk: &Arc<Walk>,
    hook: Option<&Place>,
    snapshot: &Snapshot,
    configuration: &Configuration,
    neighbours: &OnceCell<Neighbours>,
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
        let site = Site {
            invocation,
            flags: &flags[index],
            disk: &invocation.disk,
            walk,
            snapshot,
            configuration,
            version,
            neighbours,
        };
        let mut launch = site.launch(index, reads)?;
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
    names.filter(|name| matches!(path::extension(name), "md" | "txt")).take(MAX_FILES)
}

impl Site<'_> {
    fn launch(&self, index: usize, reads: &mut BTreeSet<String>) -> Result<Launch> {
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
            walk: self.walk.clone(),
            invocation: index,
        })
    }

    fn rerun(&self, reads: &mut BTreeSet<String>) -> Result<Option<Rerun>> {
        let Self { invocation, flags, .. } = *self;
        let is_as_committed =
            [".claude/agents", ".claude/skills", SETTINGS_PATH].iter().all(|path| self.absence_of(path).is_none())
                && !self
                    .disk
                    .written_files()
                    .any(|(file, _)| file.split('/').any(|part| matches!(part, ".claude" | ".claude.json")));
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
}
