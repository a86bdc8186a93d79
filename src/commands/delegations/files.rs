//! Finds a project's transcripts, and reads each with what its name and its `.meta.json` say.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use walkdir::{DirEntry, WalkDir};

use super::transcript::Transcript;
use crate::commands::running::surroundings::config_dir;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meta {
    pub agent_type: Option<String>,
    pub is_fork: bool,
    pub tool_use_id: Option<String>,
    pub description: Option<String>,
}

pub struct Conversation {
    pub session: String,
    /// A child's id and its `.meta.json`. `None` for the main conversation.
    pub child: Option<(String, Meta)>,
    pub transcript: Transcript,
}

/// The transcripts for `dir`, and the project if `dir` is one and not a folder of transcripts.
pub fn locate(dir: &Path) -> Result<(Vec<PathBuf>, Option<PathBuf>)> {
    let dir = dir.canonicalize().with_context(|| format!("cannot open {}", dir.display()))?;
    let slug: String = dir.to_string_lossy().chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    let stored = config_dir().map(|config| config.join("projects").join(slug)).unwrap_or_default();
    let is_project = stored.is_dir()
        || dir.join(".git").exists()
        || (dir.join(".claude").exists() && !dir.join(".claude/projects").exists());
    let top = if is_project { &stored } else { &dir };
    let walk = WalkDir::new(top).sort_by_file_name().into_iter();
    let paths: Vec<PathBuf> = walk
        .flatten()
        .map(DirEntry::into_path)
        .filter(|path| path.extension().is_some_and(|ending| ending == "jsonl") && path.is_file())
        .collect();
    ensure!(
        !paths.is_empty(),
        "there are no transcripts in {}; run this in the folder where Claude Code was started, or name a folder of transcripts",
        top.display()
    );
    Ok((paths, is_project.then_some(dir)))
}

pub fn read(path: &Path) -> Conversation {
    let name = |path: &Path| path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let mut transcript = File::open(path)
        .and_then(|file| Transcript::read(BufReader::with_capacity(256 << 10, file)))
        .unwrap_or_else(|_| {
            let mut unread = Transcript::default();
            unread.skipped.unreadable_files = 1;
            unread
        });
    let Some(session) = path.ancestors().find(|above| above.ends_with("subagents")).and_then(Path::parent) else {
        return Conversation { session: name(path), child: None, transcript };
    };
    let meta =
        std::fs::read(path.with_extension("meta.json")).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    transcript.skipped.unreadable_files += u64::from(meta.is_none());
    Conversation {
        session: name(session),
        child: Some((name(path).trim_start_matches("agent-").to_owned(), meta.unwrap_or_default())),
        transcript,
    }
}
