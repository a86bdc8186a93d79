//! Agents of about 5 KB in nine languages, put together from the text in `training/`, and real ones.

use std::collections::HashSet;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::files::{CLOSED, SETTINGS, with};
use crate::support::{json_lines, text};

const SIZE: usize = 4800;

/// As in public repositories, about a quarter are not in English.
static ROWS: LazyLock<Vec<Value>> = LazyLock::new(|| {
    let files =
        ["software", "other-fields", "software", "other-fields", "software", "other-fields", "east-asian", "european"];
    files
        .iter()
        .flat_map(|name| json_lines(&format!("training/definitions/{name}.jsonl")))
        .filter(|row| row["description"] != "")
        .collect()
});

pub fn agent(index: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(index as u64);
    let row = &ROWS[rng.usize(..ROWS.len())];
    let (name, tools) = (text(&row["name"]), text(&row["tools"]));
    let tools = if tools.is_empty() { String::new() } else { format!("tools: {tools}\n") };
    let mut agent = format!(
        "---\nname: {name}-{index}\ndescription: {}\n{tools}model: inherit\n---\n# {name}\n\n{}\n",
        row["description"],
        text(&row["body"])
    );
    let alike: Vec<&Value> =
        ROWS.iter().filter(|other| other["lang"] == row["lang"] && other["role"] == row["role"]).collect();
    while agent.len() < SIZE {
        let other = alike[rng.usize(..alike.len())];
        agent += &format!("\n## {}\n\n- {}\n", text(&other["name"]), text(&other["body"]).replace(". ", ".\n- "));
    }
    agent
}

pub fn path(index: usize) -> String {
    format!(".claude/agents/a{index}.md")
}

/// A project with forks closed.
pub fn agents(count: usize) -> Value {
    with(json!({SETTINGS: CLOSED}), Value::Object((0..count).map(|index| (path(index), json!(agent(index)))).collect()))
}

/// As `agents`, from the JSON lines that `FORKFENCE_BENCH_AGENTS` names, each with a file's `text`.
pub fn real_agents(count: usize) -> Option<Value> {
    let rows = json_lines(&std::env::var("FORKFENCE_BENCH_AGENTS").ok()?);
    // Of several agents with one name only one would load, so each repeat gets a number.
    let mut names = HashSet::new();
    let file = |(index, row): (usize, &Value)| {
        let agent = text(&row["text"]);
        let repeated =
            agent.lines().find(|line| line.starts_with("name:")).filter(|line| !names.insert(line.to_string()));
        let renamed = repeated.map(|line| {
            agent.replacen(line, &format!("name: {}-{index}", line["name:".len()..].trim_matches([' ', '"', '\''])), 1)
        });
        (path(index), json!(renamed.as_deref().unwrap_or(agent)))
    };
    let files = rows.iter().cycle().step_by((rows.len() / count).max(1)).take(count).enumerate().map(file);
    Some(with(json!({SETTINGS: CLOSED}), Value::Object(files.collect())))
}
