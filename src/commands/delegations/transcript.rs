//! One transcript, read a line at a time. The format is not documented, so nothing here insists.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{BufRead, Read};

use serde::{Deserialize, Serialize};

use crate::base::wording::excerpt;
use crate::claude::version::Version;
use crate::commands::running::messages::{Field, Message};

const MAX_LINE_BYTES: u64 = 16 << 20;
const MAX_PATH_BYTES: usize = 8 << 10;
const MAX_UNKNOWN_KINDS: usize = 50;
/// What marks a skill's run stands this early in its message.
const MAX_OPENING_BYTES: usize = 600;
/// Records of the measured version that say nothing of delegation.
const PASSED_OVER: [&str; 24] = [
    "agent-color",
    "agent-name",
    "agent-setting",
    "ai-title",
    "api-request",
    "api-request-blob",
    "api-request-route",
    "api-request-shape",
    "atis-latch",
    "attachment",
    "cost-state",
    "custom-title",
    "file-history-snapshot",
    "last-prompt",
    "mode",
    "permission-mode",
    "pr-link",
    "progress",
    "queue-operation",
    "summary",
    "system",
    "tag",
    "tools-used",
    "worktree-state",
];

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Tokens {
    #[serde(rename(deserialize = "input_tokens"))]
    pub fresh_input: u64,
    #[serde(rename(deserialize = "cache_creation_input_tokens"))]
    pub cache_write: u64,
    #[serde(rename(deserialize = "cache_read_input_tokens"))]
    pub cache_read: u64,
    #[serde(rename(deserialize = "output_tokens"))]
    pub output: u64,
}

impl std::ops::AddAssign for Tokens {
    fn add_assign(&mut self, other: Self) {
        self.fresh_input = self.fresh_input.saturating_add(other.fresh_input);
        self.cache_write = self.cache_write.saturating_add(other.cache_write);
        self.cache_read = self.cache_read.saturating_add(other.cache_read);
        self.output = self.output.saturating_add(other.output);
    }
}

/// What was passed over because it could not be understood.
#[derive(Debug, Default, Serialize)]
pub struct Skipped {
    pub unreadable_lines: u64,
    pub unreadable_files: u64,
    pub unknown_records: BTreeMap<String, u64>,
    /// Transcripts from a Claude Code newer than the one measured.
    pub newer_transcripts: u64,
}

impl Skipped {
    pub fn add(&mut self, other: Self) {
        self.unreadable_lines += other.unreadable_lines;
        self.unreadable_files += other.unreadable_files;
        self.newer_transcripts += other.newer_transcripts;
        for (kind, count) in other.unknown_records {
            self.count_unknown(&kind, count);
        }
    }

    fn count_unknown(&mut self, kind: &str, count: u64) {
        let kind = excerpt(kind, 40);
        let is_listed = self.unknown_records.len() < MAX_UNKNOWN_KINDS || self.unknown_records.contains_key(&kind);
        *self.unknown_records.entry(if is_listed { kind } else { "other".to_owned() }).or_default() += count;
    }
}

/// A use of the Agent tool. Its prompt is judged and not kept.
#[derive(Debug)]
pub struct Delegation {
    pub id: String,
    pub message_id: String,
    pub time: Option<String>,
    pub requested: Option<String>,
    pub description: String,
    pub is_review: bool,
    pub failed: bool,
}

/// A skill or a command that ran inside this conversation.
#[derive(Debug)]
pub struct InlineRun {
    pub name: String,
    pub time: Option<String>,
}

#[derive(Debug, Default)]
pub struct Transcript {
    pub calls: Vec<Delegation>,
    pub inline_runs: Vec<InlineRun>,
    /// The `/name` that the last record had a person type.
    typed: Option<String>,
    pub tokens: Tokens,
    /// What its first request read from the cache. For a fork, that is the inherited conversation.
    pub first_cache_read: Option<u64>,
    pub inherited_messages: Option<u64>,
    pub started: Option<String>,
    pub cwd: Option<String>,
    pub skipped: Skipped,
    /// One message is written as several records, each with its usage so far.
    last_message: Option<(String, Tokens)>,
    repeats_parent: bool,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "'de: 'a"))]
struct Record<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    #[serde(default)]
    message: Field<'a>,
    #[serde(default)]
    timestamp: Field<'a>,
    #[serde(default)]
    version: Field<'a>,
    #[serde(default)]
    cwd: Field<'a>,
    #[serde(rename = "contextLength")]
    context_length: Option<u64>,
    #[serde(rename = "isMeta")]
    is_meta: Option<bool>,
}

impl Transcript {
    pub fn read(mut source: impl BufRead) -> std::io::Result<Self> {
        let mut transcript = Self::default();
        let mut line = Vec::new();
        while source.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
            if line.len() as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n") {
                source.skip_until(b'\n')?;
            }
            if !line.trim_ascii().is_empty() && transcript.take(&line).is_none() {
                transcript.skipped.unreadable_lines += 1;
            }
            line.clear();
        }
        transcript.close_message();
        Ok(transcript)
    }

    fn take(&mut self, line: &[u8]) -> Option<()> {
        let record: Record = serde_json::from_slice(line).ok()?;
        if self.started.is_none() && record.message.is_set() {
            (self.started, self.cwd) = (record.timestamp.scalar(), record.cwd.text(MAX_PATH_BYTES));
        }
        if record.version.name().parse::<Version>().is_ok_and(|version| version > Version::MEASURED) {
            self.skipped.newer_transcripts = 1;
        }
        match &*record.kind {
            "fork-context-ref" => (self.inherited_messages, self.repeats_parent) = (record.context_length, true),
            "assistant" => self.assistant(&record.message.object()?, record.timestamp)?,
            "user" if memchr::memmem::find(line, b"\"is_error\"").is_some() && !self.calls.is_empty() => {
                self.note_inline_run(&record);
                record.message.object::<Message>()?.for_each_result(|result| {
                    let recent = self.calls.iter_mut().rev().take(100);
                    recent.filter(|call| call.id == result.id).for_each(|call| call.failed |= result.is_error);
                });
            }
            "user" => {
                self.repeats_parent = false;
                self.note_inline_run(&record);
            }
            kind if PASSED_OVER.contains(&kind) => {}
            kind => self.skipped.count_unknown(kind, 1),
        }
        Some(())
    }

    /// Claude's call is answered "Launching skill". What a person types is followed by the skill's own text.
    fn note_inline_run(&mut self, record: &Record) {
        let message = record.message.json();
        let opening = &message[..message.floor_char_boundary(MAX_OPENING_BYTES)];
        let between = |start: &str, end: char| Some(excerpt(opening.split_once(start)?.1.split(end).next()?, 256));
        let typed = self.typed.take().filter(|_| record.is_meta == Some(true) && !opening.contains("<local-command"));
        if let Some(name) = between("\"Launching skill: ", '"').or(typed) {
            self.inline_runs.push(InlineRun { name, time: record.timestamp.scalar() });
        } else if !opening.contains("tool_result") {
            self.typed = between("<command-name>/", '<');
        }
    }

    fn assistant(&mut self, message: &Message, timestamp: Field) -> Option<()> {
        // A fork's transcript opens with a copy of the parent's message that started it.
        if self.repeats_parent {
            return Some(());
        }
        let message_id = message.id.name();
        if self.last_message.as_ref().is_some_and(|(id, _)| *id != message_id || id.is_empty()) {
            self.close_message();
        }
        message.for_each_use(|call| {
            self.calls.extend(call.assignment().map(|assignment| Delegation {
                id: call.id,
                message_id: message_id.clone(),
                time: timestamp.scalar(),
                requested: assignment.subagent_type.is_set().then(|| excerpt(&assignment.subagent_type.name(), 256)),
                description: excerpt(&assignment.description.name(), 80),
                is_review: assignment.is_review(),
                failed: false,
            }));
        });
        let usage: serde_json::Map<String, serde_json::Value> = message.usage.object().unwrap_or_default();
        let counts = usage.into_iter().filter(|(_, count)| count.is_u64()).collect();
        self.last_message = Some((message_id, serde_json::from_value(serde_json::Value::Object(counts)).ok()?));
        Some(())
    }

    fn close_message(&mut self) {
        if let Some((_, tokens)) = self.last_message.take() {
            self.first_cache_read.get_or_insert(tokens.cache_read);
            self.tokens += tokens;
        }
    }
}
