//! Which files are scripts, and which of those are worth parsing.

use std::sync::LazyLock;

use regex::bytes::Regex;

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
        match () {
            () if names(&["python", "uv run"]) => Some(Self::Python),
            () if names(&["node", "bun", "deno", "tsx"]) => Some(Self::TypeScript),
            () if names(&["pwsh"]) => Some(Self::PowerShell),
            () => (names(&["sh"]) || path.contains(".husky/")).then_some(Self::Shell),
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
    let is_marked = |word: &str| matches!(word, "test" | "tests" | "spec" | "e2e" | "fixtures");
    file.split('/').any(|part| is_marked(part.trim_matches('_')))
        || (path::stem(file).split(['.', '-', '_']).any(is_marked) && !file.starts_with(".github/"))
}

pub fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(512)].contains(&0) && !crate::source::syntax::text::is_utf16(bytes)
}

/// Whether a file names the program or an SDK outside a comment, and not just `.claude` or a model.
pub fn may_launch(bytes: &[u8], is_program: bool) -> bool {
    const LIBRARIES: &str = r"claude[-_](agent|code)[-_]sdk|@anthropic-ai/claude-code|claude-code(-base)?-action";
    static IN_SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
        let program = r#"claude(\.exe|\.cmd)?([\s"'`;)}|&,\]]|$)|\$\{?\w*CLAUDE\w*\}?"?[ \t]+-|claude[\w./-]*\.ya?ml@|CLAUDE_CODE_OAUTH_TOKEN"#;
        Regex::new(&format!("(?-u){LIBRARIES}|{program}")).expect("valid")
    });
    static IN_PROGRAM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r#"(?-u){LIBRARIES}|claude(\.exe|\.cmd)?(["'`]| +["'\\$<{{-])"#)).expect("valid")
    });
    static STARTS_PROCESSES: LazyLock<Regex> = LazyLock::new(|| {
        let ways =
            r"subprocess|child_process|execa|spawn|[eE]xec[A-Z(]|Bun\.|Deno\.|os\.(system|popen|exec)|\$`|\brun\w*\(";
        Regex::new(&format!("(?-u){LIBRARIES}|{ways}")).expect("valid")
    });
    let pattern = if is_program { &IN_PROGRAM } else { &IN_SCRIPT };
    pattern.find_iter(bytes).any(|found| may_be_a_command(bytes, found.start()))
        && (!is_program || STARTS_PROCESSES.is_match(bytes))
        && !is_binary(bytes)
}

/// Tests and bundles are bound to hold the word somewhere, so they need a plainer sign.
pub fn is_worth_parsing(file: &str, kind: Kind, bytes: &[u8]) -> bool {
    const LARGE_PROGRAM_BYTES: usize = 100_000;
    let needs_a_plain_sign = is_test(file) || (kind.is_program() && bytes.len() > LARGE_PROGRAM_BYTES);
    may_launch(bytes, kind.is_program())
        && (!needs_a_plain_sign || looks_like_a_launch(file, &String::from_utf8_lossy(bytes)))
}

/// Whether the name at `start` is more than part of a word, a comment, a message or a subcommand.
fn may_be_a_command(bytes: &[u8], start: usize) -> bool {
    static NOT_A_SESSION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"(?-u)^claude["'`]?,? +\[?["']?(plugins?|mcp|auth|config|update|doctor|install|--version|--help)\b"#,
        )
        .expect("valid")
    });
    let before = &bytes[start.saturating_sub(200)..start];
    let line = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii_start();
    let starts_with = |marks: &[&str]| marks.iter().any(|mark| line.starts_with(mark.as_bytes()));
    let is_comment = starts_with(&["#", "//", "/*", "* "]);
    let rest = bytes[start..].split(|&byte| byte == b'\n').next().unwrap_or_default();
    let is_message = starts_with(&["echo ", "@echo ", "printf ", "console.", "print("])
        && !line.iter().any(|byte| b"|;&`".contains(byte))
        && !line.windows(2).any(|pair| pair == b"$(")
        && !rest.iter().any(|byte| b"|>".contains(byte));
    let is_default = before.ends_with(b":-") || before.ends_with(b"\\n") || before.ends_with(b"\t-");
    let joins = before.last().is_some_and(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(byte));
    !is_comment && !is_message && (is_default || !joins) && !NOT_A_SESSION.is_match(rest)
}

/// Whether a file puts the program's name in a variable, which a file that sources it may run.
pub fn assigns_claude(bytes: &[u8]) -> bool {
    static ASSIGNMENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m-u)^[ \t]*(export )?\w+( ?[:?])? ?=[^\n.]{0,40}\bclaude\b"#).expect("valid"));
    ASSIGNMENT.is_match(bytes)
}

/// Whether running a file may change what a later launch finds: its variables, version or configuration.
pub fn may_prepare_a_launch(bytes: &[u8]) -> bool {
    static SIGN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?-u)CLAUDE_CODE_|claude\.ai/install|\.claude/(settings|agents)|\b(rm|mv|cp|ln|checkout) [^\n]*\.claude",
        )
        .expect("valid")
    });
    SIGN.is_match(bytes) || may_launch(bytes, false)
}

/// The stricter test, for whether what could not be read is worth a finding.
pub fn looks_like_a_launch(file: &str, text: &str) -> bool {
    static SIGN: LazyLock<Regex> = LazyLock::new(|| {
        let command = r#"(^|[^.\w-])claude["'`]?([ \t,]([^\n]|\\\n|,\s*\n){0,300}?)?[\s"'](-p|--print)\b"#;
        Regex::new(&format!(r"(?-u)claude[-_](agent|code)[-_]sdk|claude-code(-base)?-action|{command}")).expect("valid")
    });
    let can_start_one = || {
        [
            "subprocess\n",
            "subprocess.",
            "child_process\"",
            "child_process'",
            "execa",
            "Bun.",
            "-sdk\"",
            "-sdk'",
            "_sdk import",
        ]
        .iter()
        .any(|sign| text.contains(sign))
    };
    SIGN.is_match(text.as_bytes())
        && (!Kind::by_name("", path::name(file)).is_some_and(Kind::is_program) || can_start_one())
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
