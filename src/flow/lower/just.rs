//! A justfile's settings, variables, modules and recipes.

use std::sync::{Arc, LazyLock};

use regex::{Captures, Regex};

use super::{RECIPE, SCRIPT_RECIPE, SHELL, STEM, concat};
use crate::flow::language::Language;
use crate::flow::step::{ARGUMENTS, Action, Block, Expr, Mark, Missing, Op, Program, SOURCE, Task};
use crate::source::syntax::text;

const LOAD_DOTENV: [&str; 5] = ["dotenv-load", "dotenv-filename", "dotenv-override", "dotenv-path", "dotenv-required"];

const MAX_LINES_ABOVE: usize = 300;

type Line = (u32, String);
type Attribute = (String, Vec<String>);

pub fn lower(text: &str) -> Program {
    let lines = logical_lines(text);
    let exports_all = lines.iter().any(|(_, line)| matches!(line.trim_end(), "set export" | "set export := true"));
    // A variable may be used above its definition.
    let names =
        lines.iter().filter_map(|(row, line)| Some((*row, line.split_once(":=")?.0.split_whitespace().last()?)));
    let is_used_early = |(row, name): &(u32, &str)| {
        let above = lines.iter().take_while(|(other, _)| other < row).take(MAX_LINES_ABOVE);
        above.filter_map(|(_, line)| line.split_once(":=")).any(|(_, value)| value.trim() == *name)
    };
    let mut steps =
        Vec::from_iter(names.filter(is_used_early).map(|(row, name)| Action::set(name, Expr::unknown()).at(row)));
    let mut attributes = Vec::new();
    for item in lines.chunk_by(|_, (_, next)| next.starts_with([' ', '\t']) || next.is_empty()) {
        let (row, header) = (item[0].0, item[0].1.trim_end());
        let (keyword, rest) = header.split_once(' ').unwrap_or((header, ""));
        if let Some(list) = header.strip_prefix('[') {
            attributes.extend(attributes_in(list));
            continue;
        }
        let setting = rest.split_once(":=").map_or((rest, "true"), |(name, value)| (name.trim(), value.trim()));
        let actions = match (keyword.trim_end_matches('?'), header.split_once(":=")) {
            _ if header.starts_with('#') => continue,
            ("import", None) => vec![Action::Include(beside(expression(rest)))],
            ("mod", None) => module(rest, row),
            ("set", _) => match setting {
                ("working-directory", folder) => vec![Action::run(&["cd"], [expression(folder)], 0)],
                ("shell", words) => {
                    vec![Action::set(SHELL, Expr::text(&words.replace(['[', ']', ',', '"', '\''], " ")))]
                }
                (name, value) if LOAD_DOTENV.contains(&name) && value != "false" => {
                    vec![Action::run(&["export"], [Expr::unknown()], 0)]
                }
                _ => continue,
            },
            ("alias", _) => vec![alias(setting)],
            (_, Some((name, value))) => {
                let name = name.trim().trim_start_matches("export ").trim();
                let export =
                    (exports_all || keyword == "export").then(|| Action::Mark(name.into(), Mark::Exported(true)));
                [Action::set(name, expression(value))].into_iter().chain(export).collect()
            }
            _ => Vec::from_iter(recipe(item, &std::mem::take(&mut attributes), exports_all)),
        };
        steps.extend(actions.into_iter().map(|action| action.at(row)));
    }
    Program { steps, errors: Vec::new(), work: 2 * text.len() }
}

/// One that ends in a backslash runs on into the next.
fn logical_lines(text: &str) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    for (row, line) in (0..).zip(text.lines()) {
        match lines.last_mut().filter(|(_, last)| text::is_continued(last)) {
            Some((_, last)) => *last += &format!("\n{line}"),
            None => lines.push((row, line.to_owned())),
        }
    }
    lines
}

/// A path from the folder of the file being read.
fn beside(name: Expr) -> Expr {
    Op::Concat.of([Expr::variable(SOURCE), Expr::text("/../"), name])
}

/// `just ai::review` or `just ai review`, where the file says `mod ai`.
fn module(declaration: &str, row: u32) -> Vec<Action> {
    let (name, given) = declaration.split_once(' ').unwrap_or((declaration, ""));
    let task = |names: String, goal: fn() -> Expr| {
        let usual = [".just", "/mod.just", "/justfile"].map(|ending| Expr::text(&format!("{name}{ending}")));
        let files = if given.is_empty() { Vec::from(usual) } else { vec![expression(given)] };
        let run = |file: Expr| {
            Action::run(&["just", "--justfile"], [beside(file), goal(), Expr::variable(ARGUMENTS).spread()], 0).at(row)
        };
        Action::Task(Arc::new(Task {
            names: Expr::text(&names),
            needs: Expr::text(""),
            setup: Vec::new(),
            body: files.into_iter().map(run).collect(),
        }))
    };
    vec![task(format!("{name}::%"), || Expr::variable(STEM)), task(name.to_owned(), || Op::List.of([]).spread())]
}

/// `alias r := review` runs that recipe.
fn alias((name, recipe): (&str, &str)) -> Action {
    let task = Task { names: Expr::text(name), needs: Expr::text(recipe), setup: Vec::new(), body: Vec::new() };
    Action::Task(Arc::new(task))
}

/// Each in `private, env("A", "1")]`, with its strings.
fn attributes_in(list: &str) -> Vec<Attribute> {
    static ATTRIBUTE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([a-z-]+) *(?:\(([^)]*)\)|:([^,\]]*))?").expect("valid"));
    let attribute = |found: Captures| {
        let given = found.get(2).or(found.get(3)).map_or("", |given| given.as_str());
        (found[1].to_owned(), shell_words::split(&given.replace(',', " ")).unwrap_or_default())
    };
    ATTRIBUTE.captures_iter(list).map(attribute).collect()
}

fn recipe(item: &[Line], attributes: &[Attribute], exports_all: bool) -> Option<Action> {
    let ((row, header), lines) = item.split_first()?;
    let (head, needs) = header.split(" #").next()?.rsplit_once(':')?;
    let head = shell_words::split(&head.replace('=', "=\\'")).ok()?;
    let (name, parameters) = head.split_first()?;
    // A dependency with arguments, `(ask "user")`, is run as a person would run it.
    let (mut plain_needs, mut body) = (String::new(), Block::new());
    for (before, call) in needs.split(')').map(|part| part.split_once('(').unwrap_or((part, ""))) {
        plain_needs += before;
        match call.trim().split_once(' ') {
            Some((name, given)) => {
                let given = [Expr::variable(SOURCE), Expr::text(name)]
                    .into_iter()
                    .chain(given.split_whitespace().map(expression));
                body.push(Action::run(&["just", "--justfile"], given, 0).at(*row));
            }
            None => plain_needs += &format!(" {call} "),
        }
    }
    let mut script = None;
    for (name, given) in attributes {
        match (&**name, &given[..]) {
            ("working-directory", [dir]) => body.push(Action::run(&["cd"], [Expr::text(dir)], 0).at(*row)),
            ("env", [name, value]) => body.push(Action::run(&["export", &format!("{name}={value}")], [], 0).at(*row)),
            ("script", _) => script = Some(format!("#!{}", given.first().map_or("sh", |program| program))),
            _ => {}
        }
    }
    for (index, parameter) in parameters.iter().enumerate() {
        let (name, default) = parameter
            .split_once("='")
            .map_or((&**parameter, Expr::unknown()), |(name, default)| (name, Expr::text(default)));
        // `*rest` and `+rest` take all the words that are left, and `$name` is exported.
        let (variadic, arguments) = (name.strip_prefix(['*', '+']), Expr::variable(ARGUMENTS));
        let exported = variadic.unwrap_or(name).strip_prefix('$');
        let plain = exported.or(variadic).unwrap_or(name);
        let given = if variadic.is_some() && index == 0 {
            Op::Concat.of([arguments])
        } else {
            arguments.member(Expr::number(index as i64))
        };
        body.push(Action::set(plain, given.or(default, Missing::Empty)).at(*row));
        body.extend(
            (exports_all || exported.is_some()).then(|| Action::Mark(plain.into(), Mark::Exported(true)).at(*row)),
        );
    }
    let lines = Vec::from_iter(lines.iter().skip_while(|(_, line)| line.is_empty()));
    match lines.first().map(|(row, first)| (*row, first, first.trim_start())) {
        Some((row, first, shebang)) if script.is_some() || shebang.starts_with("#!") => {
            let language = Language::by_first_line(script.as_deref().unwrap_or(shebang));
            let indent = &first[..first.len() - shebang.len()];
            let script =
                Vec::from_iter(lines.iter().map(|(_, line)| line.strip_prefix(indent).unwrap_or(line))).join("\n");
            let runner: &[&str] = match language {
                Some(Language::Shell) => &[SCRIPT_RECIPE],
                Some(Language::Python) => &["python", "-c"],
                Some(Language::PowerShell) => &["pwsh", "-Command"],
                Some(_) => &["node", "-e"],
                None => &[":"],
            };
            body.push(Action::run(runner, [filled(&script)], 0).at(row));
        }
        _ => body.extend(
            lines
                .iter()
                .filter(|(_, line)| !line.is_empty())
                .map(|(row, line)| Action::run(&[RECIPE], [filled(line)], 0).at(*row)),
        ),
    }
    let needs = Expr::text(plain_needs.trim_end());
    Some(Action::Task(Arc::new(Task {
        names: Expr::text(name.trim_start_matches('@')),
        needs,
        setup: Vec::new(),
        body,
    })))
}

/// Text with `{{expressions}}` in it.
fn filled(code: &str) -> Expr {
    let mut pieces = code.split("{{");
    let first = Expr::text(pieces.next().unwrap_or_default());
    let parts = |piece: &str| match piece.split_once("}}") {
        Some((inner, rest)) => [expression(inner), Expr::text(rest)],
        None => [Expr::text("{{"), Expr::text(piece)],
    };
    concat([first].into_iter().chain(pieces.flat_map(parts)).collect())
}

/// A string, a variable, or `env("NAME", "default")`.
fn expression(text: &str) -> Expr {
    let string = |text: &str| match shell_words::split(text).as_deref() {
        Ok([only]) if text.trim().starts_with(['"', '\'']) => Some(only.clone()),
        _ => None,
    };
    let text = text.trim();
    let of_environment = || {
        let (name, default) = text.strip_prefix("env")?.strip_suffix(')')?.split_once('(')?.1.split_once(',')?;
        Some(Expr::variable(&string(name)?).or(Expr::text(&string(default)?), Missing::Unset))
    };
    match text {
        _ if let Some(literal) = string(text) => Expr::text(&literal),
        "justfile_directory()" | "source_directory()" => beside(Expr::text(".")),
        _ if text.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) => Expr::variable(text),
        _ => of_environment().unwrap_or(Expr::unknown()),
    }
}

#[cfg(test)]
mod tests {
    use crate::flow::language::Language;
    use crate::flow::lower::shown::assert_lowered;

    #[test]
    fn a_recipe_binds_its_parameters() {
        assert_lowered(
            Language::Just,
            &[
                ("alias r := review\n", "task 'r': 'review' {} {}"),
                ("export A := env('B', 'c')\n", "A = ($B or 'c'); Exported(true) A"),
                (
                    "a b='c': d\n  e {{b}}\n",
                    "task 'a': ' d' {} {b = (Member($@ '0') or 'c'); run '<recipe>' Concat('  e ' $b '')}",
                ),
            ],
        );
    }
}
