//! Loads the sessions of a tree, and remembers what its files say so that each is read once.

use std::sync::Arc;

use anyhow::{Result, ensure};
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::{Instruction, Inventory, Reading, Reviewer, UnseenDir, hooks};
use crate::base::cause::Place;
use crate::claude::configuration::Configuration;
use crate::claude::document::Definition;
use crate::claude::documents::Documents;
use crate::claude::layout::Layout;
use crate::claude::version::Version;
use crate::language::roles::{Genre, Role};
use crate::launch::follow::Walks;
use crate::launch::kinds::{self, Kind};
use crate::launch::starts::{Candidate, Programs, Starts};
use crate::policy::{Policy, workflow};
use crate::source::{Allowance, Found, Id, Snapshot, path};

const MAX_SCRIPTS: usize = 500_000;
/// Each scope counts what it inherits again.
const MAX_DEFINITIONS_IN_SCOPES: usize = 150_000;

/// A file, its name and its genre. Instructions have no genre.
type ReadingKey = (Option<Id>, String, Option<Genre>);

pub struct Loader<'a> {
    policy: &'a Policy,
    pub version: Version,
    focus: &'a str,
    documents: Documents,
    readings: Mutex<HashMap<ReadingKey, Arc<Reading>>>,
    walks: Walks,
}

impl<'a> Loader<'a> {
    pub fn new(policy: &'a Policy, version: Version, focus: &'a str) -> Self {
        Self {
            policy,
            version,
            focus,
            documents: Documents::default(),
            readings: Mutex::default(),
            walks: Walks::default(),
        }
    }

    pub fn layout(&self, snapshot: &Snapshot) -> Result<Layout> {
        Layout::of(snapshot, &|path| self.policy.ignores(path))
    }

    /// With no `programs`, no script is read.
    pub fn load(&mut self, snapshot: &Snapshot, programs: Option<Programs>) -> Result<Inventory> {
        let mut inventory = self.load_scopes(snapshot, &self.layout(snapshot)?)?;
        if let Some(programs) = programs {
            self.add_launches(&mut inventory, programs)?;
        }
        Ok(inventory)
    }

    pub fn load_scopes(&mut self, snapshot: &Snapshot, layout: &Layout) -> Result<Inventory> {
        let unseen_dirs =
            layout.unseen_dirs.iter().filter(|(_, dir)| self.is_in_focus(&dir.path)).filter_map(|(holds, dir)| {
                let Found::Unseen { path, why } = &dir.found else { return None };
                Some(UnseenDir {
                    holds: holds.clone(),
                    path: dir.path.clone(),
                    place: Place::new(path, 1),
                    why: why.clone(),
                })
            });
        let mut inventory = Inventory {
            snapshot: snapshot.clone(),
            unseen_dirs: unseen_dirs.collect(),
            configuration: Configuration::load(snapshot, layout, self.version, &mut self.documents)?,
            scopes: Vec::new(),
            instructions: Vec::new(),
            launches: Vec::new(),
            unread_scripts: Vec::new(),
            large_bundles: Vec::new(),
            forkfence_steps: Vec::new(),
            reads: Default::default(),
            hooks: Vec::new(),
            readings: HashMap::default(),
        };
        let nested = inventory.configuration.dirs().filter(|dir| *dir != self.focus && self.is_in_focus(dir));
        let mut definitions = 0;
        for dir in std::iter::once(self.focus).chain(nested) {
            let scope = inventory.session_in(dir);
            definitions += scope.roster.agents.len() + scope.roster.skills.len();
            ensure!(
                definitions <= MAX_DEFINITIONS_IN_SCOPES,
                "the scopes see more than {MAX_DEFINITIONS_IN_SCOPES} agents and skills between them, which is past the limit"
            );
            inventory.scopes.push(scope);
        }
        let side_files = inventory.configuration.all_skills().flat_map(|(_, skill)| &*skill.side_files);
        inventory.reads.extend(side_files.map(|file| file.real_path().to_owned()));
        self.read_instructions(&mut inventory);
        inventory.hooks = hooks::declared(&inventory);
        Ok(inventory)
    }

    fn is_in_focus(&self, path: &str) -> bool {
        path::below(path, self.focus).is_some()
    }

    fn read_instructions(&self, inventory: &mut Inventory) {
        let configuration = &inventory.configuration;
        let agents = configuration
            .all_agents()
            .map(|(dir, agent)| (dir, &agent.definition, Some(Reviewer::Agent(agent.clone())), agent.loaded()));
        let skills = configuration
            .all_skills()
            .map(|(dir, skill)| (dir, &skill.definition, Some(Reviewer::Skill(skill.clone())), skill.loads()));
        let memories = configuration.memories.iter().map(|(dir, memory)| (&**dir, memory, None, true));
        let files: Vec<_> = memories.chain(agents).chain(skills).collect();
        let readings: Vec<_> =
            files.par_iter().map(|(_, definition, of, _)| self.reading(definition, of.as_ref())).collect();
        let mut seen = HashSet::default();
        for ((dir, definition, of, loads), reading) in files.into_iter().zip(readings) {
            if of.is_some() {
                inventory.readings.insert(definition.path.clone(), reading.clone());
            }
            if loads && self.is_in_focus(dir) && seen.insert(&definition.real_path) {
                inventory.instructions.push(Instruction {
                    dir: dir.to_owned(),
                    definition: definition.clone(),
                    of,
                    reading,
                });
            }
        }
    }

    fn reading(&self, definition: &Definition, of: Option<&Reviewer>) -> Arc<Reading> {
        let Definition { name, document, .. } = definition;
        let genre = of.map(|of| if matches!(of, Reviewer::Agent(_)) { Genre::Agent } else { Genre::Skill });
        let key = (document.id, name.clone(), genre);
        if let Some(known) = self.readings.lock().get(&key) {
            return known.clone();
        }
        let role =
            |genre| self.policy.declares_reviewer(name).map_or_else(|| Role::of(genre, name, document), Role::declared);
        let reading = Arc::new(Reading { role: genre.map(role).map(Arc::new), ..Reading::default() });
        self.readings.lock().insert(key, reading.clone());
        reading
    }

    pub fn add_launches(&mut self, inventory: &mut Inventory, programs: Programs) -> Result<()> {
        let (snapshot, mut candidates) = (&inventory.snapshot, self.scripts(&inventory.snapshot)?);
        let workflows: Vec<&Candidate> = candidates.iter().filter(|script| script.kind == Kind::Workflow).collect();
        snapshot.store.prefetch(
            candidates
                .iter()
                .filter(|script| !script.kind.is_program() && script.kind != Kind::Executable)
                .map(|script| script.id),
        )?;
        inventory.forkfence_steps.clear();
        for Candidate { path, id, .. } in workflows {
            let text = snapshot.store.text(*id)?;
            if text.contains("forkfence") {
                inventory.forkfence_steps.extend(workflow::steps(path, &text));
                inventory.reads.insert(path.clone());
            }
        }
        candidates.retain(|script| !self.policy.ignores(&script.path));
        let commands =
            inventory.hooks.iter().filter(|declared| declared.hook.kind == crate::claude::hooks::Kind::Command);
        let hook_starts = commands.map(|declared| declared.start(inventory));
        let starts = Starts::find(snapshot, &candidates, programs, hook_starts.collect())?;
        let followed = self.walks.follow(snapshot, &inventory.configuration, &starts)?;
        let too_large = starts.too_large.iter().map(|path| (Place::new(path, 1), "it is larger than 4 MiB".to_owned()));
        inventory.unread_scripts = followed.unread.into_iter().chain(too_large).collect();
        inventory.large_bundles = starts.passed_over;
        inventory.reads.extend(followed.reads.into_iter().chain(starts.too_large));
        inventory.reads.extend(hooks::read_scripts(&mut inventory.hooks, snapshot)?);
        inventory.launches = followed.launches;
        inventory.launches.retain(|launch| !self.policy.ignores(&launch.place.path));
        for (id, launch) in inventory.launches.iter_mut().enumerate() {
            let declared = [&launch.place, launch.start()].map(|place| self.policy.declares_reviewer(&place.path));
            (launch.id, launch.is_declared_a_review) = (id, declared[0].or(declared[1]));
        }
        Ok(())
    }

    fn scripts(&self, snapshot: &Snapshot) -> Result<Vec<Candidate>> {
        let (mut scripts, mut allowance) = (Vec::new(), Allowance::new(MAX_SCRIPTS, "scripts and source files"));
        snapshot.walk(&mut |dir, name, entry| {
            if let Some((kind, id)) = Kind::of(dir, name, entry).zip(entry.file_id()) {
                let path = path::join(dir, name);
                // No pattern may hide the workflow that runs the check.
                if self.is_in_focus(&path) && (kind == Kind::Workflow || !self.policy.ignores(&path)) {
                    allowance.spend(&path)?;
                    scripts.push(Candidate { path, kind, id });
                }
            }
            Ok(!kinds::is_vendored(name))
        })?;
        Ok(scripts)
    }
}
