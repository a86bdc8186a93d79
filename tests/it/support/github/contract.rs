//! Checks each request against GitHub's OpenAPI description or GraphQL schema, and gives its published events.

use std::collections::HashMap;
use std::sync::LazyLock;

use apollo_compiler::validation::Valid;
use apollo_compiler::{ExecutableDocument, Schema};
use serde_json::Value;

use crate::support::{items, json_lines, read, text};

struct Operation {
    description: Value,
    route: regex::Regex,
    body: Option<jsonschema::Validator>,
}

static OPERATIONS: LazyLock<Vec<Operation>> = LazyLock::new(|| {
    let operation = |description: Value| {
        // These may hold slashes.
        let path = ["{path}", "{basehead}", "{branch}", "{tree_sha}"]
            .iter()
            .fold(text(&description["path"]).to_owned(), |path, name| path.replace(name, "(.+)"))
            .replace("refs/{ref}", "refs/(.+)");
        let route =
            regex::Regex::new(&format!("^{}$", regex::Regex::new(r"\{\w+\}").unwrap().replace_all(&path, "([^/]+)")))
                .unwrap();
        let body = description["body"].is_object().then(|| jsonschema::draft4::new(&description["body"]).unwrap());
        Operation { description, route, body }
    };
    json_lines("tests/data/github/operations.jsonl").into_iter().map(operation).collect()
});

/// The operation's id and its path's parameters, or what is wrong with the request.
pub fn identify(
    method: &str,
    path: &str,
    query: &HashMap<String, String>,
    body: &Value,
) -> Result<(&'static str, Vec<String>), String> {
    let matching = OPERATIONS
        .iter()
        .filter(|operation| operation.description["method"] == method)
        .find_map(|operation| Some((operation, operation.route.captures(path)?)));
    let (Operation { description, body: schema, .. }, parameters) =
        matching.ok_or_else(|| format!("{method} {path} is not an operation"))?;
    let id = text(&description["id"]);
    if let Some(name) = query.keys().find(|name| !items(&description["query"]).iter().any(|known| known == *name)) {
        return Err(format!("{id} has no parameter {name}"));
    }
    if let Some(schema) = schema.as_ref().filter(|_| !body.is_null()) {
        schema.validate(body).map_err(|error| format!("{id}: {error}"))?;
        // The description allows unknown keys, which GitHub would ignore without a word.
        if let Some(key) =
            body.as_object().unwrap().keys().find(|key| description["body"]["properties"].get(key).is_none())
        {
            return Err(format!("{id} has no field {key}"));
        }
    }
    let decoded =
        |part: regex::Match| percent_encoding::percent_decode_str(part.as_str()).decode_utf8_lossy().into_owned();
    Ok((id, parameters.iter().skip(1).flatten().map(decoded).collect()))
}

pub fn validate_query(query: &str) -> Result<(), String> {
    static SCHEMA: LazyLock<Valid<Schema>> =
        LazyLock::new(|| Schema::parse_and_validate(read("tests/data/github/schema.graphql"), "schema").unwrap());
    ExecutableDocument::parse_and_validate(&SCHEMA, query, "query").map(drop).map_err(|error| error.to_string())
}

pub fn example(event: &str) -> Value {
    static EVENTS: LazyLock<Vec<Value>> = LazyLock::new(|| json_lines("tests/data/github/events.jsonl"));
    EVENTS.iter().find(|example| example["event"] == event).expect(event)["payload"].clone()
}
