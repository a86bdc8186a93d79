//! A justfile's variables and recipes.

use std::collections::HashMap;

use super::{logical_lines, run_recipe};
use crate::claude::flags::{UNKNOWN, Word};
use crate::launch::shell::Environment;
use crate::launch::{Script, change_dir};
use crate::source::path;

const MAX_VALUE_BYTES: usize = 4096;

pub fn read(path: &str, text: &str, script: &mut Script) {
    let lines = logical_lines(text);
    let mut environment = Environment::in_dir(path::parent(path));
    let mut variables = HashMap::from([("justfile_directory()".to_owned(), environment.cwd.clone())]);
    let exports_all = lines.iter().any(|(_, line)| matches!(line.trim_end(), "set export" | "set export := true"));
    for (number, line) in lines.iter().filter(|(_, line)| !line.starts_with([' ', '\t', '#'])) {
        let Some((left, value)) = line.split_once(":=") else { continue };
        let value = value_of(value, *number);
        match left.split_whitespace().collect::<Vec<_>>()[..] {
            ["set", "working-directory"] => environment.cwd = change_dir(&environment.cwd, &value),
            [name] | ["export", name] => {
                if exports_all || left.starts_with("export ") {
                    environment.export(name, value.clone());
                }
                variables.insert(name.to_owned(), value);
            }
            _ => {}
        }
    }
    let is_body = |line: &str| line.starts_with([' ', '\t']) || line.is_empty();
    let mut attribute_dir = None;
    for block in lines.chunk_by(|_, (_, next)| is_body(next)) {
        let (number, header) = &block[0];
        if header.starts_with('[') {
            attribute_dir = header
                .split_once("working-directory")
                .map(|(_, rest)| value_of(rest.trim_matches([':', '(', ')', ']', ' ']), *number))
                .or(attribute_dir);
            continue;
        }
        if block.len() == 1 {
            attribute_dir = None;
            continue;
        }
        let fills: usize = block[1..].iter().map(|(_, code)| code.matches("{{").count()).sum();
        if !script.spend(*number, 2 * variables.len() + fills * MAX_VALUE_BYTES / 8) {
            return;
        }
        let (mut environment, mut variables) = (environment.clone(), variables.clone());
        attribute_dir.take().into_iter().for_each(|dir| environment.cwd = change_dir(&environment.cwd, &dir));
        for parameter in header.split(':').next().unwrap_or_default().split_whitespace().skip(1) {
            let (name, value) = parameter
                .split_once('=')
                .map_or((parameter, Word::unknown(*number)), |(name, default)| (name, value_of(default, *number)));
            name.strip_prefix('$').into_iter().for_each(|name| environment.export(name, value.clone()));
            variables.insert(name.trim_start_matches(['$', '*', '+']).to_owned(), value);
        }
        let fill = |code: &str| {
            let mut pieces = code.split("{{");
            let first = pieces.next().unwrap_or_default().to_owned();
            pieces.fold(first, |filled, piece| match piece.split_once("}}") {
                Some((name, rest)) => {
                    filled
                        + &variables.get(name.trim()).map_or_else(|| UNKNOWN.to_string(), |value| value.text.clone())
                        + rest
                }
                None => filled + "{{" + piece,
            })
        };
        let body: Vec<(u32, String)> = block[1..].iter().map(|(number, code)| (*number, fill(code))).collect();
        let shebang = body.first().map(|(_, first)| first.trim_start()).filter(|first| first.starts_with("#!"));
        if shebang.is_none_or(|shebang| shebang.contains("sh")) {
            run_recipe(&body, shebang.is_some(), &environment, script);
        }
    }
}

/// A string, or the default of `env("NAME", "default")`.
fn value_of(expression: &str, line: u32) -> Word {
    let expression = expression.trim();
    let default = expression
        .strip_prefix("env")
        .and_then(|call| call.strip_suffix(')')?.split_once(','))
        .map_or(expression, |(_, default)| default.trim());
    match shell_words::split(default).as_deref() {
        Ok([only]) if default.starts_with(['"', '\'']) && only.len() < MAX_VALUE_BYTES => Word::new(only, line),
        _ => Word::unknown(line),
    }
}
