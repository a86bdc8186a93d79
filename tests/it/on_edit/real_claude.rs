//! The real Claude Code makes the edits, and a scripted model shows what it was told.

use std::sync::{Arc, Mutex};

use super::*;
use crate::support::github::RUNTIME;
use crate::support::run;

/// The reply to one request of the Messages API, as a stream.
fn stream(tool: Option<&(&str, Value)>, id: usize) -> String {
    let (block, delta, stop) = match tool {
        Some((name, input)) => (
            json!({"type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        None => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": "Finished."}), "end_turn"),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let events = [
        json!({"type": "message_start", "message": {"id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ];
    events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", text(&event["type"]))).collect()
}

/// The conversation as the model has it after each of `tools`.
fn play(dir: &Path, path: &str, tools: Vec<(&'static str, Value)>) -> Vec<String> {
    let routes = std::fs::read_to_string("/proc/net/route").unwrap();
    assert!(routes.lines().count() <= 1, "these tests run only with no network but loopback");
    let seen = Arc::<Mutex<Vec<String>>>::default();
    let shared = seen.clone();
    let answer = async move |axum::Json(request): axum::Json<Value>| {
        let mut seen = shared.lock().unwrap();
        let is_a_turn = request["tools"].as_array().is_some_and(|tools| !tools.is_empty());
        let reply = stream(tools.get(seen.len()).filter(|_| is_a_turn), seen.len());
        seen.extend(is_a_turn.then(|| request["messages"].to_string()));
        ([("content-type", "text/event-stream")], reply)
    };
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let api = axum::Router::new().route("/v1/messages", axum::routing::post(answer));
    let server = RUNTIME.spawn(async { axum::serve(listener, api).await });

    let home = tempfile::tempdir().unwrap();
    let mut claude = Command::new(std::env::var("FORKFENCE_TEST_CLAUDE").expect("FORKFENCE_TEST_CLAUDE is set"));
    claude
        .args(["-p", "Tidy up.", "--permission-mode=default", "--allowedTools=Read,Edit,Write,Bash"])
        .current_dir(dir);
    claude
        .stdin(std::process::Stdio::null())
        .env_clear()
        .envs(["HOME", "TMPDIR"].map(|name| (name, home.path())))
        .envs([
            ("PATH", path),
            ("ANTHROPIC_BASE_URL", &url),
            ("ANTHROPIC_API_KEY", "none-needed"),
            ("DISABLE_AUTOUPDATER", "1"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ]);
    let ran = run(&mut claude);
    server.abort();
    assert_eq!((ran.code, ran.stdout.trim()), (0, "Finished."), "{ran:?}");
    seen.lock().unwrap().split_off(1)
}

#[test]
#[ignore = "needs Claude Code"]
fn the_model_is_told_once_and_goes_on_without_forkfence() {
    let (sound, escapes) = ("claude -p 'Review the diff for defects'", " --setting-sources user");
    for (path, expected) in [(&*path_to_forkfence(), [0, 0, 0, 1, 1, 2, 3]), ("/usr/bin:/bin", [0; 7])] {
        // A person has already broken `theirs.sh`, and not committed it.
        let committed = json!({"ci.sh": sound, "other.sh": sound, "theirs.sh": sound});
        let session = Session::of(committed, json!({"theirs.sh": format!("{sound}{escapes}")}));
        let file = |path: &str| session.repo.path().join(path);
        let edit = |path: &str, old: &str, new: &str| {
            ("Edit", json!({"file_path": file(path), "old_string": old, "new_string": new}))
        };
        let tools = vec![
            ("Read", json!({"file_path": file("theirs.sh")})),
            edit("theirs.sh", "claude", "set -e\nclaude"),
            ("Read", json!({"file_path": file("ci.sh")})),
            edit("ci.sh", sound, &format!("{sound}{escapes}")),
            edit("ci.sh", "claude", "set -e\nclaude"),
            ("Write", json!({"file_path": file("new.sh"), "content": format!("{sound}{escapes}")})),
            ("Bash", json!({"command": format!("echo '{escapes}' >> other.sh")})),
        ];
        let seen = play(session.repo.path(), path, tools);
        let last = &seen[seen.len() - 1];
        let times_told =
            Vec::from_iter(seen.iter().map(|messages| messages.matches("forkfence checked this edit").count()));
        assert_eq!(times_told, expected, "{last}");
        assert_eq!(last.contains("error at `ci.sh:1` [launch-forkable"), expected[3] == 1, "{last}");
        assert!(
            !last.contains("\"is_error\":true") && !last.contains("hook error") && file("new.sh").exists(),
            "{last}"
        );
    }
}
