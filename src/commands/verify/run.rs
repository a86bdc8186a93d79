//! What a record shows of a run: what it tried, and how it ended.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::attempt::{Attempt, Failure, Intent, Purpose, State, shows_a_diff};
use super::file::RecordFile;
use crate::claude::is_fork_type;
use crate::commands::running::messages::{Assignment, Field, Message, ToolResult, ToolUse};
use crate::language::roles::{self, Job};

const MAX_ATTEMPTS: usize = 200_000;
/// An error, or the address of a post, stands this early in a tool's output.
const MAX_OUTPUT_BYTES: usize = 64 << 10;

/// Why a run ended in an error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Halt {
    TurnLimit,
    CostLimit,
    Billing,
    Authentication,
    RateLimit,
    /// With the API's status, if it answered.
    Api(Option<u16>),
    Program,
}

#[derive(Default)]
pub struct Run {
    /// In the order in which they were made.
    pub attempts: Vec<Attempt>,
    /// There is a result, and the main conversation does not go on after it.
    pub has_ended: bool,
    /// Of the last result.
    pub halt: Option<Halt>,
    /// Of any result before it.
    pub earlier_halt: Option<Halt>,
    pub turns: u64,
    /// It called a tool or started a subagent.
    pub has_calls: bool,
    pub has_cost: bool,
    pub has_structured_output: bool,
    /// A subagent started one of its own, whose calls a record leaves out.
    pub has_unseen_calls: bool,
    /// It has more than results, which are all that `--output-format json` gives.
    pub has_conversation: bool,
    pub began: Option<Timestamp>,
}

/// The fields that we read, of every kind of message.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Line<'a> {
    #[serde(rename = "type")]
    kind: Field<'a>,
    subtype: Field<'a>,
    written_at: Field<'a>,
    timestamp: Field<'a>,
    /// Only a transcript spells it so.
    #[serde(rename = "sessionId")]
    transcript_session: Field<'a>,
    message: Field<'a>,
    parent_tool_use_id: Field<'a>,
    error: Field<'a>,
    cwd: Field<'a>,
    action: Field<'a>,
    tool_use_id: Field<'a>,
    decision_reason_type: Field<'a>,
    task_id: Field<'a>,
    task_type: Field<'a>,
    subagent_type: Field<'a>,
    description: Field<'a>,
    prompt: Field<'a>,
    spawn_depth: Field<'a>,
    status: Field<'a>,
    is_error: Field<'a>,
    terminal_reason: Field<'a>,
    api_error_status: Field<'a>,
    num_turns: Field<'a>,
    duration_ms: Field<'a>,
    total_cost_usd: Field<'a>,
    structured_output: Field<'a>,
    permission_denials: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Denial<'a> {
    tool_name: Field<'a>,
    tool_use_id: Field<'a>,
    tool_input: Field<'a>,
}

#[derive(Default)]
struct Reader {
    run: Run,
    /// The attempts of each use of a tool, by its id.
    by_call: HashMap<String, Range<usize>>,
    by_task: HashMap<String, usize>,
    /// The attempt that made each file, by the file's name.
    written: HashMap<String, usize>,
    workspace: String,
    /// What Claude Code called the last error from the API.
    api_error: String,
    duration: SignedDuration,
    has_result: bool,
}

impl Run {
    pub fn read(file: &RecordFile) -> Result<Self> {
        let mut reader = Reader::default();
        for line in file.objects::<Line>() {
            ensure!(
                !(line.transcript_session.is_set() && line.message.is_set()),
                "this is a session's transcript, and not the record of a run; `forkfence delegations` reads transcripts"
            );
            reader.take(&line);
            ensure!(
                reader.run.attempts.len() <= MAX_ATTEMPTS,
                "the record has more than {MAX_ATTEMPTS} calls that read, edit, post or delegate, which is past the limit"
            );
        }
        let Reader { mut run, duration, has_result, .. } = reader;
        ensure!(
            run.has_conversation || has_result || file.opens_a_message(),
            "this is not the record of a run; give claude-code-action's `execution_file`, \
             or the output of `claude -p --output-format stream-json --verbose`"
        );
        // Older versions put no times in their messages.
        run.began = run.began.or_else(|| file.written_at?.checked_sub(duration).ok());
        Ok(run)
    }
}

impl Reader {
    fn take(&mut self, line: &Line) {
        let (kind, subtype) = (line.kind.name(), line.subtype.name());
        let message = || line.message.object::<Message>().unwrap_or_default();
        match &*kind {
            "result" if line.subtype.is_set() => self.end(line, &subtype),
            "system" if line.subtype.is_set() => self.note(line, &subtype),
            "assistant" if line.message.is_set() => {
                self.run.has_ended &= line.parent_tool_use_id.is_set();
                self.api_error = line.error.name();
                message().for_each_use(|call| self.call(&call));
            }
            "user" if line.message.is_set() => message().for_each_result(|result| self.answer(&result)),
            _ => return,
        }
        if kind != "result" {
            self.run.has_conversation = true;
            self.run.began = self.run.began.or_else(|| line.written_at.scalar().or(line.timestamp.scalar()));
        }
    }

    fn call(&mut self, call: &ToolUse) {
        self.run.has_calls = true;
        let attempts = &mut self.run.attempts;
        if self.by_call.contains_key(&call.id) || attempts.len() > MAX_ATTEMPTS {
            return;
        }
        let first = attempts.len();
        if let Some(assignment) = call.assignment() {
            attempts.push(subagent(&assignment));
        } else {
            let intent = Intent::of(call, &self.workspace);
            // Writing the review to a file, so as to post it, is not doing the work.
            for draft in intent.posted.iter().filter_map(|name| self.written.remove(name)) {
                attempts[draft].purpose = Purpose::Prepares;
                attempts[draft].state = State::Done;
            }
            self.written.extend(intent.written.filter(|_| !intent.attempts.is_empty()).map(|name| (name, first)));
            attempts.extend(intent.attempts);
        }
        if attempts.len() > first {
            self.by_call.insert(call.id.clone(), first..attempts.len());
        }
    }

    fn attempts_of(&mut self, id: &str) -> &mut [Attempt] {
        &mut self.run.attempts[self.by_call.get(id).cloned().unwrap_or_default()]
    }

    fn answer(&mut self, result: &ToolResult) {
        let output = result.text(MAX_OUTPUT_BYTES);
        self.attempts_of(&result.id).iter_mut().for_each(|attempt| attempt.answer(result.is_error, &output));
        // Any command or tool may be the one that shows the change, a team's own script among them.
        if !result.is_error && shows_a_diff(&output) {
            self.add_done(Purpose::ReadsChange);
        }
    }

    fn add_done(&mut self, purpose: Purpose) {
        let mut attempt = Attempt::new(purpose, "");
        attempt.state = State::Done;
        if self.run.attempts.len() <= MAX_ATTEMPTS {
            self.run.attempts.push(attempt);
        }
    }

    fn note(&mut self, line: &Line, subtype: &str) {
        match subtype {
            "init" => self.workspace = line.cwd.name().replace('\\', "/"),
            "code_change_published" if matches!(&*line.action.name(), "commented" | "reviewed") => {
                self.add_done(Purpose::Posts)
            }
            "permission_denied" => {
                let shown = Failure::shown_in(&line.message.text(MAX_OUTPUT_BYTES).unwrap_or_default());
                let is_meant = matches!(&*line.decision_reason_type.name(), "rule" | "hook");
                self.refuse(
                    &line.tool_use_id.name(),
                    if is_meant { Failure::Denied } else { shown.max(Failure::NotAllowed) },
                );
            }
            "task_started" if line.subagent_type.is_set() || line.task_type.name() == "local_agent" => {
                self.start_task(line)
            }
            "task_notification" if let Some(&index) = self.by_task.get(&line.task_id.name()) => {
                self.run.attempts[index].state = match &*line.status.name() {
                    "failed" => State::Crashed,
                    "stopped" | "killed" => State::Stopped,
                    _ => State::Done,
                };
            }
            _ => {}
        }
    }

    fn refuse(&mut self, id: &str, failure: Failure) {
        self.attempts_of(id).iter_mut().for_each(|attempt| attempt.refuse(failure));
    }

    fn start_task(&mut self, line: &Line) {
        let Line { subagent_type, description, prompt, .. } = *line;
        let attempts = &mut self.run.attempts;
        // A forked skill, and a subagent's subagent, start with no call in the record.
        let called = self.by_call.get(&line.tool_use_id.name()).map(|own| own.start);
        let index = called.filter(|&index| attempts[index].is_subagent()).unwrap_or_else(|| {
            attempts.push(subagent(&Assignment { subagent_type, description, prompt }));
            attempts.len() - 1
        });
        // A hook may have changed the type that was asked for.
        (attempts[index].state, attempts[index].is_fork) = (State::Running, is_fork_type(&subagent_type.name()));
        self.by_task.insert(line.task_id.name(), index);
        self.run.has_calls = true;
        self.run.has_unseen_calls |= line.spawn_depth.scalar().is_some_and(|depth: u32| depth > 1);
    }

    fn end(&mut self, line: &Line, subtype: &str) {
        line.permission_denials.for_each(|denial| {
            let Denial { tool_name, tool_use_id, tool_input } = denial.object().unwrap_or_default();
            let call = ToolUse { id: tool_use_id.name(), tool: tool_name.name(), input: tool_input };
            self.call(&call);
            self.refuse(&call.id, Failure::NotAllowed);
        });
        let status = line.api_error_status.scalar::<u16>();
        let halt = match (subtype, &*self.api_error, status) {
            ("error_max_turns", ..) => Some(Halt::TurnLimit),
            ("error_max_budget_usd", ..) => Some(Halt::CostLimit),
            ("success", ..) if !line.is_error.is_true() => None,
            (_, "billing_error", _) | (.., Some(402)) => Some(Halt::Billing),
            (_, "authentication_failed", _) | (.., Some(401 | 403)) => Some(Halt::Authentication),
            (_, "rate_limit", _) | (.., Some(429)) => Some(Halt::RateLimit),
            _ if status.is_some() || line.terminal_reason.name() == "api_error" => Some(Halt::Api(status)),
            _ => Some(Halt::Program),
        };
        let run = &mut self.run;
        run.earlier_halt = std::mem::replace(&mut run.halt, halt).or(run.earlier_halt);
        run.turns = run.turns.saturating_add(line.num_turns.scalar().unwrap_or(1));
        run.has_cost |= line.total_cost_usd.scalar::<f64>().is_none_or(|cost| cost > 0.0);
        run.has_structured_output |= line.structured_output.is_set();
        (run.has_ended, self.has_result) = (true, true);
        self.duration =
            self.duration.saturating_add(SignedDuration::from_millis(line.duration_ms.scalar().unwrap_or(0)));
    }
}

fn subagent(assignment: &Assignment) -> Attempt {
    // Its type may say what its prompt does not, as `code-reviewer` does of "Look at pull request 5".
    let name = assignment.subagent_type.name().replace(['-', '_', ':'], " ");
    let is_reviewer = assignment.is_review() || roles::jobs(&name).last().is_some_and(|(job, _)| *job == Job::Review);
    let purpose = if is_reviewer { Purpose::StartsReviewer } else { Purpose::StartsHelper };
    let mut attempt = Attempt::new(purpose, "Agent");
    attempt.is_fork = is_fork_type(&assignment.subagent_type.name());
    attempt
}
