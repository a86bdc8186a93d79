//! One transcript, read a line at a time. The format is not documented, so nothing here insists.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{BufRead, Read};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::base::wording::excerpt;
use crate::claude::version::Version;
use crate::language::roles;

const MAX_LINE_BYTES: u64 = 16 << 20;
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
pub struct Call {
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
    pub calls: Vec<Call>,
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
struct Record<'a> {
    #[serde(rename = "type", borrow)]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    timestamp: Option<&'a RawValue>,
    version: Option<&'a RawValue>,
    cwd: Option<&'a RawValue>,
    #[serde(rename = "contextLength")]
    context_length: Option<u64>,
    #[serde(rename = "isMeta")]
    is_meta: Option<bool>,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(default)]
    id: String,
    #[serde(borrow)]
    content: &'a RawValue,
    usage: Option<serde_json::Map<String, serde_json::Value>>,
}

#[derive(Deserialize)]
struct Block<'a> {
    id: Option<String>,
    name: Option<String>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    tool_use_id: Option<String>,
    is_error: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Input {
    subagent_type: Option<String>,
    description: String,
    prompt: String,
}

fn text_of(raw: Option<&RawValue>) -> Option<String> {
    serde_json::from_str(raw?.get()).ok()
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
        if self.started.is_none() && record.message.is_some() {
            (self.started, self.cwd) = (text_of(record.timestamp), text_of(record.cwd));
        }
        if text_of(record.version)
            .and_then(|version| version.parse::<Version>().ok())
            .is_some_and(|version| version > Version::MEASURED)
        {
            self.skipped.newer_transcripts = 1;
        }
        match &*record.kind {
            "fork-context-ref" => (self.inherited_messages, self.repeats_parent) = (record.context_length, true),
            "assistant" => self.assistant(serde_json::from_str(record.message?.get()).ok()?, record.timestamp)?,
            "user" if memchr::memmem::find(line, b"\"is_error\"").is_some() && !self.calls.is_empty() => {
                self.note_inline_run(&record);
                let message: Message = serde_json::from_str(record.message?.get()).ok()?;
                for result in blocks(&message).into_iter().filter(|block| block.is_error == Some(true)) {
                    self.calls
                        .iter_mut()
                        .rev()
                        .take(100)
                        .filter(|call| Some(&call.id) == result.tool_use_id.as_ref())
                        .for_each(|call| call.failed = true);
                }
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
        let message = record.message.map_or("", RawValue::get);
        let opening = &message[..message.floor_char_boundary(MAX_OPENING_BYTES)];
        let between = |start: &str, end: char| Some(excerpt(opening.split_once(start)?.1.split(end).next()?, 256));
        let typed = self.typed.take().filter(|_| record.is_meta == Some(true) && !opening.contains("<local-command"));
        if let Some(name) = between("\"Launching skill: ", '"').or(typed) {
            self.inline_runs.push(InlineRun { name, time: text_of(record.timestamp) });
        } else if !opening.contains("tool_result") {
            self.typed = between("<command-name>/", '<');
        }
    }

    fn assistant(&mut self, message: Message, timestamp: Option<&RawValue>) -> Option<()> {
        // A fork's transcript opens with a copy of the parent's message that started it.
        if self.repeats_parent {
            return Some(());
        }
        if self.last_message.as_ref().is_some_and(|(id, _)| *id != message.id || id.is_empty()) {
            self.close_message();
        }
        for block in
            blocks(&message).into_iter().filter(|block| matches!(block.name.as_deref(), Some("Agent" | "Task")))
        {
            let input: Input = serde_json::from_str(block.input?.get()).ok()?;
            let is_review = roles::is_review_task(&input.description, &input.prompt);
            let requested = input.subagent_type.map(|name| excerpt(&name, 256));
            self.calls.push(Call {
                id: block.id?,
                message_id: message.id.clone(),
                time: text_of(timestamp),
                requested,
                description: excerpt(&input.description, 80),
                is_review,
                failed: false,
            });
        }
        let counts = message.usage.unwrap_or_default().into_iter().filter(|(_, count)| count.is_u64()).collect();
        self.last_message = Some((message.id, serde_json::from_value(serde_json::Value::Object(counts)).ok()?));
        Some(())
    }

    fn close_message(&mut self) {
        if let Some((_, tokens)) = self.last_message.take() {
            self.first_cache_read.get_or_insert(tokens.cache_read);
            self.tokens += tokens;
        }
    }
}

/// Content is a list of blocks, or plain text.
fn blocks<'a>(message: &Message<'a>) -> Vec<Block<'a>> {
    serde_json::from_str(message.content.get()).unwrap_or_default()
}
