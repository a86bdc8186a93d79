//! The state of a shell: its variables, its exports and its folder.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::disk::{ELSEWHERE, ROOT, absolute};
use super::kinds::is_claude;
use super::trace;
use crate::claude::flags::Word;
use crate::claude::version::Version;

/// Longer values are kept as unknown, so that a loop of appends cannot fill memory.
const MAX_VALUE_BYTES: usize = 32 << 10;

/// Shell code, kept for as long as a function that it defines can be called.
#[derive(Debug)]
pub struct Code {
    pub source: String,
    pub tree: tree_sitter::Tree,
    pub first_line: u32,
}

#[derive(Clone, Debug)]
pub struct Function {
    pub code: Arc<Code>,
    /// The bytes of its body.
    pub body: std::ops::Range<usize>,
}

#[derive(Clone, Debug, Default)]
pub struct Environment {
    /// A scalar is a list of one. Shared until written, since every command takes a copy.
    pub(super) values: Arc<BTreeMap<Arc<str>, Arc<[Word]>>>,
    pub(super) exports: Arc<BTreeSet<String>>,
    pub functions: Arc<BTreeMap<String, Function>>,
    pub export_all: bool,
    /// `set -e` and `set -o pipefail`.
    pub exits_on_failure: bool,
    pub pipes_fail: bool,
    pub stdin: Option<Word>,
    pub cwd: Word,
    pub dir_stack: Vec<Word>,
    /// `$0`.
    pub script: String,
    /// `$BASH_SOURCE`, which a sourced file changes.
    pub source_file: String,
    /// `$1` and on, where the caller is known.
    pub parameters: Option<Vec<Word>>,
    /// A file that cannot be read was sourced, so a name that we never saw may be set.
    pub sourced: bool,
    pub unknown_exports: bool,
    /// A repository was cloned, so a folder entered later may have settings of its own.
    pub has_cloned: bool,
    /// There is no terminal, so even a launch without `-p` runs unattended.
    pub unattended: bool,
    /// The version that an earlier command installed.
    pub installed: Option<Version>,
    pub nesting: usize,
    /// The line that exits 0 if there is no key, or no Claude Code.
    pub skipped_by: Option<u32>,
}

impl Environment {
    pub fn in_dir(dir: &str) -> Self {
        Self { cwd: Word::new(absolute(dir), 0), ..Self::default() }
    }

    pub fn get(&self, name: &str) -> Option<Vec<Word>> {
        let one = |text: &str| Some(vec![Word::new(text, 0)]);
        match name {
            _ if let Some(values) = self.values.get(name) => Some(values.to_vec()),
            "0" => one(&self.script),
            "BASH_SOURCE" => one(&self.source_file),
            "PWD" => one(&self.cwd.text),
            "OLDPWD" => one(&self.dir_stack.last()?.text),
            "GITHUB_WORKSPACE" | "CI_PROJECT_DIR" | "CLAUDE_PROJECT_DIR" => one(ROOT),
            "HOME" | "RUNNER_TEMP" => one(ELSEWHERE),
            "GITHUB_ENV" | "GITHUB_OUTPUT" => one(&format!("{ELSEWHERE}/{name}")),
            "@" | "*" => Some(self.parameters.clone().unwrap_or_else(|| vec![Word::any_words(0)])),
            _ if let Ok(index) = name.parse::<usize>() => match &self.parameters {
                Some(given) if given.iter().take(index).all(|word| !word.spreads) => {
                    given.get(index.checked_sub(1)?).map(|word| vec![word.clone()])
                }
                _ => Some(vec![Word::unknown(0)]),
            },
            _ => (self.sourced || !name.starts_with(|c: char| c.is_alphabetic() || c == '_'))
                .then(|| vec![Word::unknown(0)]),
        }
    }

    pub fn set(&mut self, name: &str, mut values: Vec<Word>) {
        if values.iter().map(|word| word.text.len() + 16).sum::<usize>() > MAX_VALUE_BYTES {
            // A long prompt's start still says what it is for.
            let start = values[0].text[..values[0].text.floor_char_boundary(MAX_VALUE_BYTES / 4)].to_owned();
            let rest = trace::derived(values.iter().map(|word| &*word.text));
            values = vec![Word::new(rest + &start, values[0].line)];
        }
        Arc::make_mut(&mut self.values).insert(name.into(), values.into());
        if self.export_all {
            self.mark_exported(name, true);
        }
    }

    pub fn mark_exported(&mut self, name: &str, exported: bool) {
        let exports = Arc::make_mut(&mut self.exports);
        _ = if exported { exports.insert(name.to_owned()) } else { exports.remove(name) };
    }

    pub fn export(&mut self, name: &str, value: Word) {
        self.set(name, vec![value]);
        self.mark_exported(name, true);
    }

    pub fn unset(&mut self, name: &str) {
        Arc::make_mut(&mut self.values).remove(name);
        self.mark_exported(name, false);
    }

    /// Gives a variable back what it was in `earlier`.
    pub fn restore(&mut self, name: &str, earlier: &Self) {
        self.unset(name);
        if let Some((name, value)) = earlier.values.get_key_value(name) {
            Arc::make_mut(&mut self.values).insert(name.clone(), value.clone());
        }
        self.mark_exported(name, earlier.exports.contains(name));
    }

    pub fn clear(&mut self) {
        (self.values, self.exports, self.unknown_exports) = Default::default();
    }

    /// The work of copying it.
    pub fn size(&self) -> usize {
        let words = self.dir_stack.iter().chain(self.parameters.iter().flatten()).chain([&self.cwd]);
        self.values.len() + words.map(|word| 1 + word.text.len() / 64).sum::<usize>()
    }

    /// The exported variables that Claude Code's own switches are among.
    pub fn switches(&self) -> BTreeMap<String, Word> {
        self.exported()
            .filter(|(name, _)| name.starts_with("CLAUDE_CODE_"))
            .map(|(name, word)| (name.clone(), word.clone()))
            .collect()
    }

    pub fn exported(&self) -> impl Iterator<Item = (&String, &Word)> {
        self.exports.iter().filter_map(|name| Some((name, self.values.get(&**name)?.first()?)))
    }

    /// What a shell started from this one begins with.
    pub fn child(mut self, parameters: Option<Vec<Word>>) -> Self {
        Arc::make_mut(&mut self.values).retain(|name, _| self.exports.contains(&**name));
        Self {
            parameters,
            export_all: false,
            exits_on_failure: false,
            pipes_fail: false,
            functions: Arc::default(),
            ..self
        }
    }

    /// The state after either of two branches.
    pub fn join(&mut self, other: &Self) {
        if !Arc::ptr_eq(&self.values, &other.values) {
            let values = Arc::make_mut(&mut self.values);
            let mut theirs = other.values.iter().peekable();
            let mut only_theirs = Vec::new();
            // A long script joins thousands of times. Both sides are in order of name and share most entries.
            for (name, own) in values.iter_mut() {
                only_theirs.extend(std::iter::from_fn(|| {
                    theirs.next_if(|(other, _)| !Arc::ptr_eq(other, name) && *other < name)
                }));
                match theirs.next_if(|(other, _)| Arc::ptr_eq(other, name) || *other == name) {
                    Some((_, other)) if Arc::ptr_eq(own, other) => {}
                    other => *own = either(own, other.map_or(&[], |(_, words)| words)).into(),
                }
            }
            values.extend(
                only_theirs.into_iter().chain(theirs).map(|(name, words)| (name.clone(), either(&[], words).into())),
            );
        }
        if !Arc::ptr_eq(&self.exports, &other.exports) && self.exports != other.exports {
            Arc::make_mut(&mut self.exports).extend(other.exports.iter().cloned());
        }
        if self.cwd.text != other.cwd.text {
            self.cwd = Word::unknown(self.cwd.line.max(other.cwd.line));
        }
        if other.functions.len() > self.functions.len() {
            self.functions = other.functions.clone();
        }
        self.sourced |= other.sourced;
        self.has_cloned |= other.has_cloned;
        self.unknown_exports |= other.unknown_exports;
        self.installed = self.installed.or(other.installed);
    }
}

/// One of two lists of words. Flags that only one has are kept, unless they bear on forks.
pub fn either(one: &[Word], other: &[Word]) -> Vec<Word> {
    let shared = one.iter().zip(other).take_while(|(a, b)| a.text == b.text).count();
    let longer = if one.len() >= other.len() { one } else { other };
    let differing = || one[shared..].iter().chain(&other[shared..]);
    let Some(line) = differing().map(|word| word.line).max() else { return one.to_vec() };
    // A program that is looked up or can be overridden is Claude Code unless told otherwise.
    let is_program = |words: &[Word]| words.first().is_some_and(|first| is_claude(&first.text));
    if shared == 0 && (is_program(one) || is_program(other)) {
        return if is_program(one) { one } else { other }.to_vec();
    }
    let decides = |word: &Word| {
        word.spreads
            || ["--setting", "--disallowed", "--tools", "--bare", "--restricted"]
                .iter()
                .any(|flag| word.text.contains(flag))
    };
    let are_flags = differing().any(|word| word.text.trim_start().starts_with('-')) || longer.len() > 1;
    if are_flags && !differing().any(decides) && !longer[..shared].last().is_some_and(decides) {
        return longer.to_vec();
    }
    let mut unknown = trace::derived(differing().map(|word| &*word.text));
    // A prompt that may have more added to it is still that prompt.
    if let ([one], [other]) = (one, other)
        && !are_flags
        && one.text.contains(' ')
        && other.text.contains(' ')
    {
        unknown += if one.text.len() >= other.text.len() { &one.text } else { &other.text };
    }
    [&longer[..shared], &[Word { spreads: are_flags, ..Word::new(unknown, line) }]].concat()
}
