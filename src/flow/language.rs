//! The languages that can be lowered, and how a file shows which it is in.

use crate::source::path;
use crate::source::syntax::argument::ShellOptions;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Language {
    #[default]
    Shell,
    PowerShell,
    Make,
    Just,
    PackageJson,
    Python,
    TypeScript,
    /// JavaScript too.
    Tsx,
}

impl Language {
    pub fn by_name(name: &str) -> Option<Self> {
        Some(match (name, name.rsplit_once('.').map(|(_, ending)| ending)) {
            (_, Some("sh" | "bash" | "zsh")) => Self::Shell,
            (_, Some("ps1" | "psm1")) => Self::PowerShell,
            ("Makefile" | "makefile" | "GNUmakefile", _) | (_, Some("mk")) => Self::Make,
            ("justfile" | "Justfile", _) | (_, Some("justfile" | "just")) => Self::Just,
            ("package.json", _) => Self::PackageJson,
            (_, Some("py")) => Self::Python,
            (_, Some("ts" | "mts" | "cts")) => Self::TypeScript,
            (_, Some("js" | "mjs" | "cjs" | "jsx" | "tsx")) => Self::Tsx,
            _ => return None,
        })
    }

    /// The language that a program of this name runs.
    pub fn by_interpreter(program: &str) -> Option<Self> {
        Some(match program.trim_end_matches(".exe").trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
            "sh" | "bash" | "zsh" | "dash" | "ksh" | "ash" => Self::Shell,
            "pwsh" | "powershell" => Self::PowerShell,
            "python" | "uv" => Self::Python,
            "node" | "bun" | "deno" | "tsx" | "ts-node" | "zx" => Self::TypeScript,
            _ => return None,
        })
    }

    /// By its `#!` line.
    pub fn by_first_line(text: &str) -> Option<Self> {
        Some(Self::by_shebang(text)?.0)
    }

    /// As in `#!/bin/bash -e`.
    pub fn options_in_shebang(text: &str) -> ShellOptions {
        let of_a_shell = Self::by_shebang(text).filter(|(language, _)| *language == Self::Shell);
        of_a_shell.map(|(_, words)| ShellOptions::read(words)).unwrap_or_default()
    }

    /// With the words that follow the interpreter's name.
    fn by_shebang(text: &str) -> Option<(Self, impl Iterator<Item = &str>)> {
        let mut words = text.lines().next()?.strip_prefix("#!")?.split_whitespace();
        Some((words.find_map(|word| Self::by_interpreter(path::name(word)))?, words))
    }

    /// Python, JavaScript or TypeScript, as against code that is made of commands.
    pub fn is_program(self) -> bool {
        matches!(self, Self::Python | Self::TypeScript | Self::Tsx)
    }

    /// It defines tasks, of which a caller picks some.
    pub fn has_tasks(self) -> bool {
        matches!(self, Self::Make | Self::Just | Self::PackageJson)
    }
}
