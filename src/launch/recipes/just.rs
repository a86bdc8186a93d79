//! A justfile's variables and recipes.

use std::collections::HashMap;

use super::{logical_lines, order, run_recipe};
use crate::claude::flags::{UNKNOWN, Word};
use crate::launch::disk::change_dir;
use crate::launch::environment::Environment;
use crate::launch::gate::Status;
use crate::launch::script::{Script, Source};
use crate::source::path;

const MAX_VALUE_BYTES: usize = 4096;

struct Recipe {
    /// `name parameters: needs`
    header: (u32, String),
    body: Vec<(u32, String)>,
    dir: Option<Word>,
    /// The `import` lines that lead to it.
    imported_by: Vec<u32>,
}

impl Recipe {
    fn signature(&self) -> (Vec<&str>, Vec<&str>) {
        let (head, needs) = self.header.1.rsplit_once(':').unwrap_or_default();
        (head.trim_start_matches('@').split_whitespace().collect(), needs.split_whitespace().collect())
    }
}

struct Justfile {
    environment: Environment,
    variables: HashMap<String, Word>,
    recipes: Vec<Recipe>,
    exports_all: bool,
    trail_before: usize,
}

impl Justfile {
    /// `dir` is the folder of this file, which its imports start from.
    fn read(&mut self, text: &str, first_line: u32, dir: &Word, script: &mut Script) {
        let lines = logical_lines(text, first_line);
        self.exports_all |=
            lines.iter().any(|(_, line)| matches!(line.trim_end(), "set export" | "set export := true"));
        let mut attribute_dir = None;
        for block in lines.chunk_by(|_, (_, next)| next.starts_with([' ', '\t']) || next.is_empty()) {
            let (number, header) = &block[0];
            if let Some(name) = header.strip_prefix("import ").or(header.strip_prefix("import? ")) {
                let name = value_of(name, *number);
                let Some(file) = script.open_at(dir, &name) else { continue };
                let dir = change_dir(dir, &Word::new(path::parent(&name.text), *number));
                script.call_into(&file, *number, |script| self.read(&file.text, file.first_line, &dir, script));
            } else if header.starts_with('[') {
                let named = header
                    .split_once("working-directory")
                    .map(|(_, rest)| rest.trim_matches([':', '(', ')', ']', ' ']));
                attribute_dir = named.map(|dir| value_of(dir, *number)).or(attribute_dir);
            } else if header.starts_with("set dotenv") && !header.ends_with("false") {
                self.environment.unknown_exports = true;
            } else if header.starts_with('#') {
                continue;
            } else if let Some((left, value)) = header.split_once(":=") {
                self.assign(left, value_of(value, *number));
            } else if header.contains(':') {
                let imported_by = script.trail[self.trail_before..].to_vec();
                self.recipes.push(Recipe {
                    header: block[0].clone(),
                    body: block[1..].to_vec(),
                    dir: attribute_dir.take(),
                    imported_by,
                });
            }
        }
    }

    fn assign(&mut self, left: &str, value: Word) {
        match left.split_whitespace().collect::<Vec<_>>()[..] {
            ["set", "working-directory"] => self.environment.cwd = change_dir(&self.environment.cwd, &value),
            [name] | ["export", name] => {
                if self.exports_all || left.starts_with("export ") {
                    self.environment.export(name, value.clone());
                }
                self.variables.insert(name.to_owned(), value);
            }
            _ => {}
        }
    }

    fn run(&self, recipe: &Recipe, arguments: &[Word], source: Source, script: &mut Script) -> Status {
        let number = recipe.header.0;
        let fills: usize = recipe.body.iter().map(|(_, code)| code.matches("{{").count()).sum();
        if !script.spend(number, 2 * self.variables.len() + fills * MAX_VALUE_BYTES / 8) {
            return Status::default();
        }
        let (mut environment, mut variables) = (self.environment.clone(), self.variables.clone());
        recipe.dir.iter().for_each(|dir| environment.cwd = change_dir(&environment.cwd, dir));
        for (index, parameter) in recipe.signature().0.into_iter().skip(1).enumerate() {
            let (name, default) = parameter
                .split_once('=')
                .map_or((parameter, Word::unknown(number)), |(name, default)| (name, value_of(default, number)));
            let value =
                arguments.get(index).filter(|given| given.text.len() < MAX_VALUE_BYTES).cloned().unwrap_or(default);
            if let Some(name) = name.strip_prefix('$') {
                environment.export(name, value.clone());
            }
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
        let body: Vec<(u32, String)> = recipe.body.iter().map(|(number, code)| (*number, fill(code))).collect();
        let shebang = body.first().map(|(_, first)| first.trim_start()).filter(|first| first.starts_with("#!"));
        if shebang.is_some_and(|shebang| !shebang.contains("sh")) {
            return Status::default();
        }
        script.trail.extend(&recipe.imported_by);
        let status = run_recipe(source, &body, shebang.is_some(), &environment, script);
        script.trail.truncate(self.trail_before);
        status
    }
}

pub fn run(source: Source, environment: &mut Environment, script: &mut Script) -> Status {
    if let Some(status) = run_module(source, environment, script) {
        return status;
    }
    let mut justfile = Justfile {
        variables: HashMap::from([("justfile_directory()".to_owned(), environment.cwd.clone())]),
        environment: environment.clone(),
        recipes: Vec::new(),
        exports_all: false,
        trail_before: script.trail.len(),
    };
    justfile.read(source.text, source.first_line, &environment.cwd, script);
    let signatures = justfile.recipes.iter().map(Recipe::signature);
    let names: Vec<_> = signatures.map(|(head, needs)| (head.into_iter().take(1).collect(), needs)).collect();
    let called = environment.parameters.as_deref();
    let ordered = order(
        &names,
        called.map(|words| words.iter().take(1).map(|word| &*word.text).collect()),
        source.first_line,
        script,
    );
    let mut status = Status::default();
    for &index in &ordered {
        let is_the_one_called = Some(&index) == ordered.last();
        let arguments = match called {
            Some([_, arguments @ ..]) if is_the_one_called => arguments,
            _ => &[],
        };
        status.add(justfile.run(&justfile.recipes[index], arguments, source, script));
    }
    status
}

/// `just ai::review` or `just ai review`, where the file says `mod ai`.
fn run_module(source: Source, environment: &Environment, script: &mut Script) -> Option<Status> {
    let (first, arguments) = environment.parameters.as_deref()?.split_first()?;
    let (module, recipe) = first.text.split_once("::").unwrap_or((&first.text, ""));
    let (line, given_path) = (source.first_line..).zip(source.text.lines()).find_map(|(number, line)| {
        let rest = line.strip_prefix("mod ").or(line.strip_prefix("mod? "))?.strip_prefix(module)?;
        (rest.is_empty() || rest.starts_with(' ')).then(|| (number, value_of(rest, number).text))
    })?;
    let paths = [given_path, format!("{module}.just"), format!("{module}/mod.just"), format!("{module}/justfile")];
    let (name, file) =
        paths.iter().find_map(|name| Some((name, script.open_at(&environment.cwd, &Word::new(name, line))?)))?;
    let recipe = Word::new(recipe, first.line);
    let words = std::iter::once(&recipe).filter(|recipe| !recipe.text.is_empty()).chain(arguments);
    let mut child = environment.clone().child(Some(words.cloned().collect()));
    child.cwd = change_dir(&child.cwd, &Word::new(path::parent(name), line));
    Some(script.execute(&file, source.kind, line, &mut child, source.output))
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
