//! The search of a snapshot for what Claude Code would open.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::{Components, Folder, Layout, Located, MEMORY_FILES, Memory, is_claude_path};
use crate::claude::{SETTINGS_PATH, imports};
use crate::source::syntax::{Node, text};
use crate::source::{Allowance, Dir, Entry, Found, Snapshot, Unseen, path};

/// Files that people write in the belief that they are settings.
const MISPLACED_SETTINGS: [&str; 7] = [
    "settings.jsonc",
    "settings.json5",
    "Settings.json",
    "setting.json",
    "managed-settings.json",
    "config.json",
    "settings.local.jsonc",
];
/// Claude Code follows imports this many steps from a memory file.
const MAX_IMPORT_HOPS: usize = 5;
const MAX_FILES: usize = 50_000;
const MAX_FILES_OF_A_FOLDER: usize = 1_000;
const MAX_SCOPES: usize = 2_000;

impl Layout {
    pub fn of(snapshot: &Snapshot, is_ignored: &dyn Fn(&str) -> bool) -> Result<Self> {
        let (mut dirs, mut memories, mut first_reads) = (BTreeSet::new(), Vec::new(), Vec::new());
        let mut allowance = Allowance::new(MAX_FILES, "agents, skills, commands and instructions");
        snapshot.walk(&mut |dir, name, entry| {
            let is_scope = matches!(name, ".claude" | ".claude-plugin");
            if is_scope && (dir.is_empty() || !is_ignored(&path::join(dir, SETTINGS_PATH))) {
                allowance.spend(dir)?;
                dirs.insert(dir.to_owned());
            } else if MEMORY_FILES.contains(&name) && !is_ignored(&path::join(dir, name)) {
                allowance.spend(dir)?;
                memories.push((
                    dir.strip_suffix(".claude").map_or(dir, |dir| dir.trim_end_matches('/')).to_owned(),
                    path::join(dir, name),
                ));
                first_reads.extend(entry.file_id());
            }
            match entry {
                Entry::Symlink(id) if is_claude_path(&path::join(dir, name)) => first_reads.push(*id),
                Entry::File { id, .. }
                    if dir.ends_with(".claude") && name.ends_with(".json")
                        || dir.ends_with(".claude-plugin")
                        || name == "hooks.json" =>
                {
                    first_reads.push(*id)
                }
                _ => {}
            }
            Ok(name != "node_modules")
        })?;
        snapshot.store.prefetch(first_reads)?;

        let mut finder = Finder { snapshot, is_ignored, layout: Self::default(), allowance };
        for (dir, path) in memories {
            finder.layout.memories.extend(finder.file(&path)?.map(|file| Memory { dir, file }));
        }
        finder.follow_imports()?;
        let offered = finder.marketplaces(&dirs)?;
        dirs.extend(offered);
        ensure!(
            dirs.len() <= MAX_SCOPES,
            "more than {MAX_SCOPES} folders have a `.claude`; leave some out with `ignore` in the policy"
        );
        for dir in dirs {
            let folder = finder.folder(&dir)?;
            finder.layout.folders.insert(dir, folder);
        }
        Ok(finder.layout)
    }
}

pub(super) struct Finder<'a> {
    pub snapshot: &'a Snapshot,
    pub is_ignored: &'a dyn Fn(&str) -> bool,
    pub layout: Layout,
    allowance: Allowance,
}

impl Finder<'_> {
    pub fn file(&self, path: &str) -> Result<Option<Located>> {
        Ok(match self.snapshot.resolve(path)? {
            Found::Dir { .. } | Found::Missing => None,
            found => Some(Located { path: path.to_owned(), found }),
        })
    }

    fn folder(&mut self, dir: &str) -> Result<Folder> {
        let claude = path::join(dir, ".claude");
        let inside = |name: &str| path::join(&claude, name);
        let misplaced = MISPLACED_SETTINGS.iter().map(|name| inside(name)).chain([path::join(dir, ".claude.json")]);
        let misplaced: Vec<_> = misplaced.map(|path| self.file(&path)).collect::<Result<_>>()?;
        for (_, file) in self.markdown_below(&inside("rules"), "rules")? {
            self.layout.memories.push(Memory { dir: dir.to_owned(), file });
        }
        self.layout.consulted.insert(path::join(dir, ".mcp.json"));
        for memory in ["agent-memory", "agent-memory-local"] {
            let files = self.files_below(&inside(memory))?;
            self.layout.consulted.extend(files.into_iter().map(|file| file.path));
        }
        Ok(Folder {
            settings: self.file(&inside("settings.json"))?,
            local_settings: self.file(&inside("settings.local.json"))?,
            misplaced_settings: misplaced.into_iter().flatten().filter(|file| file.id().is_some()).collect(),
            own: self.components(&claude, None)?,
            plugin: self.plugin(dir)?,
        })
    }

    pub fn components(&mut self, base: &str, manifest: Option<&Node>) -> Result<Components> {
        let places = |kind: &str| -> Vec<String> {
            let named = manifest.and_then(|manifest| manifest.get(kind)).filter(|node| !node.is_map());
            let paths = named
                .map_or(&[][..], Node::one_or_many)
                .iter()
                .filter_map(Node::as_str)
                .filter_map(|relative| path::normalize(&path::join(base, relative)));
            // A manifest's own list replaces the usual folder, except for skills.
            (named.is_none() || kind == "skills").then(|| path::join(base, kind)).into_iter().chain(paths).collect()
        };
        let mut components = Components::default();
        for place in places("agents") {
            components.agents.extend(self.markdown_below(&place, "agents")?);
        }
        for place in places("commands") {
            components.commands.extend(as_commands(self.markdown_below(&place, "commands")?));
        }
        for place in places("skills") {
            let Some(dir) = self.dir(&place, "skills")? else { continue };
            for (name, _) in dir.1.entries() {
                self.allowance.spend(&path::join(&dir.0, name))?;
                self.add_skill(&path::join(&place, name), &mut components)?;
            }
            // A manifest may name one skill's own folder.
            if place != path::join(base, "skills") {
                self.add_skill(&place, &mut components)?;
            }
        }
        let workflows = path::join(base, "workflows");
        if let Found::Dir { dir, .. } = self.snapshot.resolve(&workflows)? {
            for (name, _) in dir.entries().filter(|(name, _)| name.ends_with(".js")) {
                let path = path::join(&workflows, name);
                self.allowance.spend(&path)?;
                components.workflows.extend(self.file(&path)?.filter(|_| !(self.is_ignored)(&path)));
            }
        }
        Ok(components)
    }

    fn add_skill(&mut self, folder: &str, components: &mut Components) -> Result<()> {
        let Some(file) = self.file(&path::join(folder, "SKILL.md"))? else { return Ok(()) };
        if (self.is_ignored)(&file.path) || components.side_files.contains_key(&file.path) {
            return Ok(());
        }
        let mut side_files = self.files_below(folder)?;
        side_files.retain(|side| side.path.ends_with(".md") && path::name(&side.path) != "SKILL.md");
        components.side_files.insert(file.path.clone(), side_files.into());
        components.skills.push((path::name(folder).to_owned(), file));
        Ok(())
    }

    /// Plain files at any depth, by their real paths.
    fn files_below(&self, folder: &str) -> Result<Vec<Located>> {
        let (Found::Dir { mut path, dir }, mut files) = (self.snapshot.resolve(folder)?, Vec::new()) else {
            return Ok(Vec::new());
        };
        dir.walk(&mut path, &mut |dir, name, entry| {
            let path = path::join(dir, name);
            if let Some(id) = entry.file_id()
                && !(self.is_ignored)(&path)
            {
                files.push(Located { found: Found::File { path: path.clone(), id }, path });
            }
            Ok(name != "node_modules" && files.len() < MAX_FILES_OF_A_FOLDER)
        })?;
        Ok(files)
    }

    fn dir(&mut self, path: &str, kind: &str) -> Result<Option<(String, Arc<Dir>)>> {
        match self.snapshot.resolve(path)? {
            Found::Dir { path, dir } => return Ok(Some((path, dir))),
            found @ Found::Unseen { .. } => {
                self.layout.unseen_dirs.push((kind.to_owned(), Located { path: path.to_owned(), found }))
            }
            _ => {}
        }
        Ok(None)
    }

    /// Each `.md` file at any depth, with its path below `top`, in the order that Claude Code loads them.
    fn markdown_below(&mut self, top: &str, kind: &str) -> Result<Vec<(String, Located)>> {
        if top.ends_with(".md") {
            return Ok(self.file(top)?.map(|file| (path::name(top).to_owned(), file)).into_iter().collect());
        }
        let mut files = Vec::new();
        let mut entered = HashSet::new();
        let mut pending: std::collections::VecDeque<_> =
            self.dir(top, kind)?.map(|(real, dir)| (String::new(), real, dir)).into_iter().collect();
        while let Some((below, real, dir)) = pending.pop_front() {
            if !entered.insert(real.clone()) {
                continue;
            }
            for (name, entry) in dir.entries() {
                let (relative, here) = (path::join(&below, name), path::join(&real, name));
                let path = path::join(top, &relative);
                self.allowance.spend(if path.len() > here.len() { &path } else { &here })?;
                let found = match entry {
                    _ if (self.is_ignored)(&path) => continue,
                    Entry::File { id, .. } => Found::File { path: here, id: *id },
                    Entry::Dir(dir) => Found::Dir { path: here, dir: dir.clone() },
                    Entry::Submodule => Found::Unseen { path: here, why: Unseen::Submodule },
                    Entry::Symlink(_) => self.snapshot.resolve(&here)?,
                };
                match found {
                    Found::Dir { path, dir } => pending.push_back((relative, path, dir)),
                    found if name.ends_with(".md") => files.push((relative, Located { path, found })),
                    found @ Found::Unseen { .. } => {
                        self.layout.unseen_dirs.push((kind.to_owned(), Located { path, found }))
                    }
                    _ => {}
                }
            }
        }
        files.sort_by(|a, b| a.0.cmp(&b.0));
        Ok(files)
    }

    fn follow_imports(&mut self) -> Result<()> {
        let mut seen = HashSet::new();
        self.layout.memories.retain(|memory| seen.insert(memory.file.real_path().to_owned()));
        let (mut done, mut candidates) = (0, Allowance::new(MAX_FILES, "`@` imports"));
        for _ in 0..MAX_IMPORT_HOPS {
            let round = &self.layout.memories[done..];
            self.snapshot.store.prefetch(round.iter().filter_map(|memory| memory.file.id()))?;
            let mut imported = Vec::new();
            for memory in round {
                let bytes = memory
                    .file
                    .id()
                    .map(|id| self.snapshot.store.read(id))
                    .transpose()?
                    .and_then(|blob| blob.bytes())
                    .unwrap_or_default();
                for path in imports::of(memory.file.real_path(), &text::decode_utf8(&bytes)) {
                    candidates.spend(&path)?;
                    let file = self.file(&path)?.filter(|file| {
                        file.id().is_some() && !(self.is_ignored)(&path) && seen.insert(file.real_path().to_owned())
                    });
                    file.iter().try_for_each(|file| self.allowance.spend(file.real_path()))?;
                    imported.extend(file.map(|file| Memory { dir: memory.dir.clone(), file }));
                }
            }
            done = self.layout.memories.len();
            self.layout.memories.append(&mut imported);
        }
        Ok(())
    }
}

/// Names commands by their path. A folder with a `SKILL.md` is one command, whatever else it holds.
fn as_commands(files: Vec<(String, Located)>) -> Vec<(String, Located)> {
    let is_skill = |relative: &str| path::name(relative).eq_ignore_ascii_case("skill.md") && relative.contains('/');
    let skill_dirs: HashSet<String> = files
        .iter()
        .filter(|(relative, _)| is_skill(relative))
        .map(|(relative, _)| path::parent(relative).to_owned())
        .collect();
    let name = |relative: &str| match path::parent(relative) {
        dir if is_skill(relative) => Some(dir.replace('/', ":")),
        dir if skill_dirs.contains(dir) => None,
        _ => Some(relative.strip_suffix(".md")?.replace('/', ":")),
    };
    files.into_iter().filter_map(|(relative, file)| Some((name(&relative)?, file))).collect()
}
