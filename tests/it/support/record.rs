//! Records of runs, put together message by message.

use serde_json::{Value, json};

/// Stands for source code or a key. Nothing that forkfence prints may hold it.
pub const SECRET: &str = "hunter2";
pub const DIFF: &str = "diff --git a/app.py b/app.py\n@@ -1 +1 @@\n+KEY = 'hunter2'\n+fatal: HTTP 403";
pub const POST: &str = "gh pr comment 5 --body 'Line 1 holds hunter2'";
pub const ADDRESS: &str = "https://github.com/acme/app/pull/5#issuecomment-901";
/// Later than anything that the fake GitHub does by itself.
pub const BEGAN: &str = "2026-12-01T12:00:00.600Z";

#[derive(Clone)]
pub struct Record(pub Vec<Value>);

impl Record {
    pub fn new() -> Self {
        Self(vec![json!({"type": "system", "subtype": "init", "cwd": "/repo", "written_at": BEGAN})])
    }

    /// With the change read.
    pub fn having_read() -> Self {
        Self::new().ran("gh pr diff 5", DIFF)
    }

    pub fn with(mut self, message: Value) -> Self {
        self.0.push(message);
        self
    }

    fn next_id(&self) -> String {
        format!("toolu_{}", self.0.len())
    }

    fn exchange(self, tool: &str, input: Value, between: Vec<Value>, output: &str, is_error: bool) -> Self {
        let id = self.next_id();
        let asked = json!({"type": "tool_use", "id": id, "name": tool, "input": input});
        let answered = json!({"type": "tool_result", "tool_use_id": id, "is_error": is_error, "content": output});
        let record = self.with(json!({"type": "assistant", "message": {"content": [asked]}}));
        between.into_iter().fold(record, Self::with).with(json!({"type": "user", "message": {"content": [answered]}}))
    }

    pub fn used(self, tool: &str, input: Value, output: &str) -> Self {
        self.exchange(tool, input, Vec::new(), output, false)
    }

    pub fn misused(self, tool: &str, input: Value, output: &str) -> Self {
        self.exchange(tool, input, Vec::new(), output, true)
    }

    pub fn ran(self, command: &str, output: &str) -> Self {
        self.used("Bash", json!({"command": command}), output)
    }

    pub fn failed(self, command: &str, output: &str) -> Self {
        self.misused("Bash", json!({"command": command}), &format!("Exit code 1\n{output}"))
    }

    pub fn was_refused(self, command: &str) -> Self {
        let denial = json!({"type": "system", "subtype": "permission_denied", "tool_use_id": self.next_id(), "message": command});
        self.exchange("Bash", json!({"command": command}), vec![denial], command, true)
    }

    pub fn posted(self) -> Self {
        self.ran(POST, ADDRESS)
    }

    /// A subagent that ends with `status`, or never.
    pub fn delegated(self, kind: &str, prompt: &str, status: Option<&str>) -> Self {
        let (id, input) = (self.next_id(), json!({"subagent_type": kind, "description": prompt, "prompt": prompt}));
        let started = json!({"type": "system", "subtype": "task_started", "task_id": id, "tool_use_id": id, "subagent_type": kind});
        let ended = status
            .map(|status| json!({"type": "system", "subtype": "task_notification", "task_id": id, "status": status}));
        self.exchange("Agent", input, [started].into_iter().chain(ended).collect(), SECRET, status == Some("failed"))
    }

    pub fn ended(self) -> Self {
        self.with(json!({"type": "result", "subtype": "success", "is_error": false, "num_turns": 3, "result": SECRET}))
    }

    /// As claude-code-action writes it.
    pub fn as_list(&self) -> String {
        serde_json::to_string_pretty(&self.0).unwrap()
    }

    pub fn as_lines(&self) -> String {
        self.0.iter().map(|message| format!("{message}\n")).collect()
    }
}
