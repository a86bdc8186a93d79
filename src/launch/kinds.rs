//! Which files are scripts, and in what language.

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
            None if !name.contains('.') && (*executable || holds_scripts()) => Some(Self::Executable),
            kind => kind,
        }
    }

    pub fn by_name(dir: &str, name: &str) -> Option<Self> {
        Some(match (name, name.rsplit_once('.').map(|(_, ending)| ending)) {
            (_, Some("sh" | "bash" | "zsh")) => Self::Shell,
            (_, Some("ps1" | "psm1")) => Self::PowerShell,
            ("action.yml" | "action.yaml", _) => Self::Workflow,
            (_, Some("yml" | "yaml")) if dir == ".github/workflows" => Self::Workflow,
            (_, Some("yml" | "yaml")) if name.contains("gitlab") || dir.starts_with(".gitlab") => Self::GitLab,
            ("Makefile" | "makefile" | "GNUmakefile", _) | (_, Some("mk")) => Self::Makefile,
            ("justfile" | "Justfile", _) | (_, Some("justfile" | "just")) => Self::Justfile,
            ("package.json", _) => Self::PackageJson,
            (_, Some("py")) => Self::Python,
            _ if name.ends_with(".d.ts") || name.ends_with(".min.js") => return None,
            (_, Some("ts" | "mts" | "cts")) => Self::TypeScript,
            (_, Some("js" | "mjs" | "cjs" | "jsx" | "tsx")) => Self::Tsx,
            _ => return None,
        })
    }

    /// The language of a file whose name does not say.
    pub fn by_first_line(path: &str, text: &str) -> Option<Self> {
        let interpreter = text.lines().next().and_then(|line| line.strip_prefix("#!"));
        let names = |words: &[&str]| interpreter.is_some_and(|line| words.iter().any(|word| line.contains(word)));
        if names(&["python", "uv run"]) {
            Some(Self::Python)
        } else if names(&["node", "bun", "deno", "tsx"]) {
            Some(Self::TypeScript)
        } else if names(&["pwsh"]) {
            Some(Self::PowerShell)
        } else {
            (names(&["sh"]) || path.contains(".husky/")).then_some(Self::Shell)
        }
    }

    /// A repository may have a great many of these, and few launch anything.
    pub fn is_program(self) -> bool {
        matches!(self, Self::Python | Self::TypeScript | Self::Tsx)
    }
}

const SCRIPT_FOLDERS: [&str; 9] =
    ["bin", "script", "scripts", "tools", "ci", "hooks", "githooks", ".githooks", ".husky"];

/// Folders of other people's code.
pub fn is_vendored(name: &str) -> bool {
    matches!(name, "node_modules" | "vendor" | ".venv" | "venv" | "site-packages" | ".yarn")
}

pub fn is_test(file: &str) -> bool {
    let is_marked = |word: &str| matches!(word, "test" | "tests" | "e2e" | "fixtures");
    let is_in_tests = file.split('/').any(|part| part == "spec" || is_marked(part.trim_matches('_')));
    // `spec-review.sh` reviews a specification.
    let stem = path::stem(file);
    let is_named_as_one =
        stem.split(['.', '-', '_']).any(is_marked) || stem.ends_with(".spec") || stem.ends_with("_spec");
    is_in_tests || (is_named_as_one && !file.starts_with(".github/"))
}

pub fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(512)].contains(&0) && !crate::source::syntax::text::is_utf16(bytes)
}

/// Whether a command word is Claude Code's own program.
pub fn is_claude(word: &str) -> bool {
    matches!(word.rsplit(['/', '\\']).next(), Some("claude" | "claude.exe" | "claude.cmd"))
}

/// Whether a variable of this name holds that program.
pub fn names_claude(variable: &str) -> bool {
    let name = variable.to_lowercase().replace('_', "");
    let rest = name.strip_prefix("claude").map(|rest| rest.trim_start_matches("code"));
    matches!(rest, Some("" | "bin" | "binary" | "cmd" | "command" | "cli" | "exe" | "executable" | "path"))
}
