//! Which files are scripts, and in what language.

use crate::flow::Language;
use crate::source::syntax::text;
use crate::source::{Entry, path};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Shell,
    PowerShell,
    /// A GitHub workflow or composite action.
    Workflow,
    GitLab,
    Makefile,
    Justfile,
    PackageJson,
    Python,
    TypeScript,
    Tsx,
    /// A file with no ending, to be told by its first line.
    Executable,
}

impl Kind {
    pub fn of(dir: &str, name: &str, entry: &Entry) -> Option<Self> {
        let Entry::File { executable, .. } = entry else { return None };
        let holds_scripts = || dir.split('/').any(|part| SCRIPT_FOLDERS.contains(&part));
        match Self::by_name(dir, name) {
            None if has_no_ending(name) && (*executable || holds_scripts()) => Some(Self::Executable),
            kind => kind,
        }
    }

    pub fn by_name(dir: &str, name: &str) -> Option<Self> {
        let is_yaml = matches!(path::extension(name), "yml" | "yaml");
        let is_gitlabs =
            || [name, dir.split('/').next().unwrap_or(dir)].iter().any(|part| text::has_word(part, &["gitlab"]));
        match name {
            _ if is_yaml && (dir == ".github/workflows" || path::stem(name) == "action") => Some(Self::Workflow),
            _ if is_yaml && is_gitlabs() => Some(Self::GitLab),
            _ if matches!((path::extension(path::stem(name)), path::extension(name)), ("d", "ts") | ("min", "js")) => {
                None
            }
            _ => Language::by_name(name).map(Self::from),
        }
    }

    /// The language of a file whose name does not say.
    pub fn by_first_line(file: &str, text: &str) -> Option<Self> {
        Language::by_first_line(text)
            .map(Self::from)
            .or(path::folders(file).any(|folder| folder == ".husky").then_some(Self::Shell))
    }

    pub fn language(self) -> Option<Language> {
        LANGUAGES.iter().find(|(kind, _)| *kind == self).map(|(_, language)| *language)
    }

    /// A repository may have a great many of these, and few launch anything.
    pub fn is_program(self) -> bool {
        matches!(self, Self::Python | Self::TypeScript | Self::Tsx)
    }
}

impl From<Language> for Kind {
    fn from(language: Language) -> Self {
        LANGUAGES.iter().find(|(_, own)| *own == language).map_or(Self::Shell, |(kind, _)| *kind)
    }
}

const LANGUAGES: [(Kind, Language); 8] = [
    (Kind::Shell, Language::Shell),
    (Kind::PowerShell, Language::PowerShell),
    (Kind::Makefile, Language::Make),
    (Kind::Justfile, Language::Just),
    (Kind::PackageJson, Language::PackageJson),
    (Kind::Python, Language::Python),
    (Kind::TypeScript, Language::TypeScript),
    (Kind::Tsx, Language::Tsx),
];
const SCRIPT_FOLDERS: [&str; 9] =
    ["bin", "script", "scripts", "tools", "ci", "hooks", "githooks", ".githooks", ".husky"];

/// Folders of other people's code.
pub const VENDORED: [&str; 6] = ["node_modules", "vendor", ".venv", "venv", "site-packages", ".yarn"];

/// As `pre-push` has none. A hidden file, such as `.envrc`, is no command.
pub fn has_no_ending(file: &str) -> bool {
    path::extension(file).is_empty() && !path::is_hidden(file)
}

/// Those that can stop a commit or a push.
const GIT_HOOKS: [&str; 4] = ["pre-commit", "pre-merge-commit", "commit-msg", "pre-push"];

pub fn is_among_hooks(file: &str) -> bool {
    text::has_word(path::parent(file), &["hooks", "githooks", "husky"])
}

pub fn is_git_hook(file: &str) -> bool {
    GIT_HOOKS.contains(&path::name(file)) && is_among_hooks(file)
}

pub fn is_vendored(name: &str) -> bool {
    VENDORED.contains(&name)
}

pub fn is_test(file: &str) -> bool {
    let is_marked = |word: &str| matches!(word, "test" | "tests" | "e2e" | "fixtures");
    let is_in_tests = file.split('/').any(|part| part == "spec" || is_marked(part.trim_matches('_')));
    // `spec-review.sh` reviews a specification.
    let stem = path::stem(file);
    let is_named_as_one =
        stem.split(['.', '-', '_']).any(is_marked) || matches!(stem.rsplit_once(['.', '_']), Some((_, "spec")));
    is_in_tests || (is_named_as_one && path::below(file, ".github").is_none())
}

/// A shell passes over a NUL byte, unless it is in the first line.
pub fn is_binary(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(512)];
    let is_script = start.starts_with(b"#!") && start.iter().find(|byte| matches!(byte, 0 | b'\n')) == Some(&b'\n');
    start.contains(&0) && !is_script && !text::is_utf16(bytes)
}
