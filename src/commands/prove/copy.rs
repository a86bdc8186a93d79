//! A temporary copy of a project's configuration, with whatever would run or connect made inert.
//!
//! Keys are renamed and not removed, so that a file that loads still loads and one that does not
//! still does not.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, bail};

use super::api::{AGENT_MARK, TASK_MARK};
use crate::claude::document::Document;
use crate::claude::layout::Layout;
use crate::claude::{FOREGROUND_VARIABLE, FORK_VARIABLE};
use crate::map::Map;
use crate::source::syntax::{Member, Node, Value, json, text};
use crate::source::{Entry, Found, Snapshot, path};

/// Frontmatter that would need a commit, a file or a person before the child could start.
const PRECONDITIONS: [&str; 3] = ["isolation", "disable-model-invocation", "paths"];

pub fn write(snapshot: &Snapshot, project: &Map, target: &Path, run_project_code: bool) -> Result<()> {
    let layout = Layout::of(snapshot, &|_| false)?;
    let settings: HashSet<&str> = layout
        .folders
        .values()
        .flat_map(|folder| folder.settings.iter().chain(&folder.local_settings))
        .map(|file| file.real_path())
        .collect();
    let skills =
        project.configuration.all_skills().map(|(_, skill)| (&*skill.definition.real_path, TASK_MARK.to_owned()));
    let agents = project.configuration.all_agents().filter(|(_, agent)| agent.loaded());
    let agents =
        agents.map(|(_, agent)| &*agent.definition.real_path).map(|path| (path, format!("{AGENT_MARK}{path}")));
    let marks: HashMap<&str, String> = agents.chain(skills).collect();
    let watched: HashSet<&str> = layout.watched().collect();
    let (mut files, mut links) = (Vec::new(), Vec::new());
    snapshot.walk(&mut |dir, name, entry| {
        let path = path::join(dir, name);
        let is_wanted = (watched.contains(&*path) || path.split('/').any(|part| part == ".claude"))
            && (name != ".mcp.json" || run_project_code);
        match *entry {
            Entry::File { id, .. } if is_wanted => files.push((path, id)),
            Entry::Symlink(id) if name != ".mcp.json" => links.push((path, id)),
            _ => {}
        }
        Ok(true)
    })?;
    for (path, id) in files {
        let Some(bytes) = snapshot.store.read(id)?.bytes() else { continue };
        // A plugin's manifest and its hooks name commands as settings do.
        let mut inert = if settings.contains(&*path) || (watched.contains(&*path) && path.ends_with(".json")) {
            inert_settings(&bytes, run_project_code)?
        } else if watched.contains(&*path) {
            inert_markdown(&path, &bytes, run_project_code)?
        } else {
            bytes.to_vec()
        };
        if let Some(mark) = marks.get(&*path) {
            inert.extend(format!("\n\n{mark}\n").bytes());
        }
        std::fs::create_dir_all(target.join(path::parent(&path)))?;
        std::fs::write(target.join(&path), inert)?;
        #[cfg(unix)]
        std::fs::set_permissions(
            target.join(&path),
            std::os::unix::fs::PermissionsExt::from_mode(if run_project_code { 0o700 } else { 0o600 }),
        )?;
    }
    // Links come last, so that nothing is written through one.
    for (path, id) in links {
        if !matches!(snapshot.resolve(&path)?, Found::Unseen { .. }) {
            std::fs::create_dir_all(target.join(path::parent(&path)))?;
            link(&String::from_utf8_lossy(&snapshot.store.read(id)?.bytes().unwrap_or_default()), &target.join(&path))?;
        }
    }
    Ok(())
}

fn link(to: &str, at: &Path) -> std::io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(to, at);
    #[cfg(windows)]
    return std::os::windows::fs::symlink_file(to, at);
}

pub fn inert_settings(bytes: &[u8], run_project_code: bool) -> Result<Vec<u8>> {
    let source = text::decode(bytes);
    let Some(root) = json::parse_leniently(&source) else {
        anyhow::ensure!(
            json::parse(&source).is_err_and(|invalid| !invalid.error.over_limit),
            "a settings file is too large or nests too deeply to be made safe to run"
        );
        return Ok(bytes.to_vec());
    };
    let mut edits: Vec<(Range<usize>, &str)> = Vec::new();
    let rename = |member: &Member| (member.key_span.start + 1..member.key_span.start + 1, "inert_");
    for member in root.members() {
        let names_a_program =
            ["Helper", "Refresh", "Export", "Wrapper"].iter().any(|ending| member.key.ends_with(ending))
                && !run_project_code;
        let restricts_the_run = ["forceLogin", "required", "minimumVersion", "autoMemoryDirectory"]
            .iter()
            .any(|start| member.key.starts_with(start));
        match &*member.key {
            // Any variable might name another address, a proxy or a library to load.
            "env" => edits.extend(
                member
                    .value
                    .members()
                    .iter()
                    .filter(|variable| ![FORK_VARIABLE, FOREGROUND_VARIABLE].contains(&&*variable.key))
                    .map(rename),
            ),
            _ if (names_a_program || restricts_the_run) && member.value.as_str().is_some() => {
                edits.push(rename(member))
            }
            "enabledPlugins" | "sandbox" => edits.extend(
                member
                    .value
                    .members()
                    .iter()
                    .filter(|flag| flag.value.value == Value::Bool(true))
                    .map(|flag| (flag.value.span.clone(), "false")),
            ),
            _ => {}
        }
        if !run_project_code {
            commands(&member.value, &mut edits);
        }
    }
    if edits.is_empty() {
        return Ok(bytes.to_vec());
    }
    edits.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
    let edited = edits.into_iter().fold(source, |source, (span, with)| text::splice(&source, span, with));
    let units = || std::iter::once(0xFEFF).chain(edited.encode_utf16());
    Ok(match bytes {
        [0xFF, 0xFE, ..] => units().flat_map(u16::to_le_bytes).collect(),
        [0xFE, 0xFF, ..] => units().flat_map(u16::to_be_bytes).collect(),
        [0xEF, 0xBB, 0xBF, ..] => format!("\u{feff}{edited}").into_bytes(),
        _ => edited.into_bytes(),
    })
}

/// Every `command` at any depth becomes one that does nothing.
fn commands(node: &Node, edits: &mut Vec<(Range<usize>, &'static str)>) {
    for member in node.members() {
        match member.value.as_str() {
            Some(command) if member.key == "command" && !command.is_empty() => {
                edits.push((member.value.span.clone(), "\"true\""))
            }
            _ => commands(&member.value, edits),
        }
    }
    node.items().iter().for_each(|item| commands(item, edits));
}

fn inert_markdown(path: &str, bytes: &[u8], run_project_code: bool) -> Result<Vec<u8>> {
    let mut copy = bytes.to_vec();
    let keys = PRECONDITIONS.iter().chain((!run_project_code).then_some(&"mcpServers"));
    let fields = |bytes: &[u8]| Document::from_text(text::decode_utf8(bytes));
    let original = fields(bytes);
    for key in keys.filter(|key| original.field(key).is_some()) {
        let places: Vec<usize> = memchr::memmem::find_iter(bytes, key)
            .filter(|at| matches!(bytes.get(at + key.len()), Some(b':' | b'"' | b'\'' | b' ')))
            .collect();
        places
            .into_iter()
            .filter(|at| *at == 0 || b"\n\r\t \"'{,".contains(&bytes[at - 1]))
            .for_each(|at| copy[at] = b'X');
    }
    if !run_project_code && fields(&copy).field("mcpServers").is_some() {
        bail!("{path} names MCP servers in a way that cannot be switched off; pass --run-project-code to let them run");
    }
    Ok(copy)
}
