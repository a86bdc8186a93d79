//! Loads projects, and remembers what their files say so that each is read once.

use std::sync::{Arc, LazyLock, OnceLock};

use anyhow::{Result, ensure};
use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};
use memchr::memmem::Finder;
use parking_lot::Mutex;

use super::{Instruction, Project, Study, UnseenDir};
use crate::base::cause::Place;
use crate::base::parallel;
use crate::claude::configuration::{Configuration, Documents};
use crate::claude::document::Definition;
use crate::claude::layout::Layout;
use crate::claude::scope::Scope;
use crate::claude::version::Version;
use crate::language::roles::{Genre, Role};
use crate::launch;
use crate::policy::{Policy, workflow};
use crate::source::syntax::text;
use crate::source::{Allowance, Entry, Found, Id, Snapshot, path};

const MAX_LAUNCHES: usize = 10_000;
const MAX_SCRIPTS: usize = 500_000;
/// Each scope counts what it inherits again.
const MAX_DEFINITIONS_IN_SCOPES: usize = 150_000;

/// A file, its name and its genre. Instructions have no genre.
type StudyKey = (Option<Id>, String, Option<Genre>);

pub struct Loader<'a> {
    policy: &'a Policy,
    pub version: Version,
    focus: &'a str,
    documents: Documents,
    studies: Mutex<HashMap<StudyKey, Arc<Study>>>,
}

impl<'a> Loader<'a> {
    pub fn new(policy: &'a Policy, version: Version, focus: &'a str) -> Self {
        Self { policy, version, focus, documents: Documents::default(), studies: Mutex::default() }
    }

    /// Lets go of what was loaded, so that the report need not wait for it to be freed.
    pub fn finish(self, projects: [Project; 2]) {
        let studies = self.studies.into_inner();
        parallel::discard(studies.len(), (projects, studies, self.documents));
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
        let (mut scopes, mut definitions): (Vec<Scope>, _) = (Vec::new(), 0);
        for scope in std::iter::once(self.focus).chain(nested).map(|dir| configuration.scope(dir)) {
            definitions += scope.agents.len() + scope.skills.len();
            ensure!(
                definitions <= MAX_DEFINITIONS_IN_SCOPES,
                "the scopes see more than {MAX_DEFINITIONS_IN_SCOPES} agents and skills between them, which is past the limit"
            );
            scopes.push(scope);
        }

        let agents =
            configuration.all_agents().map(|(dir, agent)| (dir, &agent.definition, Some(Genre::Agent), agent.loaded()));
        let skills =
            configuration.all_skills().map(|(dir, skill)| (dir, &skill.definition, Some(Genre::Skill), skill.loads()));
        let memories = configuration.memories.iter().map(|(dir, memory)| (&**dir, memory, None, true));
        let is_in_view = |dir: &str| in_focus(dir) || path::below(self.focus, dir).is_some();
        let files: Vec<_> = memories.chain(agents).chain(skills).filter(|(dir, ..)| is_in_view(dir)).collect();
        let studied = parallel::map(&files, |&(_, definition, genre, _)| self.study(definition, genre));

        let (mut instructions, mut seen) = (Vec::new(), HashSet::with_capacity(files.len()));
        let mut studies = HashMap::with_capacity(files.len());
        for ((dir, definition, genre, loads), study) in files.into_iter().zip(studied) {
            if loads && in_focus(dir) && seen.insert(&*definition.real_path) {
                instructions.push(Instruction {
                    dir: dir.to_owned(),
                    definition: definition.clone(),
                    study: study.clone(),
                });
            }
            studies.extend(genre.map(|_| (definition.path.clone(), study)));
        }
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
            studies,
            scripts: HashMap::default(),
        })
    }

    fn study(&self, definition: &Definition, genre: Option<Genre>) -> Arc<Study> {
        let Definition { name, document, .. } = definition;
        let key = (document.id, name.clone(), genre);
        if let Some(known) = self.studies.lock().get(&key) {
            return known.clone();
        }
        let role =
            |genre| self.policy.declares_reviewer(name).map_or_else(|| Role::of(genre, name, document), Role::declared);
        let study = Arc::new(Study { role: genre.map(role), requests: OnceLock::new(), reliance: OnceLock::new() });
        self.studies.lock().insert(key, study.clone());
        study
    }

    /// The kind of script at a path, unless the policy or its folder rules it out.
    pub fn script_kind(&self, path: &str, entry: &Entry) -> Option<launch::Kind> {
        let kind = launch::kind(path::parent(path), path::name(path), entry)?;
        (self.is_checked(path, kind) && !path.split('/').any(launch::is_vendored)).then_some(kind)
    }

    fn is_checked(&self, path: &str, kind: launch::Kind) -> bool {
        // No pattern may hide the workflow that runs the check.
        path::below(path, self.focus).is_some() && (!self.policy.ignores(path) || kind == launch::Kind::Workflow)
    }

    /// The scripts below `top` that mention Claude Code or forkfence.
    pub fn scripts_below(&self, snapshot: &Snapshot, top: &str) -> Result<Vec<String>> {
        let (mut ids, mut allowance) = (Vec::new(), Allowance::new(MAX_SCRIPTS, "scripts and source files"));
        self.visit_scripts(snapshot, top, &mut |path, id| allowance.spend(path).map(|()| ids.push(id)))?;
        // Few of them matter, so only those are given a path.
        let (relevant, mut paths) = (sift_scripts(snapshot, &ids)?, Vec::new());
        if !relevant.is_empty() {
            self.visit_scripts(snapshot, top, &mut |path, id| {
                paths.extend(relevant.contains(&id).then(|| path.to_owned()));
                Ok(())
            })?;
        }
        Ok(paths)
    }

    fn visit_scripts(
        &self,
        snapshot: &Snapshot,
        top: &str,
        visit: &mut dyn FnMut(&str, Id) -> Result<()>,
    ) -> Result<()> {
        let mut path = String::new();
        snapshot.walk(&mut |dir, name, entry| {
            path.clear();
            path.extend([dir, if dir.is_empty() { "" } else { "/" }, name]);
            let is_inside = path::below(&path, top).is_some();
            if let Some((kind, id)) = launch::kind(dir, name, entry).zip(entry.file_id())
                && is_inside
                && self.is_checked(&path, kind)
            {
                visit(&path, id)?;
            }
            Ok(!launch::is_vendored(name) && (is_inside || path::below(top, &path).is_some()))
        })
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
        let relevant = sift_scripts(snapshot, &ids)?;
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
            ensure!(
                project.launches.len() <= MAX_LAUNCHES,
                "there are more than {MAX_LAUNCHES} launches, which is past the limit"
            );
            project.scripts.extend((!script.invocations.is_empty()).then(|| (path.to_owned(), source)));
        }
        Ok(())
    }
}

fn sift_scripts(snapshot: &Snapshot, ids: &[Id]) -> Result<HashSet<Id>> {
    static OURSELVES: LazyLock<Finder> = LazyLock::new(|| Finder::new("forkfence"));
    snapshot.store.sift("scripts", ids, |bytes| launch::mentions_claude(bytes) || OURSELVES.find(bytes).is_some())
}
