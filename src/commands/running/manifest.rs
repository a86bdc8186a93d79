//! The record of which files were in force at one delegation. This is format 1.
//!
//! Each call gets a file of its own, renamed into place, so hooks that run at once cannot collide.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

use super::surroundings::{Surroundings, config_dir};
use crate::base::variables::path_variable;
use crate::claude::FORK_VARIABLE;
use crate::claude::document::Document;
use crate::claude::settings::{Settings, State};
use crate::claude::version::Version;
use crate::source::syntax::text;
use crate::source::{Blob, sha256};

const FORMAT: u32 = 1;
const MANAGED_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else if cfg!(windows) {
    r"C:\Program Files\ClaudeCode\managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

#[derive(Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    recorded_at: String,
    /// Within each kind, from the highest precedence to the lowest.
    files: Vec<File>,
}

#[derive(Serialize, Deserialize)]
struct File {
    /// `settings`, `agent` or `instructions`.
    kind: String,
    /// `managed`, `project` or `user`.
    level: String,
    path: PathBuf,
    sha256: String,
    loads: bool,
    /// What it defines that another file can take over: an agent's name, or the fork variable.
    defines: Option<String>,
    shadowed_by: Option<PathBuf>,
}

fn location(session: &str, call: &str) -> Result<PathBuf> {
    let state = path_variable("XDG_STATE_HOME");
    let state = state
        .or_else(|| Some(std::env::home_dir()?.join(".local/state")))
        .context("neither HOME nor XDG_STATE_HOME is set")?;
    let is_name = |id: &str| {
        !id.is_empty()
            && id.len() < 200
            && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'))
    };
    anyhow::ensure!(is_name(session) && is_name(call), "the call has no plain `session_id` and `tool_use_id`");
    Ok(state.join("forkfence/manifests").join(session).join(format!("{call}.json")))
}

/// `None` if the hook recorded nothing for this call.
pub fn read(session: &str, call: &str) -> Result<Option<Manifest>> {
    let Some(bytes) = location(session, call).ok().and_then(|path| std::fs::read(path).ok()) else { return Ok(None) };
    let manifest: Manifest = serde_json::from_slice(&bytes)?;
    anyhow::ensure!(manifest.format == FORMAT, "the manifest needs a newer forkfence");
    Ok(Some(manifest))
}

pub fn record(session: &str, call: &str, Surroundings { root, project }: &Surroundings) -> Result<()> {
    let target = location(session, call)?;
    let (scope, user) = (&project.scopes[0], config_dir()?);
    let in_project = |path: &String| ("project", root.join(path));
    let personal = |path: PathBuf| ("user", path);

    let settings = [("managed", MANAGED_SETTINGS.into())]
        .into_iter()
        .chain(scope.settings.iter().map(|layer| in_project(&layer.path)))
        .chain([personal(user.join("settings.json"))]);
    let agents = scope
        .roster
        .agents
        .iter()
        .rev()
        .map(|agent| in_project(&agent.definition.path))
        .chain(markdown_below(&user.join("agents")).map(personal));
    let memories = project.configuration.memories.iter().rev().map(|(_, memory)| in_project(&memory.path));
    let instructions = memories
        .chain(std::iter::once(user.join("CLAUDE.md")).chain(markdown_below(&user.join("rules"))).map(personal));
    let mut files: Vec<File> = Vec::new();
    for (kind, (level, path)) in settings
        .map(|file| ("settings", file))
        .chain(agents.map(|file| ("agent", file)))
        .chain(instructions.map(|file| ("instructions", file)))
    {
        let Some(mut file) =
            describe(kind, level, path).filter(|file| !files.iter().any(|known| known.path == file.path))
        else {
            continue;
        };
        let winner = files
            .iter()
            .find(|earlier| earlier.kind == kind && earlier.defines.is_some() && earlier.defines == file.defines);
        file.shadowed_by = winner.map(|winner| winner.path.clone());
        files.push(file);
    }

    let dir = target.parent().unwrap_or(&target);
    std::fs::create_dir_all(dir)?;
    let mut temporary = tempfile::NamedTempFile::new_in(dir)?;
    temporary.write_all(&serde_json::to_vec(&Manifest {
        format: FORMAT,
        recorded_at: jiff::Timestamp::now().to_string(),
        files,
    })?)?;
    temporary.persist(&target)?;
    Ok(())
}

fn describe(kind: &str, level: &str, path: PathBuf) -> Option<File> {
    let bytes = path.is_file().then(|| std::fs::read(&path).ok())??;
    let (loads, defines) = match kind {
        "settings" => {
            let settings = Settings::read("", Blob::new(&bytes), Version::MEASURED);
            (
                settings.state == State::Loaded,
                settings.env.contains_key(FORK_VARIABLE).then(|| FORK_VARIABLE.to_owned()),
            )
        }
        "agent" => {
            let agent = crate::claude::agent::Agent::in_project(
                String::new(),
                String::new(),
                Document::from_text(text::decode_utf8(&bytes)).into(),
            );
            (agent.loaded(), agent.loaded().then(|| agent.definition.name.clone()))
        }
        _ => (true, None),
    };
    Some(File {
        kind: kind.to_owned(),
        level: level.to_owned(),
        path,
        sha256: sha256(&bytes).to_string(),
        loads,
        defines,
        shadowed_by: None,
    })
}

/// The last in order first, since that one wins a name.
fn markdown_below(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let walk = WalkDir::new(dir).follow_links(true).sort_by(|a, b| b.file_name().cmp(a.file_name())).into_iter();
    walk.flatten().map(DirEntry::into_path).filter(|path| path.extension().is_some_and(|ending| ending == "md"))
}
