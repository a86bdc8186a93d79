//! Which files a tool has just changed that may bear on a review. Most edits end here, so git is not opened.

use std::path::{Path, PathBuf};

use super::input::HookInput;
use crate::claude::layout::is_claude_path;
use crate::launch::kinds::Kind;
use crate::policy;
use crate::source::disk::{self, relative};
use crate::source::path;

/// A prompt, an imported page or a settings file can be anywhere, and is known by one of these.
const SIGNS_IN_TEXT: [&str; 4] = ["claude", "agent", "review", "fork"];

pub struct Edited {
    /// Of the repository.
    pub root: PathBuf,
    /// Files or folders below it.
    pub paths: Vec<String>,
}

impl Edited {
    pub fn by(call: &HookInput) -> Option<Self> {
        let cwd = call.cwd.clone().unwrap_or_else(|| call.project_dir());
        let names = match call.tool_name.as_deref() {
            Some("Bash") => changed_by(call.input("command")),
            _ => vec![call.input("file_path").to_owned()],
        };
        let mut edited: Option<Self> = None;
        for name in names.iter().filter(|name| !name.is_empty()) {
            let Some(file) = real_path(&cwd.join(name)) else { continue };
            let Some(root) = file.ancestors().skip(1).find(|above| above.join(".git").exists()) else { continue };
            let path = relative(&file, root);
            let is_linked = || is_claude_path(&relative(&cwd.join(name), root));
            if may_matter(root, &path, call) || is_linked() {
                let edited = edited.get_or_insert_with(|| Self { root: root.to_owned(), paths: Vec::new() });
                edited.paths.extend((edited.root == root).then_some(path));
            }
        }
        edited
    }
}

/// The words of a command that may name files that it changes. `.claude/agents/*.md` gives its folder.
fn changed_by(command: &str) -> Vec<String> {
    let mut names = Vec::new();
    for simple in command.split([';', '&', '|', '\n']) {
        let (run, redirected) = simple.split_once('>').unwrap_or((simple, ""));
        let words = shell_words::split(run).unwrap_or_default();
        let words = Vec::from_iter(words.iter().map(String::as_str).skip_while(|word| *word == "git"));
        let is_in_place = |word: &&str| ["-i", "-pi", "--in-place"].iter().any(|flag| word.starts_with(flag));
        let changed = match &words[..] {
            ["rm" | "mv" | "chmod" | "tee", rest @ ..] => rest,
            ["sed" | "perl", rest @ ..] if rest.iter().any(is_in_place) => rest,
            ["cp" | "ln", .., last] => std::slice::from_ref(last),
            _ => &[],
        };
        names.extend(changed.iter().map(|word| (*word).to_owned()));
        names.extend(shell_words::split(redirected.trim_start_matches('>')).unwrap_or_default().into_iter().take(1));
    }
    let fixed_part =
        |name: String| name.find(['*', '?', '{']).map_or(name.clone(), |at| path::parent(&name[..at]).to_owned());
    names.into_iter().map(fixed_part).collect()
}

/// With links followed. The file itself may be gone.
fn real_path(file: &Path) -> Option<PathBuf> {
    let (above, real) = file.ancestors().find_map(|above| Some((above, above.canonicalize().ok()?)))?;
    Some(real.components().chain(file.strip_prefix(above).ok()?.components()).collect())
}

fn may_matter(root: &Path, file: &str, call: &HookInput) -> bool {
    let (dir, name) = (path::parent(file), path::name(file));
    let is_in_a_plugin = || path::ancestors(dir).any(|above| root.join(above).join(".claude-plugin").exists());
    let signs: &[&str] = match (Kind::by_name(dir, name), name.rsplit_once('.').map(|(_, ending)| ending)) {
        _ if is_claude_path(file) || file == policy::PATH || matches!(file, ".github" | ".github/workflows") => {
            return true;
        }
        (Some(kind), _) if kind.is_program() => &["claude"],
        // It may call a script that starts Claude Code, and never name it.
        (Some(_), _) => return true,
        (None, Some("md" | "json")) if is_in_a_plugin() => return true,
        (None, None | Some("md" | "json" | "txt" | "env" | "envrc" | "yml" | "yaml")) => &SIGNS_IN_TEXT,
        (None, Some(_)) => return false,
    };
    let on_disk = root.join(file);
    let now = on_disk.is_file().then(|| disk::read(&on_disk, disk::Kind::File).ok()?.bytes()).flatten();
    let before = [call.input("old_string"), call.tool_response["originalFile"].as_str().unwrap_or_default()];
    let texts = [file.as_bytes(), now.as_deref().unwrap_or_default(), before[0].as_bytes(), before[1].as_bytes()];
    let has_a_sign = |text: Vec<u8>| signs.iter().any(|sign| memchr::memmem::find(&text, sign.as_bytes()).is_some());
    texts.into_iter().map(<[u8]>::to_ascii_lowercase).any(has_a_sign)
}
