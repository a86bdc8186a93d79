//! What Claude Code gives a hook on standard input.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::base::variables::path_variable;

const MAX_BYTES: u64 = 16 << 20;
pub const UNREADABLE: &str = "the call is refused, because the hook's input cannot be read";

#[derive(Deserialize)]
pub struct HookInput {
    #[serde(default)]
    pub hook_event_name: String,
    pub tool_name: Option<String>,
    pub tool_input: Map<String, Value>,
    #[serde(default)]
    pub tool_response: Value,
    pub cwd: Option<PathBuf>,
    #[serde(default)]
    pub session_id: String,
    #[serde(default)]
    pub tool_use_id: String,
}

impl HookInput {
    pub fn read() -> Result<Self> {
        let mut input = Vec::new();
        std::io::stdin().take(MAX_BYTES).read_to_end(&mut input).context(UNREADABLE)?;
        serde_json::from_slice(&input).context(UNREADABLE)
    }

    pub fn input(&self, key: &str) -> &str {
        self.tool_input.get(key).and_then(Value::as_str).unwrap_or_default()
    }

    /// The folder that Claude Code was started in. Its shell may have moved since.
    pub fn project_dir(&self) -> PathBuf {
        path_variable("CLAUDE_PROJECT_DIR").or(self.cwd.clone()).unwrap_or_else(|| ".".into())
    }
}
