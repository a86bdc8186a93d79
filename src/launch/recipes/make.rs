//! A Makefile's variables and recipes.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::{logical_lines, order, run_recipe};
use crate::claude::flags::{UNKNOWN, Word};
use crate::launch::environment::Environment;
use crate::launch::gate::Status;
use crate::launch::script::{Script, Source};

/// Bounds variables that refer to each other.
const MAX_EXPANSIONS: usize = 500;

#[derive(Clone, Default)]
struct Variables {
    values: HashMap<String, Word>,
    exported: BTreeSet<String>,
    export_all: bool,
    /// Set on the command line, which beats the file.
    fixed: BTreeSet<String>,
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
            if exports {
                self.exported.extend(text.split_whitespace().map(str::to_owned));
            }
            return exports;
        };
        let name = left.trim_end_matches([':', '?', '+', '!']).trim();
        if name.contains([':', ' ']) {
            return false;
        }
        if self.fixed.contains(name) {
            return true;
        }
        let old = self.values.get(name);
        let value = match left.chars().last() {
            Some('?') if let Some(old) = old => old.clone(),
            Some('+') => Word::new(format!("{} {}", old.map_or("", |old| &old.text), value.trim()), line),
            Some('!') => Word::unknown(line),
            // `:=` expands at once, so the name in its own value is the old value.
            Some(':') if let Some((before, after)) = value.split_once(&format!("$({name})")) => {
                Word::new([before, old.map_or("", |old| &old.text), after].concat().trim(), line)
            }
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
                name if let Some(command) = name.strip_prefix("shell ")
                    && command.starts_with("cat ") =>
                {
                    expanded += &format!("$({})", self.expand(command, line, budget, script))
                }
                name if name.starts_with("shell ") && name.contains("claude") && !name.contains(" -p") => {
                    expanded += "claude"
                }
                name if *budget > 0 && name.chars().all(|c| c.is_alphanumeric() || c == '_') => {}
                _ => expanded.push(UNKNOWN),
            }
            rest = &after[end..];
        }
        expanded + rest
    }
}

struct Recipe {
    targets: String,
    needs: String,
    lines: Vec<(u32, String)>,
    /// The `include` lines that lead to it.
    included_by: Vec<u32>,
}

struct Makefile {
    variables: Variables,
    per_target: HashMap<String, Vec<(u32, Rc<str>)>>,
    recipes: Vec<Recipe>,
    cwd: Word,
    /// How long the walk's trail was at the first file.
    trail_before: usize,
}

impl Makefile {
    fn read(&mut self, text: &str, first_line: u32, script: &mut Script) {
        for (number, line) in logical_lines(text, first_line) {
            let included = ["include ", "-include ", "sinclude "].iter().find_map(|word| line.strip_prefix(word));
            if line.starts_with('\t')
                && let Some(recipe) = self.recipes.last_mut()
            {
                recipe.lines.push((number, line));
            } else if let Some(names) = included {
                self.include(names, number, script);
            } else if !self.variables.assign(&line, number, script)
                && let Some((targets, rest)) = line.split('#').next().and_then(|line| line.split_once(':'))
            {
                self.rule(targets, rest, number, script);
            }
        }
    }

    fn include(&mut self, names: &str, line: u32, script: &mut Script) {
        for name in self.variables.expand(names, line, &mut { MAX_EXPANSIONS }, script).split_whitespace() {
            for file in script.open_matching(&self.cwd, &Word::new(name, line)) {
                script.call_into(&file, line, |script| self.read(&file.text, file.first_line, script));
            }
        }
    }

    fn rule(&mut self, targets: &str, rest: &str, line: u32, script: &Script) {
        let (needs, inline) = rest.split_once(';').map_or((rest, None), |(needs, code)| (needs, Some(code)));
        if inline.is_none() && rest.contains('=') {
            let assignment = (line, Rc::from(rest));
            for target in targets.split_whitespace() {
                self.per_target.entry(target.to_owned()).or_default().push(assignment.clone());
            }
            return;
        }
        self.recipes.push(Recipe {
            targets: targets.to_owned(),
            needs: needs.to_owned(),
            lines: inline.map(|code| (line, code.to_owned())).into_iter().collect(),
            included_by: script.trail[self.trail_before..].to_vec(),
        });
    }

    fn run(
        &self,
        recipe: &Recipe,
        source: Source,
        outer: &Environment,
        one_shell: bool,
        script: &mut Script,
    ) -> Status {
        let Some(&(first_line, _)) = recipe.lines.first() else { return Status::default() };
        if !script.spend(first_line, self.variables.values.len()) {
            return Status::default();
        }
        let mut variables = std::borrow::Cow::Borrowed(&self.variables);
        for (number, assignment) in
            recipe.targets.split_whitespace().filter_map(|target| self.per_target.get(target)).flatten()
        {
            variables.to_mut().assign(assignment, *number, script);
        }
        let mut expand = |text: &str| variables.expand(text, first_line, &mut { MAX_EXPANSIONS }, script);
        let mut environment = outer.clone();
        for (name, value) in
            variables.values.iter().filter(|(name, _)| variables.export_all || variables.exported.contains(*name))
        {
            environment.export(name, Word::new(expand(&value.text), value.line));
        }
        let expanded: Vec<_> = recipe.lines.iter().map(|(number, code)| (*number, expand(code))).collect();
        script.trail.extend(&recipe.included_by);
        let status = run_recipe(source, &expanded, one_shell, &environment, script);
        script.trail.truncate(self.trail_before);
        status
    }
}

pub fn run(source: Source, environment: &mut Environment, script: &mut Script) -> Status {
    let mut variables = Variables::default();
    let given = environment.parameters.iter().flatten().filter_map(|word| {
        let (name, value) = word.text.split_once('=')?;
        Some((name.to_owned(), Word::new(value, word.line)))
    });
    let given: Vec<(String, Word)> = given.collect();
    variables.fixed.extend(given.iter().map(|(name, _)| name.clone()));
    variables.values.extend(environment.exported().map(|(name, value)| (name.clone(), value.clone())).chain(given));
    variables.exported.extend(variables.values.keys().cloned());
    variables
        .values
        .extend([("CURDIR".to_owned(), environment.cwd.clone()), ("MAKE".to_owned(), Word::new("make", 0))]);
    let (cwd, trail_before) = (environment.cwd.clone(), script.trail.len());
    let mut makefile = Makefile { variables, per_target: HashMap::new(), recipes: Vec::new(), cwd, trail_before };
    makefile.read(source.text, source.first_line, script);

    let one_shell = makefile.recipes.iter().any(|recipe| recipe.targets.trim() == ".ONESHELL");
    let names = |recipe| {
        let Recipe { targets, needs, .. }: &Recipe = recipe;
        (targets.split_whitespace().collect(), needs.split_whitespace().collect())
    };
    let wanted = environment
        .parameters
        .as_ref()
        .map(|words| words.iter().map(|word| &*word.text).filter(|word| !word.contains('=')).collect());
    let mut status = Status::default();
    for index in order(&makefile.recipes.iter().map(names).collect::<Vec<_>>(), wanted, source.first_line, script) {
        status.add(makefile.run(&makefile.recipes[index], source, environment, one_shell, script));
    }
    status
}
