//! Loads projects, and remembers what their files say so that each is read once.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use rayon::prelude::*;

use super::{Instruction, Project, UnseenDir};
use crate::cause::Place;
use crate::classify::{Genre, Role};
use crate::claude::configuration::{Configuration, Documents};
use crate::claude::document::Definition;
use crate::claude::layout::Layout;
use crate::claude::scope::Scope;
use crate::claude::version::Version;
use crate::launch;
use crate::policy::{Policy, workflow};
use crate::source::{Entry, Found, Id, Snapshot, path};
use crate::syntax::text;

pub struct Loader<'a> {
    policy: &'a Policy,
    pub version: Version,
    focus: &'a str,
    documents: Documents,
    roles: HashMap<(Option<Id>, String, bool), Arc<Role>>,
}

impl<'a> Loader<'a> {
    pub fn new(policy: &'a Policy, version: Version, focus: &'a str) -> Self {
        Self { policy, version, focus, documents: Documents::default(), roles: HashMap::new() }
    }

    pub fn layout(&self, snapshot: &Snapshot) -> Result<Layout> {
        Layout::of(snapshot, &|path| self.policy.ignores(path))
    }

    pub fn load(&mut self, snapshot: &Snapshot, scripts: &[String]) -> Result<Project> {
        let mut project = self.project(snapshot, &self.layout(snapshot)?)?;
        self.add_scripts(&mut project, scripts)?;
        Ok(project)
    }

    /// Everything but the scripts, which [`Self::add_scripts`] reads.
    pub fn project(&mut self, snapshot: &Snapshot, layout: &Layout) -> Result<Project> {
        let configuration = Configuration::load(snapshot, layout, self.version, &mut self.documents)?;
        let in_focus = |dir: &str| path::below(dir, self.focus).is_some();
        let nested = configuration.dirs().filter(|dir| *dir != self.focus && in_focus(dir));
        let scopes: Vec<Scope> =
            std::iter::once(self.focus).chain(nested).map(|dir| configuration.scope(dir)).collect();

        let agents =
            configuration.all_agents().map(|(dir, agent)| (dir, &agent.definition, Genre::Agent, agent.loaded()));
        let skills =
            configuration.all_skills().map(|(dir, skill)| (dir, &skill.definition, Genre::Skill, skill.loads()));
        let defined: Vec<_> =
            agents.chain(skills).filter(|(dir, ..)| in_focus(dir) || path::below(self.focus, dir).is_some()).collect();
        let roles = self.classify(defined.iter().map(|&(_, definition, genre, _)| (&**definition, genre)).collect());

        let followed = defined.iter().filter(|(.., loaded)| *loaded).map(|&(dir, definition, ..)| (dir, definition));
        let mut seen = std::collections::HashSet::new();
        let instructions = configuration.memories.iter().map(|(dir, definition)| (&**dir, definition)).chain(followed);
        let instructions =
            instructions.filter(|(dir, definition)| in_focus(dir) && seen.insert(definition.real_path.clone()));
        let instructions = instructions
            .map(|(dir, definition)| Instruction {
                dir: dir.to_owned(),
                definition: definition.clone(),
                requests: OnceLock::new(),
            })
            .collect();
        let unseen_dirs =
            layout.unseen_dirs.iter().filter(|(_, dir)| in_focus(&dir.path)).filter_map(|(holds, dir)| {
                match &dir.found {
                    Found::Unseen { path, why } => Some(UnseenDir {
                        holds: holds.clone(),
                        path: dir.path.clone(),
                        place: Place::new(path, 1),
                        why: why.clone(),
                    }),
                    _ => None,
                }
            });
        let unseen_dirs = unseen_dirs.collect();
        Ok(Project {
            snapshot: snapshot.clone(),
            configuration,
            scopes,
            instructions,
            launches: Vec::new(),
            unread_scripts: Vec::new(),
            unseen_dirs,
            forkfence_steps: Vec::new(),
            roles,
            scripts: HashMap::new(),
        })
    }

    fn classify(&mut self, definitions: Vec<(&Definition, Genre)>) -> HashMap<String, Arc<Role>> {
        let key =
            |definition: &Definition, genre| (definition.document.id, definition.name.clone(), genre == Genre::Agent);
        let role = |&(definition, genre): &(&Definition, Genre)| match self.policy.declares_reviewer(&definition.name) {
            Some(is_reviewer) => Arc::new(Role::declared(is_reviewer)),
            None => self
                .roles
                .get(&key(definition, genre))
                .cloned()
                .unwrap_or_else(|| Arc::new(Role::of(genre, &definition.name, &definition.document))),
        };
        let roles: Vec<Arc<Role>> = definitions.par_iter().with_min_len(32).map(role).collect();
        self.roles.extend(
            definitions.iter().zip(&roles).map(|(&(definition, genre), role)| (key(definition, genre), role.clone())),
        );
        definitions.iter().map(|(definition, _)| definition.path.clone()).zip(roles).collect()
    }

    /// The kind of script at a path, unless the policy or its folder rules it out.
    pub fn script_kind(&self, path: &str, entry: &Entry) -> Option<launch::Kind> {
        let kind = launch::kind(path::parent(path), path::name(path), entry)?;
        let is_ours = path::below(path, self.focus).is_some() && !path.split('/').any(launch::is_vendored);
        // No pattern may hide the workflow that runs the check.
        (is_ours && (!self.policy.ignores(path) || kind == launch::Kind::Workflow)).then_some(kind)
    }

    pub fn all_scripts(&self, snapshot: &Snapshot) -> Vec<String> {
        let mut paths = Vec::new();
        snapshot.walk(&mut |dir, name, entry| {
            paths.extend(launch::kind(dir, name, entry).map(|_| path::join(dir, name)));
            !launch::is_vendored(name)
        });
        paths
    }

    /// Those of `paths` that are scripts and mention Claude Code or forkfence.
    pub fn relevant_scripts<'p>(
        &self,
        snapshot: &Snapshot,
        paths: &'p [String],
    ) -> Result<Vec<(&'p str, launch::Kind, Id)>> {
        let script = |path: &'p String| {
            snapshot
                .entry(path)
                .and_then(|entry| Some((path.as_str(), self.script_kind(path, entry)?, entry.file_id()?)))
        };
        let mut scripts: Vec<_> = paths.iter().filter_map(script).collect();
        let ids: Vec<Id> = scripts.iter().map(|&(.., id)| id).collect();
        let relevant = snapshot.store.sift("scripts", &ids, |bytes| {
            launch::mentions_claude(bytes) || memchr::memmem::find(bytes, b"forkfence").is_some()
        })?;
        scripts.retain(|(.., id)| relevant.contains(id));
        Ok(scripts)
    }

    pub fn add_scripts(&self, project: &mut Project, paths: &[String]) -> Result<()> {
        for (path, kind, id) in self.relevant_scripts(&project.snapshot, paths)? {
            let Some(bytes) = project.snapshot.store.read(id)?.bytes() else {
                // Bundles and binaries are often this large, and are not where launches are written.
                let is_handwritten = !matches!(kind, launch::Kind::Tsx | launch::Kind::Executable);
                project
                    .unread_scripts
                    .extend(is_handwritten.then(|| (Place::new(path, 1), "it is larger than 4 MiB".to_owned())));
                continue;
            };
            let source = text::decode(&bytes);
            if kind == launch::Kind::Workflow && source.contains("forkfence") {
                project.forkfence_steps.extend(workflow::steps(path, &source));
            }
            if self.policy.ignores(path) || !launch::mentions_claude(&bytes) {
                continue;
            }
            let script = launch::read(path, kind, &source);
            project.unread_scripts.extend(script.fault.map(|(line, why)| (Place::new(path, line), why)));
            for invocation in &script.invocations {
                project.launches.push(invocation.weigh(
                    path,
                    &source,
                    &project.snapshot,
                    &project.configuration,
                    self.version,
                )?);
            }
            project.scripts.extend((!script.invocations.is_empty()).then(|| (path.to_owned(), source)));
        }
        Ok(())
    }
}
