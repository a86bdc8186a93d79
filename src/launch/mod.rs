//! Places in scripts and workflows that start Claude Code unattended.
//!
//! Each kind of file is read into [`Invocation`]s, which [`posture`] weighs against the settings.

mod command;
mod grammar;
mod posture;
mod program;
mod recipes;
mod script;
mod shell;
mod workflow;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use regex::bytes::Regex;

use crate::claude::flags::Word;
use crate::claude::version::Version;
use crate::source::{Entry, path};
pub use posture::Launch;
use script::Script;

/// The repository's root, as a script would see it.
const ROOT: &str = "/\u{E000}";
const MAX_SCRIPT_BYTES: usize = 1 << 20;
const MAX_LAUNCHES: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Shell,
    Workflow,
    Makefile,
    Justfile,
    PackageJson,
    Python,
    TypeScript,
    Tsx,
    /// An executable with no ending, to be told by its first line.
    Executable,
}

/// How a launch is written, which decides how to advise on it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Style {
    #[default]
    Command,
    Action,
    Sdk,
}

#[derive(Clone, Debug, Default)]
pub struct Invocation {
    line: u32,
    style: Style,
    in_program: bool,
    args: Vec<Word>,
    env: BTreeMap<String, Word>,
    /// The environment holds entries that cannot be known.
    env_unknown: bool,
    /// Absolute, below [`ROOT`] if it is in the repository.
    cwd: Word,
    /// The folder below [`ROOT`] that a workflow checks the repository out to.
    checkout: String,
    version: Option<Version>,
    user_settings: Option<Word>,
    output: Output,
}

/// What becomes of what a launch prints.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
enum Output {
    #[default]
    Shown,
    Consumed,
    FirstResultTaken,
}

/// Folders of other people's code.
pub fn is_vendored(name: &str) -> bool {
    matches!(name, "node_modules" | "vendor" | ".venv" | "venv" | "site-packages" | ".yarn")
}

pub fn kind(dir: &str, name: &str, entry: &Entry) -> Option<Kind> {
    let Entry::File { executable, .. } = entry else { return None };
    Some(match (name, name.rsplit_once('.').map(|(_, ending)| ending)) {
        (_, Some("sh" | "bash" | "zsh")) => Kind::Shell,
        ("action.yml" | "action.yaml", _) => Kind::Workflow,
        (_, Some("yml" | "yaml")) if dir == ".github/workflows" => Kind::Workflow,
        ("Makefile" | "makefile" | "GNUmakefile", _) | (_, Some("mk")) => Kind::Makefile,
        ("justfile" | "Justfile", _) | (_, Some("justfile" | "just")) => Kind::Justfile,
        ("package.json", _) => Kind::PackageJson,
        (_, Some("py")) => Kind::Python,
        _ if name.ends_with(".d.ts") || name.ends_with(".min.js") => return None,
        (_, Some("ts" | "mts" | "cts")) => Kind::TypeScript,
        (_, Some("js" | "mjs" | "cjs" | "jsx" | "tsx")) => Kind::Tsx,
        (_, None) if *executable || matches!(path::name(dir), "bin" | "scripts" | "hooks" | ".husky" | ".githooks") => {
            Kind::Executable
        }
        _ => return None,
    })
}

/// The quick test that decides whether a script is read at all.
pub fn mentions_claude(bytes: &[u8]) -> bool {
    static CLAUDE: LazyLock<Finder> = LazyLock::new(|| Finder::new("claude"));
    CLAUDE.find(bytes).is_some() && !bytes[..bytes.len().min(512)].contains(&0)
}

pub fn read(path: &str, kind: Kind, text: &str) -> Script {
    static LOOKS_LIKE_A_LAUNCH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?s-u)claude[-_](agent|code)[-_]sdk|claude-code|(^|[^.\w-])claude["'`]?([\s,].{0,300}?)?[\s"'](-p|--print)\b"#).expect("valid")
    });
    let mut script = Script::default();
    let text = &text.replace("\r\n", "\n");
    let first_line = text.lines().next().unwrap_or_default();
    match kind {
        _ if text.len() > MAX_SCRIPT_BYTES => script.fail(1, "it is larger than 1 MiB"),
        Kind::Executable if first_line.starts_with("#!") && first_line.contains("python") => {
            return read(path, Kind::Python, text);
        }
        Kind::Executable
            if first_line.starts_with("#!")
                && ["node", "bun", "deno", "tsx"].iter().any(|name| first_line.contains(name)) =>
        {
            return read(path, Kind::TypeScript, text);
        }
        Kind::Executable
            if !(path.contains(".husky/") || first_line.starts_with("#!") && first_line.contains("sh")) => {}
        Kind::Shell | Kind::Executable => shell::run(text, 1, &mut shell::Environment::of_script(path), &mut script),
        Kind::Workflow => workflow::read(path, text, &mut script),
        Kind::Makefile => recipes::make::read(path, text, &mut script),
        Kind::Justfile => recipes::just::read(path, text, &mut script),
        Kind::PackageJson => recipes::package::read(path, text, &mut script),
        Kind::Python | Kind::TypeScript | Kind::Tsx => program::read(path, kind, text, &mut script),
    }
    if let Some(first_over) = script.invocations.get(MAX_LAUNCHES) {
        script.fail(first_over.line, format!("it has more than {MAX_LAUNCHES} launches"));
        script.invocations.truncate(MAX_LAUNCHES);
    }
    // A file that only names `.claude` hides no launch by failing to parse.
    script.fault =
        script.fault.take().filter(|_| !script.invocations.is_empty() || LOOKS_LIKE_A_LAUNCH.is_match(text.as_bytes()));
    script.invocations.sort_by_key(|invocation| invocation.line);
    script
}

fn absolute(path: &str) -> String {
    format!("{ROOT}/{path}")
}

/// Where `cd target` leads from `cwd`.
fn change_dir(cwd: &Word, target: &Word) -> Word {
    match &*target.text {
        "" | "." => cwd.clone(),
        text if text.starts_with(['/', '~']) || !target.is_known() => target.clone(),
        text => Word::new(format!("{}/{text}", cwd.text), target.line),
    }
}

impl Invocation {
    /// The repository's path for an absolute one, if it lies inside.
    fn in_repository(&self, absolute: &str) -> Option<String> {
        path::below(&path::normalize(absolute.strip_prefix(ROOT)?)?, &self.checkout).map(str::to_owned)
    }
}
