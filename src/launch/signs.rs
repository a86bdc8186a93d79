//! Quick tests of a file's text, by which most scripts need no parsing.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::bytes::Regex;

use super::kinds::{Kind, is_binary, is_test};
use crate::source::path;

pub const LARGE_PROGRAM_BYTES: usize = 100_000;
/// The endings of the scripts that a program is seen to call, though it does not name Claude Code itself.
pub const RUN_BY_PROGRAMS: [&str; 3] = ["sh", "ps1", "py"];

/// Whether a program has a library that starts processes, and a string that names a script.
pub fn may_run_a_script(bytes: &[u8]) -> bool {
    static LIBRARY: LazyLock<AhoCorasick> = LazyLock::new(|| {
        AhoCorasick::new(["subprocess", "child_process", "execa", "os.system", "Bun.", "$`"]).expect("valid")
    });
    static SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r#"(?-u)["'`][^"'`\n]*\w\.({})[ "'`]"#, RUN_BY_PROGRAMS.join("|"))).expect("valid")
    });
    LIBRARY.is_match(bytes) && SCRIPT.is_match(bytes)
}

/// Whether a file names the program or an SDK outside a comment, and not just `.claude` or a model.
pub fn may_launch(bytes: &[u8], is_program: bool) -> bool {
    const LIBRARIES: &str = r"claude[-_](agent|code)[-_]sdk|@anthropic-ai/claude-code|claude-code(-base)?-action|claude-code-security-review";
    static IN_SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
        let program = r#"claude(\.exe|\.cmd)?([\s"'`;)}|&,\]]|$)|\$\{?\w*CLAUDE\w*\}?"?[ \t]+-|claude[\w./-]*\.ya?ml@|CLAUDE_CODE_OAUTH_TOKEN|\.github/workflows/[\w-]*review[\w-]*\.ya?ml@"#;
        Regex::new(&format!("(?-u){LIBRARIES}|{program}")).expect("valid")
    });
    static IN_PROGRAM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r#"(?-u){LIBRARIES}|claude(\.exe|\.cmd)?(["'`]| +["'\\$<{{-])"#)).expect("valid")
    });
    static STARTS_PROCESSES: LazyLock<Regex> = LazyLock::new(|| {
        let ways =
            r"subprocess|child_process|execa|spawn|[eE]xec[A-Z(]|Bun\.|Deno\.|os\.(system|popen|exec)|\$`|\brun\w*\(";
        // The project's own helper may have any name.
        let command_line = r#"claude["'`],\s*(\[|["'`]-)|\(\s*["'`]claude["'`],\s*\w*[aA]rg"#;
        Regex::new(&format!("(?-u){LIBRARIES}|{ways}|{command_line}")).expect("valid")
    });
    let pattern = if is_program { &IN_PROGRAM } else { &IN_SCRIPT };
    pattern.find_iter(bytes).any(|found| may_be_a_command(bytes, found.start(), is_program))
        && (!is_program || STARTS_PROCESSES.is_match(bytes))
        && !is_binary(bytes)
}

/// Tests and bundles are bound to hold the word somewhere, so they need a plainer sign.
pub fn is_worth_parsing(file: &str, kind: Kind, bytes: &[u8]) -> bool {
    let needs_a_plain_sign = is_test(file) || (kind.is_program() && bytes.len() > LARGE_PROGRAM_BYTES);
    // A pipeline may include a file of any name.
    let includes_files = || kind == Kind::GitLab && String::from_utf8_lossy(bytes).contains("include:");
    (may_launch(bytes, kind.is_program()) || includes_files())
        && (!needs_a_plain_sign || looks_like_a_launch(file, &String::from_utf8_lossy(bytes)))
}

/// Whether the name at `start` is more than part of a word, a comment, a message or a subcommand.
fn may_be_a_command(bytes: &[u8], start: usize, is_program: bool) -> bool {
    static NOT_A_SESSION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r#"(?-u)^claude["'`]?,? +\[?["']?(plugins?|mcp|auth|config|update|doctor|install|--version|--help)\b"#,
        )
        .expect("valid")
    });
    let before = &bytes[start.saturating_sub(200)..start];
    let line = before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default().trim_ascii_start();
    let starts_with = |marks: &[&str]| marks.iter().any(|mark| line.starts_with(mark.as_bytes()));
    let is_comment = starts_with(&["#", "//"]) || (is_program && starts_with(&["/*", "* "]));
    let rest = bytes[start..bytes.len().min(start + 2000)].split(|&byte| byte == b'\n').next().unwrap_or_default();
    let is_message = starts_with(&["echo ", "@echo ", "printf ", "console.", "print("])
        && !line.iter().any(|byte| b"|;&`".contains(byte))
        && line.iter().filter(|byte| **byte == b'(').count() <= usize::from(starts_with(&["console.", "print("]))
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

/// Whether code may ask if there is a key, or if the program is installed.
pub fn may_test_prerequisites(text: &str) -> bool {
    static SIGN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i-u)ANTHROPIC_API_KEY|CLAUDE_CODE_OAUTH_TOKEN|(-v|which|type|hash|-command)[ ("'${]+claude"#)
            .expect("valid")
    });
    SIGN.is_match(text.as_bytes())
}

/// A test that sets its own `PATH` puts a stub in the program's place.
pub fn is_stubbed_test(file: &str, bytes: &[u8]) -> bool {
    is_test(file) && memchr::memmem::find(bytes, b"PATH=").is_some()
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
