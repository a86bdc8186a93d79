//! A scripted Messages API on loopback. It plays the model: it makes one call, then looks for the
//! parent's canary in what the child sends.

use std::sync::Arc;

use anyhow::Result;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::Uri;
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

/// Said only to the parent.
pub const CANARY: &str = "forkfence-canary-4c1d";
/// Said only to the child.
pub const TASK_MARK: &str = "forkfence-task-9b7e";

/// Ends each agent's own prompt, followed by its file's path and a line end.
pub const AGENT_MARK: &str = "forkfence-agent-6a2f:";

/// A tool, and its input.
pub type ToolUse = (&'static str, Value);

#[derive(Default)]
pub struct Play {
    /// What the parent is still to do.
    call: Option<ToolUse>,
    pub was_reached: bool,
    /// The file of the agent whose prompt the child was given.
    pub child_agent: Option<String>,
    /// Whether the child saw the canary, once there is a child.
    pub child_saw_parent: Option<bool>,
    pub refusal: Option<String>,
}

#[derive(Clone)]
pub struct Api {
    pub url: String,
    play: Arc<Mutex<Play>>,
}

impl Api {
    pub async fn start() -> Result<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let api = Self { url: format!("http://{}", listener.local_addr()?), play: Arc::default() };
        let routes = Router::new()
            .fallback(axum::routing::post(answer))
            .layer(DefaultBodyLimit::max(64 << 20))
            .with_state(api.clone());
        tokio::spawn(async { axum::serve(listener, routes).await });
        Ok(api)
    }

    pub fn play(&self) -> MutexGuard<'_, Play> {
        self.play.lock()
    }
}

impl Play {
    pub fn new(call: Option<ToolUse>) -> Self {
        Self { call, ..Self::default() }
    }

    fn next_block(&mut self, request: &Value) -> Value {
        self.was_reached = true;
        let messages = request["messages"].as_array().map_or(&[][..], Vec::as_slice);
        let told = messages.iter().filter(|message| message["role"] != "assistant").map(|message| &message["content"]);
        let blocks: Vec<&Value> =
            told.flat_map(|content| content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice)).collect();
        let has_canary = request["messages"].to_string().contains(CANARY);
        let is_child = blocks
            .iter()
            .any(|block| block.as_str().or(block["text"].as_str()).is_some_and(|text| text.contains(TASK_MARK)));
        let tools = request["tools"].as_array().map_or(&[][..], Vec::as_slice);
        if self.call.is_none() && is_child && self.child_saw_parent.is_none() {
            self.child_saw_parent = Some(has_canary);
            let system = request["system"].as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
            self.child_agent =
                system.filter_map(|text| text.split_once(AGENT_MARK)?.1.lines().next()).next().map(str::to_owned);
        } else if let Some((tool, input)) = self.call.take_if(|_| has_canary && !tools.is_empty()) {
            let name = if tool == "Agent" && tools.iter().any(|tool| tool["name"] == "Task") { "Task" } else { tool };
            return json!({"type": "tool_use", "id": format!("toolu_{:016x}", fastrand::u64(..)), "name": name, "input": input});
        } else if let Some(result) = blocks.iter().find(|block| block["is_error"] == true) {
            self.refusal = result["content"].as_str().or(result["content"][0]["text"].as_str()).map(str::to_owned);
        }
        // An `agent` hook is shown only the last message.
        json!({"type": "text", "text": if has_canary { CANARY } else { "Done." }})
    }
}

async fn answer(State(api): State<Api>, uri: Uri, Json(request): Json<Value>) -> Response {
    if uri.path().ends_with("count_tokens") {
        return Json(json!({"input_tokens": 1})).into_response();
    }
    let block = api.play().next_block(&request);
    let is_call = block["type"] == "tool_use";
    let stop = if is_call { "tool_use" } else { "end_turn" };
    // Fixed and distinct, so that a transcript shows which count went where.
    let usage = json!({"input_tokens": 3, "cache_creation_input_tokens": 20, "cache_read_input_tokens": 100, "output_tokens": 1});
    let message = |content: Value, stop: Value| json!({"id": format!("msg_{:016x}", fastrand::u64(..)), "type": "message", "role": "assistant", "model": request["model"], "content": content, "stop_reason": stop, "usage": usage});
    if request["stream"] != true {
        return Json(message(json!([block]), json!(stop))).into_response();
    }
    let mut opening = block.clone();
    let delta = if is_call {
        json!({"type": "input_json_delta", "partial_json": std::mem::replace(&mut opening["input"], json!({})).to_string()})
    } else {
        json!({"type": "text_delta", "text": std::mem::replace(&mut opening["text"], json!(""))})
    };
    let events = [
        json!({"type": "message_start", "message": message(json!([]), Value::Null)}),
        json!({"type": "content_block_start", "index": 0, "content_block": opening}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    let stream: String = events
        .iter()
        .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default()))
        .collect();
    ([("content-type", "text/event-stream")], stream).into_response()
}
