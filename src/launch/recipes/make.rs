//! A Makefile's variables and recipes.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::{logical_lines, run_recipe};
use crate::claude::flags::{UNKNOWN, Word};
use crate::launch::shell::Environment;
use crate::launch::{Script, absolute};
use crate::source::path;

/// Bounds variables that refer to each other.
const MAX_EXPANSIONS: usize = 500;

#[derive(Clone, Default)]
struct Variables {
    values: HashMap<String, Word>,
    exported: BTreeSet<String>,
    export_all: bool,
}

impl Variables {
    /// Applies an assignment or an `export`, and says whether the line was one.
    fn assign(&mut self, text: &str, line: u32, script: &mut Script) -> bool {
        if !script.spend(line, text.len() / 8) {
            return true;
        }
        let text = text.split('#').next().unwrap_or_default().replace("\\\n", " ");
        let text = text.trim().trim_start_matches("override ");
        let (exports, text) = text.strip_prefix("export ").map_or((false, text), |rest| (true, rest));
        let Some((left, value)) = text.split_once('=') else {
            self.export_all |= text == "export" || text.starts_with(".EXPORT_ALL_VARIABLES");
            self.exported.extend(text.split_whitespace().filter(|_| exports).map(str::to_owned));
            return exports;
        };
        let name = left.trim_end_matches([':', '?', '+', '!']).trim();
        if name.contains([':', ' ']) {
            return false;
        }
        let old = self.values.get(name);
        let value = match left.chars().last() {
            Some('?') if let Some(old) = old => old.clone(),
            Some('+') => Word::new(format!("{} {}", old.map_or("", |old| &old.text), value.trim()), line),
            Some('!') => Word::unknown(line),
            _ => Word::new(value.trim(), line),
        };
        script.spend(line, value.text.len() / 64);
        self.values.insert(name.to_owned(), value);
        self.exported.extend(exports.then(|| name.to_owned()));
        true
    }

    fn expand(&self, text: &str, line: u32, budget: &mut usize, script: &mut Script) -> String {
        if !script.spend(line, text.len() + 1) {
            return UNKNOWN.into();
        }
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once('$') {
            expanded += before;
            let mut depth = 0;
            let closes = |c: char| {
                depth += i32::from(matches!(c, '(' | '{')) - i32::from(matches!(c, ')' | '}'));
                depth <= 0
            };
            let end = after.find(closes).map_or(after.len(), |at| after.ceil_char_boundary(at + 1));
            *budget = budget.saturating_sub(1);
            match after[..end].trim_start_matches(['(', '{']).trim_end_matches([')', '}']) {
                "$" => expanded.push('$'),
                name if let Some(value) =
                    self.values.get(name).filter(|value| *budget > 0 && value.text.len() < 4096) =>
                {
                    expanded += &self.expand(&value.text, line, budget, script)
                }
                name if *budget > 0 && name.chars().all(|c| c.is_alphanumeric() || c == '_') => {}
                _ => expanded.push(UNKNOWN),
            }
            rest = &after[end..];
        }
        expanded + rest
    }
}

pub fn read(path: &str, text: &str, script: &mut Script) {
    let mut variables = Variables::default();
    variables.values.insert("CURDIR".to_owned(), Word::new(absolute(path::parent(path)), 0));
    let mut per_target: HashMap<String, Vec<(u32, Rc<str>)>> = HashMap::new();
    let mut recipes: Vec<(String, Vec<(u32, String)>)> = Vec::new();
    for (number, line) in logical_lines(text) {
        if let Some((_, recipe)) = recipes.last_mut().filter(|_| line.starts_with('\t')) {
            recipe.push((number, line));
        } else if !variables.assign(&line, number, script)
            && let Some((targets, rest)) = line.split('#').next().and_then(|line| line.split_once(':'))
        {
            match rest.split_once(';') {
                None if rest.contains('=') => {
                    let assignment = (number, Rc::from(rest));
                    for target in targets.split_whitespace() {
                        per_target.entry(target.to_owned()).or_default().push(assignment.clone());
                    }
                }
                inline => recipes.push((
                    targets.to_owned(),
                    inline.map(|(_, code)| (number, code.to_owned())).into_iter().collect(),
                )),
            }
        }
    }
    let one_shell = recipes.iter().any(|(targets, _)| targets.trim() == ".ONESHELL");
    for (targets, lines) in recipes.iter().filter(|(_, lines)| !lines.is_empty()) {
        let first_line = lines[0].0;
        if !script.spend(first_line, variables.values.len()) {
            return;
        }
        let mut variables = std::borrow::Cow::Borrowed(&variables);
        for (number, assignment) in targets.split_whitespace().filter_map(|target| per_target.get(target)).flatten() {
            variables.to_mut().assign(assignment, *number, script);
        }
        let mut expand = |text: &str| variables.expand(text, first_line, &mut { MAX_EXPANSIONS }, script);
        let mut environment = Environment::in_dir(path::parent(path));
        for (name, value) in
            variables.values.iter().filter(|(name, _)| variables.export_all || variables.exported.contains(*name))
        {
            environment.export(name, Word::new(expand(&value.text), value.line));
        }
        let expanded: Vec<_> = lines.iter().map(|(number, code)| (*number, expand(code))).collect();
        run_recipe(&expanded, one_shell, &environment, script);
    }
}
