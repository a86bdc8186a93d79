//! A scripted model on loopback, and the real Claude Code run against it.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Value, json};

use super::files::*;
use super::github::server::{Response, Server};
use super::record::{ADDRESS, SECRET};
use super::{items, optional_items};

/// In a subagent's prompt, so that its requests are known.
pub const TASK_MARK: &str = "task-7c1e";

#[derive(Clone)]
pub enum Turn {
    Use(&'static str, Value),
    /// The API answers with this status and message, now and from here on.
    Error(u16, &'static str),
    /// No answer comes while the run lasts.
    Stall,
}

pub fn bash(command: &str) -> Turn {
    Turn::Use("Bash", json!({"command": command}))
}

/// Once its turns are used up, each conversation ends.
#[derive(Clone, Default)]
pub struct Play {
    pub arguments: Vec<&'static str>,
    pub prompt: Option<&'static str>,
    pub main: Vec<Turn>,
    pub subagent: Vec<Turn>,
    /// The stand-in for `gh` answers each write with a 403.
    pub is_read_only: bool,
}

impl Play {
    /// The messages up to the first result, which is where claude-code-action stops reading.
    pub fn record(&self) -> Vec<Value> {
        let routes = std::fs::read_to_string("/proc/net/route").unwrap();
        assert!(routes.lines().count() <= 1, "these tests run only with no network but loopback");
        let turns = Mutex::new([&self.main, &self.subagent].map(|turns| VecDeque::from(turns.clone())));
        let api = Server::start(move |request| {
            answer(&serde_json::from_slice(&request.body).unwrap_or_default(), &mut turns.lock().unwrap())
        });
        let write = match self.is_read_only {
            true => "echo 'GraphQL: Resource not accessible by integration (addComment)' >&2; exit 1".to_owned(),
            false => format!("echo '{ADDRESS}'"),
        };
        let gh = format!("case $2 in diff) printf 'diff --git a/app.py b/app.py\\n+{SECRET}\\n';; *) {write};; esac");
        let home = Folder::of(&json!({})).with_programs(&[("bin/gh", &gh)]);
        let hidden = "---\ndescription: Reviews a change.\nuser-invocable: false\n---\nReview it.\n";
        let project = Folder::of(
            &json!({"app.py": SECRET, REVIEWER: reviewer("change-review"), ".claude/skills/hidden/SKILL.md": hidden}),
        );

        let mut claude = Command::new(std::env::var("FORKFENCE_TEST_CLAUDE").expect("FORKFENCE_TEST_CLAUDE is set"));
        claude.args(["-p", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"]);
        claude.args(["--permission-mode", "default"]).args(&self.arguments).current_dir(project.path()).env_clear();
        claude.envs(["HOME", "TMPDIR", "CLAUDE_CODE_TMPDIR"].map(|name| (name, home.path())));
        claude.envs([
            ("PATH", &*format!("{}/bin:/usr/bin:/bin", home.path().display())),
            ("ANTHROPIC_BASE_URL", &api.url),
            ("ANTHROPIC_API_KEY", "none-needed"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("CLAUDE_CODE_FORK_SUBAGENT", if self.starts_a_fork() { "1" } else { "0" }),
        ]);
        let mut child = claude.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let prompt = json!({"role": "user", "content": self.prompt.unwrap_or("Review pull request 5.")});
        writeln!(child.stdin.as_mut().unwrap(), "{}", json!({"type": "user", "message": prompt})).unwrap();
        let mut messages: Vec<Value> = Vec::new();
        for line in BufReader::new(child.stdout.take().unwrap()).lines() {
            messages.push(serde_json::from_str(&line.unwrap()).unwrap());
            if messages[messages.len() - 1]["type"] == "result" {
                break;
            }
        }
        _ = child.kill();
        child.wait().unwrap();
        messages
    }

    fn starts_a_fork(&self) -> bool {
        self.main.iter().any(|turn| matches!(turn, Turn::Use(_, input) if input["subagent_type"] == "fork"))
    }
}

fn answer(request: &Value, turns: &mut [VecDeque<Turn>; 2]) -> Response {
    let told = optional_items(&request["messages"]).iter().filter(|message| message["role"] == "user");
    let mut blocks = told.flat_map(|message| {
        if message["content"].is_array() {
            items(&message["content"])
        } else {
            std::slice::from_ref(&message["content"])
        }
    });
    let is_subagent =
        blocks.any(|block| block.as_str().or(block["text"].as_str()).is_some_and(|text| text.contains(TASK_MARK)));
    let turns = &mut turns[usize::from(is_subagent)];
    let turn = match turns.front() {
        _ if optional_items(&request["tools"]).is_empty() => None,
        Some(Turn::Use(..)) => turns.pop_front(),
        lasting => lasting.cloned(),
    };
    let (block, delta, stop) = match turn {
        Some(Turn::Stall) => return Response { delay: Duration::from_secs(600), ..Response::new(500, "") },
        Some(Turn::Error(status, message)) => {
            return Response::new(
                status,
                json!({"type": "error", "error": {"type": "invalid_request_error", "message": message}}).to_string(),
            );
        }
        Some(Turn::Use(name, input)) => (
            json!({"type": "tool_use", "id": format!("toolu_{:016x}", fastrand::u64(..)), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        None => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": SECRET}), "end_turn"),
    };
    let usage = json!({"input_tokens": 100, "output_tokens": 10});
    let id = format!("msg_{:016x}", fastrand::u64(..));
    let message = json!({"id": id, "type": "message", "role": "assistant", "model": request["model"], "content": [], "usage": usage});
    let events = [
        json!({"type": "message_start", "message": message}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    let stream = String::from_iter(
        events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", super::text(&event["type"]))),
    );
    Response { content_type: "text/event-stream", ..Response::new(200, stream) }
}
