//! Every folder's settings, agents and skills, loaded once, and the scope that each folder gives.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::SETTINGS_PATH;
use super::agent::{self, Agent, Obstacle};
use super::deny::DenyRule;
use super::document::{Defect, Definition, Document};
use super::layout::{Components, Folder, Layout, Located, Plugin};
use super::posture::Posture;
use super::scope::Scope;
use super::settings::{Settings, State};
use super::skill::Skill;
use super::version::Version;
use crate::base::cause::{Cause, Place};
use crate::base::parallel;
use crate::base::wording::code;
use crate::source::{Found, Id, Snapshot, Store, path};

const MAX_PARSED_BYTES: usize = 160 << 20;
const MAX_PARSED_SETTINGS_BYTES: usize = 64 << 20;

/// Documents by id, so that the two sides of a change parse each file once.
#[derive(Default)]
pub struct Documents {
    by_id: HashMap<Id, Arc<Document>>,
    weight: AtomicUsize,
}

impl Documents {
    fn parse(&mut self, layout: &Layout, store: &Store) -> Result<()> {
        store.prefetch(layout.files().filter_map(Located::id))?;
        let unparsed: HashSet<Id> =
            layout.documents().filter_map(Located::id).filter(|id| !self.by_id.contains_key(id)).collect();
        let parse = |&id: &Id| {
            let is_within_limit = self.weight.load(Ordering::Relaxed) <= MAX_PARSED_BYTES;
            let document = is_within_limit.then(|| store.read(id)).transpose()?.map(|blob| Document::read(id, blob));
            self.weight.fetch_add(document.as_ref().map_or(0, Document::weight), Ordering::Relaxed);
            Ok(document.map(|document| (id, Arc::new(document))))
        };
        let parsed = parallel::map(&Vec::from_iter(unparsed), parse).into_iter().collect::<Result<Vec<_>>>()?;
        ensure!(
            *self.weight.get_mut() <= MAX_PARSED_BYTES,
            "the agents, skills and instructions take more than {} MiB once parsed, which is past the limit",
            MAX_PARSED_BYTES >> 20
        );
        self.by_id.extend(parsed.into_iter().flatten());
        Ok(())
    }

    fn get(&self, file: &Located) -> Arc<Document> {
        match &file.found {
            Found::File { id, .. } if let Some(document) = self.by_id.get(id) => document.clone(),
            Found::Unseen { why, .. } => Arc::new(Document::defective(Defect::Unseen(why.clone()))),
            _ => Arc::new(Document::defective(Defect::DanglingLink)),
        }
    }

    fn definition(&self, name: String, file: &Located) -> Arc<Definition> {
        Arc::new(Definition {
            name,
            path: file.path.clone(),
            real_path: file.real_path().to_owned(),
            document: self.get(file),
        })
    }
}

/// The contents of one folder's `.claude` and plugin.
#[derive(Default)]
struct Contents {
    settings: Option<Arc<Settings>>,
    local_settings: Option<Arc<Settings>>,
    agents: Vec<Agent>,
    skills: Vec<Skill>,
    plugin_agents: Vec<Agent>,
    plugin_skills: Vec<Skill>,
}

/// A snapshot's configuration, from which any folder's scope can be had.
pub struct Configuration {
    snapshot: Snapshot,
    version: Version,
    folders: BTreeMap<String, Contents>,
    /// By real path, since many launches may name one file.
    parsed_settings: Mutex<HashMap<String, Arc<Settings>>>,
    /// Standing instructions, each with the folder that it applies to.
    pub memories: Vec<(String, Arc<Definition>)>,
    /// Files that declare a posture under a name that Claude Code never reads.
    pub misplaced: Vec<(String, Cause)>,
}

impl Configuration {
    pub fn load(snapshot: &Snapshot, layout: &Layout, version: Version, documents: &mut Documents) -> Result<Self> {
        documents.parse(layout, &snapshot.store)?;
        let memories = layout
            .memories
            .iter()
            .map(|memory| (memory.dir.clone(), documents.definition(memory.file.path.clone(), &memory.file)));
        let mut configuration = Self {
            snapshot: snapshot.clone(),
            version,
            folders: BTreeMap::new(),
            parsed_settings: Mutex::default(),
            memories: memories.collect(),
            misplaced: Vec::new(),
        };
        let mut settings_weight = 0;
        for (dir, folder) in &layout.folders {
            let contents = configuration.contents(folder, documents)?;
            settings_weight +=
                contents.settings.iter().chain(&contents.local_settings).map(|file| file.weight()).sum::<usize>();
            ensure!(
                settings_weight <= MAX_PARSED_SETTINGS_BYTES,
                "the settings files take more than {} MiB once parsed, which is past the limit",
                MAX_PARSED_SETTINGS_BYTES >> 20
            );
            configuration.folders.insert(dir.clone(), contents);
            for file in &folder.misplaced_settings {
                let meant = Posture::of(&[configuration.settings_at(file)?], version, false);
                let text =
                    format!("Claude Code never reads {}; a posture belongs in `{SETTINGS_PATH}`.", code(&file.path));
                configuration
                    .misplaced
                    .extend(meant.reason().0.map(|place| (dir.clone(), Cause::new(place.clone(), text))));
            }
        }
        Ok(configuration)
    }

    pub fn settings_at(&self, file: &Located) -> Result<Arc<Settings>> {
        if let Some(known) = self.parsed_settings.lock().get(file.real_path()) {
            return Ok(known.clone());
        }
        let settings = Arc::new(match &file.found {
            Found::File { path, id } => Settings::read(path, self.snapshot.store.read(*id)?, self.version),
            Found::Unseen { path, why } => Settings::unseen(path, why.clone()),
            _ => Settings::parse(&file.path, String::new(), self.version),
        });
        self.parsed_settings.lock().insert(file.real_path().to_owned(), settings.clone());
        Ok(settings)
    }

    fn contents(&self, folder: &Folder, documents: &Documents) -> Result<Contents> {
        let skills = |parts: &Components, prefix: &str| -> Vec<Skill> {
            let all =
                parts.commands.iter().map(|named| (named, true)).chain(parts.skills.iter().map(|named| (named, false)));
            let skill = |((name, file), is_command): (&(String, Located), bool)| Skill {
                definition: documents.definition(format!("{prefix}{name}"), file),
                inherited: false,
                is_command,
            };
            all.map(skill).collect()
        };
        let agent = |(_, file): &(String, Located)| {
            Agent::in_project(file.path.clone(), file.real_path().to_owned(), documents.get(file))
        };
        let mut contents = Contents {
            settings: folder.settings.as_ref().map(|file| self.settings_at(file)).transpose()?,
            local_settings: folder.local_settings.as_ref().map(|file| self.settings_at(file)).transpose()?,
            agents: parallel::map(&folder.own.agents, agent),
            skills: skills(&folder.own, ""),
            ..Contents::default()
        };
        if let Some(Plugin { name: plugin, components: parts, fault }) = &folder.plugin {
            contents.plugin_skills = skills(parts, &format!("{plugin}:"));
            for (relative, file) in &parts.agents {
                let prefix = format!("{plugin}:{}", path::parent(relative).replace('/', ":"));
                contents.plugin_agents.push(Agent::in_plugin(
                    prefix.trim_end_matches(':'),
                    file.path.clone(),
                    file.real_path().to_owned(),
                    documents.get(file),
                ));
            }
            if let Some(cause) = fault {
                contents.plugin_skills.clear();
                contents.plugin_agents.iter_mut().for_each(|agent| {
                    agent.obstacle = Some(Obstacle { cause: cause.clone(), certain: true, loaded: false })
                });
            }
        }
        Ok(contents)
    }

    pub fn dirs(&self) -> impl Iterator<Item = &str> {
        self.folders.keys().map(String::as_str)
    }

    pub fn all_agents(&self) -> impl Iterator<Item = (&str, &Agent)> {
        self.folders.iter().flat_map(|(dir, folder)| {
            folder.agents.iter().chain(&folder.plugin_agents).map(move |agent| (dir.as_str(), agent))
        })
    }

    /// Every skill and command that is defined, whether or not it wins its name.
    pub fn all_skills(&self) -> impl Iterator<Item = (&str, &Skill)> {
        self.folders.iter().flat_map(|(dir, folder)| {
            folder.skills.iter().chain(&folder.plugin_skills).map(move |skill| (dir.as_str(), skill))
        })
    }

    /// Started in a subfolder, Claude Code skips the root's `settings.json` but keeps its local file.
    pub fn local_settings(&self, dir: &str) -> Vec<Arc<Settings>> {
        let dirs = std::iter::once("").chain((!dir.is_empty()).then_some(dir));
        dirs.filter_map(|dir| self.folders.get(dir)?.local_settings.clone()).collect()
    }

    pub fn project_settings(&self, dir: &str) -> Option<Arc<Settings>> {
        self.folders.get(dir)?.settings.clone()
    }

    pub fn settings(&self, dir: &str) -> Vec<Arc<Settings>> {
        self.local_settings(dir).into_iter().chain(self.project_settings(dir)).collect()
    }

    /// The posture that a folder's settings give, leaving its agents aside.
    pub fn scope_posture(&self, dir: &str) -> Posture {
        Posture::of(&self.settings(dir), self.version, false)
    }

    pub fn scope(&self, dir: &str) -> Scope {
        let settings = self.settings(dir);
        let mut scope = Scope {
            dir: dir.to_owned(),
            posture: Posture::of(&settings, self.version, false),
            settings,
            agents: Vec::new(),
            skills: Vec::new(),
        };

        let mut chain: Vec<(&str, &Contents)> =
            path::ancestors(dir).filter_map(|above| Some((above, self.folders.get(above)?))).collect();
        chain.reverse();
        for (above, folder) in chain {
            let inherited = above != dir;
            let (agents, skills) =
                if inherited { (&[][..], &[][..]) } else { (&folder.plugin_agents[..], &folder.plugin_skills[..]) };
            scope.agents.extend(folder.agents.iter().chain(agents).map(|agent| Agent { inherited, ..agent.clone() }));
            scope.skills.extend(
                folder
                    .skills
                    .iter()
                    .chain(skills)
                    .filter(|skill| skill.loads())
                    .map(|skill| Skill { inherited, ..skill.clone() }),
            );
        }
        let has_mcp_servers =
            path::ancestors(dir).any(|above| self.snapshot.entry(&path::join(above, ".mcp.json")).is_some());
        let rules: Vec<&DenyRule> =
            scope.settings.iter().flat_map(|layer| &layer.deny).filter(|rule| rule.bears_on_agents()).collect();
        agent::settle(&mut scope.agents, &rules, has_mcp_servers);
        scope.apply_side_effects(self.version);

        // Any skill beats any command of its name, and a nearer folder beats one further up.
        scope.skills.sort_by_key(|skill| !skill.is_command);
        let winners: BTreeMap<String, Skill> =
            scope.skills.drain(..).map(|skill| (skill.definition.name.clone(), skill)).collect();
        scope.skills =
            winners.into_values().filter(|skill| scope.skill_override(&skill.definition.name) != Some("off")).collect();
        scope
    }

    /// Settings that are out of sight, each with its folder.
    pub fn unseen_settings(&self) -> impl Iterator<Item = (&str, Place, &crate::source::Unseen)> {
        let files = self.folders.iter().flat_map(|(dir, folder)| {
            folder.settings.iter().chain(&folder.local_settings).map(move |file| (dir, file))
        });
        files.filter_map(|(dir, file)| match &file.state {
            State::Unseen(why) => Some((dir.as_str(), Place::new(&file.path, 1), why)),
            _ => None,
        })
    }
}
