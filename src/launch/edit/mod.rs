//! The edits that close a launch's forks. Each adds one flag, option or variable and changes nothing else.
//! Where that is not certain there is no edit, and the finding says what to do in words.

mod document;
mod program;
mod shell;

use super::kinds::Kind;
use super::{Launch, Style};
use crate::source::path;
use crate::source::syntax::text;
use shell::{Addition, Dialect};

/// `source` is the launch's file.
pub fn denying_forks(source: &str, launch: &Launch) -> Option<String> {
    match launch.style {
        _ if is_too_much_work(source) => None,
        Style::Action => document::in_claude_args(source, launch.place.line),
        Style::Sdk => program::in_options(source, kind_of(source, launch)?, launch.place.line),
        Style::Shell | Style::Process => with(Addition::DenyFlag, source, launch),
        Style::Remote => None,
    }
}

/// With the fork variable set to `0` for the launch alone.
pub fn with_variable(source: &str, launch: &Launch) -> Option<String> {
    (launch.style == Style::Shell && !is_too_much_work(source)).then(|| with(Addition::Variable, source, launch))?
}

/// The file is parsed again for each of its launches.
fn is_too_much_work(source: &str) -> bool {
    const MAX_BYTES_PARSED: usize = 8 << 20;
    source.len() * source.matches("claude ").count() > MAX_BYTES_PARSED
}

fn kind_of(source: &str, launch: &Launch) -> Option<Kind> {
    let file = &launch.place.path;
    Kind::by_name(path::parent(file), path::name(file)).or_else(|| Kind::by_first_line(file, source))
}

fn with(addition: Addition, source: &str, launch: &Launch) -> Option<String> {
    let line = launch.place.line;
    let in_code = |start: usize, code: &str, dialect: Dialect| {
        let row = line.checked_sub(text::line_at(source, start))?;
        let (at, forms) = shell::insertion(code, row, dialect, addition)?;
        Some(text::splice(source, start + at..start + at, forms.first()?))
    };
    match kind_of(source, launch)? {
        Kind::Shell | Kind::Executable => in_code(0, source, Dialect::Posix),
        Kind::PowerShell => in_code(0, source, Dialect::PowerShell),
        Kind::Makefile | Kind::Justfile => {
            let (start, code) = recipe_line(source, line)?;
            in_code(start, code, if names_another_shell(source) { Dialect::Any } else { Dialect::Posix })
        }
        kind @ (Kind::Workflow | Kind::GitLab | Kind::PackageJson) => document::in_script(source, kind, line, addition),
        kind @ (Kind::Python | Kind::TypeScript | Kind::Tsx) => {
            program::in_command(source, kind, line).filter(|_| addition == Addition::DenyFlag)
        }
    }
}

/// The command of a recipe that covers a line, with its continuations, and its offset.
fn recipe_line(source: &str, number: u32) -> Option<(usize, &str)> {
    let lines: Vec<&str> = source.split_inclusive('\n').collect();
    let runs_on = |line: &&&str| text::is_continued(line);
    let (above, below) = lines.split_at_checked(number as usize - 1)?;
    let first = above.len() - above.iter().rev().take_while(runs_on).count();
    let last = above.len() + below.iter().take_while(runs_on).count();
    let offset = |index: usize| lines.iter().take(index).map(|line| line.len()).sum::<usize>();
    let whole = &source[offset(first)..offset(last + 1)];
    let code = whole.strip_prefix([' ', '\t'])?.trim_start_matches([' ', '\t', '@', '-', '+']);
    Some((offset(last + 1) - code.len(), code))
}

/// `SHELL := pwsh` in a Makefile, or `set windows-shell := [...]` in a justfile.
fn names_another_shell(source: &str) -> bool {
    let settings = source.lines().filter_map(|line| line.split_once('='));
    let mut shells = settings.filter(|(name, _)| {
        let words = Vec::from_iter(name.trim_end_matches([':', '?']).split_whitespace());
        matches!(words[..], [.., "SHELL"] | ["set", "shell" | "windows-shell" | "windows-powershell"])
    });
    shells.any(|(_, value)| !value.split(|c: char| !c.is_alphanumeric()).any(shell::is_posix))
}
