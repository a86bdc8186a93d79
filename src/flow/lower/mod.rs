//! Turns text into [steps](super::step), and does nothing else. Syntax that is not understood becomes unknown.

mod grammar;
mod just;
mod make;
mod package;
mod powershell;
mod program;
mod shell;
#[cfg(test)]
mod shown;

use std::sync::Arc;

use foldhash::HashMap;
use parking_lot::Mutex;

use super::language::Language;
use super::step::{Constant, Expr, Op, Program};

/// The variables for Make's `$@`, `$*`, `$^` and `$<`.
pub const TARGET: &str = "<target>";
pub const STEM: &str = "<stem>";
pub const NEEDS: &str = "<needs>";
pub const FIRST_NEED: &str = "<first need>";
/// The variable for the shell that runs recipes, with its options.
pub const SHELL: &str = "SHELL";
/// The commands that hand a recipe to a shell: each of its lines to one of its own, or all of them to one.
pub const RECIPE: &str = "<recipe>";
pub const SCRIPT_RECIPE: &str = "<script>";
/// The variable for the statuses of the jobs that were sent to the background.
pub const JOBS: &str = "<jobs>";
/// The function that makes a class of a map, and the member that is its constructor.
pub const CLASS: &str = "<class>";
pub const CONSTRUCTOR: &str = "<constructor>";
/// The function that gives a method another object.
pub const BIND: &str = "<bind>";
/// The function that a decorated one starts by calling, with its decorators.
pub const DECORATED: &str = "<decorated>";

/// While code is parsed, an unknown value in it is one of these letters, which every grammar takes for part of a word.
const FIRST_HOLE: u32 = 0x2_A000;
pub const MAX_HOLES: usize = 1000;
/// Steps take about twenty times the memory of their text.
const MAX_CACHED_BYTES: usize = 2 << 20;

pub fn hole_character(index: usize) -> String {
    String::from_iter(char::from_u32(FIRST_HOLE + index as u32))
}

fn hole_index(c: char) -> Option<usize> {
    u32::from(c).checked_sub(FIRST_HOLE).map(|index| index as usize).filter(|index| *index < MAX_HOLES)
}

/// The stretches of a text, and the holes between them.
fn pieces(text: &str, row: Option<u32>) -> Vec<Expr> {
    let literal =
        |text: &str| row.map_or_else(|| Expr::text(text), |row| Expr::Literal(Constant::Text(text.into()), row));
    if text.is_ascii() {
        return vec![literal(text)];
    }
    let (mut pieces, mut done) = (Vec::new(), 0);
    for (at, c, index) in text.char_indices().filter_map(|(at, c)| Some((at, c, hole_index(c)?))) {
        pieces.extend((done < at).then(|| literal(&text[done..at])).into_iter().chain([Expr::Hole(index)]));
        done = at + c.len_utf8();
    }
    pieces.extend((done < text.len()).then(|| literal(&text[done..])));
    pieces
}

fn concat(mut parts: Vec<Expr>) -> Expr {
    match &parts[..] {
        [] => Expr::text(""),
        [Expr::Constant(_) | Expr::Literal(..)] => parts.remove(0),
        _ => Op::Concat.of(parts),
    }
}

/// `None` if it takes more than `allowance`, or nests too deeply.
fn lower(language: Language, text: &str, allowance: usize) -> Option<Program> {
    match language {
        Language::Shell => shell::lower(text, allowance),
        Language::PowerShell => powershell::lower(text, allowance),
        Language::Make => make::lower(text),
        Language::Just => Some(just::lower(text)),
        Language::PackageJson => Some(package::lower(text)),
        Language::Python | Language::TypeScript | Language::Tsx => program::lower(language, text, allowance),
    }
}

/// The steps of scripts that others call, which many walks come by.
#[derive(Default)]
pub struct Cache(Mutex<Cached>);

#[derive(Default)]
struct Cached {
    programs: HashMap<(Language, Arc<str>), Arc<Program>>,
    bytes: usize,
}

impl Cache {
    pub(super) fn lower(
        &self,
        language: Language,
        text: &Arc<str>,
        allowance: usize,
        is_called: bool,
    ) -> Option<Arc<Program>> {
        let key = (language, text.clone());
        if let Some(program) = self.0.lock().programs.get(&key) {
            return (program.work <= allowance).then(|| program.clone());
        }
        let program = Arc::new(lower(language, text, allowance)?);
        let Cached { programs, bytes } = &mut *self.0.lock();
        if *bytes + text.len() <= MAX_CACHED_BYTES / if is_called { 1 } else { 2 } {
            *bytes += text.len();
            programs.insert(key, program.clone());
        }
        Some(program)
    }
}
