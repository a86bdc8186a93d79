//! Every folder's settings, agents, skills and plugin, loaded once for all sessions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Result, ensure};
use foldhash::HashMap;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::SETTINGS_PATH;
use super::agent::{Agent, Obstacle};
use super::document::{Definition, Origin};
use super::documents::Documents;
use super::imports;
use super::layout::{Components, Folder, Layout, Located, Marketplace, Plugin};
use super::posture::Posture;
use super::roster::Roster;
use super::settings::{Settings, State};
use super::skill::{Kind, Skill, workflow};
use super::version::Version;
use crate::base::cause::{Cause, Place};
use crate::base::wording::code;
use crate::source::syntax::Node;
use crate::source::{Found, Snapshot, path};

const MAX_PARSED_SETTINGS_BYTES: usize = 64 << 20;
const LOCAL_SETTINGS_PATH: &str = ".claude/settings.local.json";

/// Where a session looks for agents and skills.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sources {
    pub dir: Option<String>,
    pub has_agents: bool,
    pub has_skills: bool,
    /// The folders that `--add-dir` gives agents from, and those that it gives skills from.
    pub added_for_agents: Vec<String>,
    pub added_for_skills: Vec<String>,
    /// A plugin's own folder stands for the sessions of those who install it.
    pub has_own_plugin: bool,
    pub plugins: Vec<String>,
}

/// The contents of one folder's `.claude` and plugin.
#[derive(Default)]
struct Contents {
    settings: Option<Arc<Settings>>,
    local_settings: Option<Arc<Settings>>,
    agents: Vec<Agent>,
    skills: Vec<Skill>,
    plugin_name: Option<String>,
    plugin_hooks: Option<Arc<Settings>>,
    plugin_agents: Vec<Agent>,
    plugin_skills: Vec<Skill>,
}

/// A snapshot's configuration, from which any session can be made.
pub struct Configuration {
    snapshot: Snapshot,
    pub version: Version,
    marketplaces: Vec<Marketplace>,
    rosters: Mutex<HashMap<Sources, Arc<Roster>>>,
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
            marketplaces: layout.marketplaces.clone(),
            rosters: Mutex::default(),
            folders: BTreeMap::new(),
            parsed_settings: Mutex::default(),
            memories: memories.collect(),
            misplaced: Vec::new(),
        };
        let mut settings_weight = 0;
        for (dir, folder) in &layout.folders {
            let contents = configuration.contents(dir, folder, documents)?;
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

    fn contents(&self, dir: &str, folder: &Folder, documents: &Documents) -> Result<Contents> {
        let skills = |parts: &Components, prefix: &str, plugin_fault: &Option<Cause>| -> Result<Vec<Skill>> {
            let named = |(name, file): &(String, Located), kind| (name.clone(), file.clone(), kind);
            let commands = parts.commands.iter().map(|command| named(command, Kind::Command));
            let workflows = parts.workflows.iter().filter_map(|file| {
                let script = documents.get(file);
                let name = script.field("name").and_then(Node::as_str).unwrap_or(path::stem(&file.path));
                workflow::is_meant_as_one(&script.text).then(|| (name.to_owned(), file.clone(), Kind::Workflow))
            });
            let skill = |(name, file, kind): (String, Located, Kind)| {
                let definition = documents.definition(format!("{prefix}{name}"), &file);
                let mut side_files = parts.side_files.get(&file.path).map(|files| files.to_vec()).unwrap_or_default();
                for path in imports::of_plugin(dir, &definition.document.text).filter(|_| !prefix.is_empty()) {
                    let found = self.snapshot.resolve(&path)?;
                    if matches!(found, Found::File { .. }) && side_files.iter().all(|known| known.path != path) {
                        side_files.push(Located { path, found });
                    }
                }
                let origin = Origin { is_plugin: !prefix.is_empty(), is_inherited: false };
                Ok(Skill {
                    definition,
                    origin,
                    kind,
                    plugin_fault: plugin_fault.clone(),
                    side_files: side_files.into(),
                })
            };
            let skills = parts.skills.iter().map(|skill| named(skill, Kind::Skill));
            commands.chain(skills).chain(workflows).map(skill).collect()
        };
        let agent = |(_, file): &(String, Located)| {
            Agent::in_project(file.path.clone(), file.real_path().to_owned(), documents.get(file))
        };
        let mut contents = Contents {
            settings: folder.settings.as_ref().map(|file| self.settings_at(file)).transpose()?,
            local_settings: folder.local_settings.as_ref().map(|file| self.settings_at(file)).transpose()?,
            agents: folder.own.agents.par_iter().map(agent).collect(),
            skills: skills(&folder.own, "", &None)?,
            ..Contents::default()
        };
        if let Some(Plugin { name: plugin, components: parts, fault, hooks }) = &folder.plugin {
            contents.plugin_name = Some(plugin.clone());
            if let Some((file, id)) =
                hooks.as_ref().and_then(|file| Some((file, file.id()?))).filter(|_| fault.is_none())
            {
                contents.plugin_hooks =
                    Some(Arc::new(Settings::of_plugin_hooks(file.real_path(), &self.snapshot.store.text(id)?)));
            }
            contents.plugin_skills = skills(parts, &format!("{plugin}:"), fault)?;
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

    /// The settings files of a session in `dir`, each with its source, from the highest precedence down.
    /// Started in a subfolder, Claude Code skips the root's `settings.json` but keeps its local file.
    pub fn settings_paths(dir: &str) -> Vec<(&'static str, String)> {
        let mut paths = vec![("local", LOCAL_SETTINGS_PATH.to_owned())];
        if !dir.is_empty() {
            paths.push(("local", path::join(dir, LOCAL_SETTINGS_PATH)));
        }
        paths.push(("project", path::join(dir, SETTINGS_PATH)));
        paths
    }

    /// What is committed at one of [`Self::settings_paths`].
    pub fn settings_file(&self, path: &str) -> Option<Arc<Settings>> {
        let folder = self.folders.get(path::parent(path::parent(path)))?;
        if path.ends_with(SETTINGS_PATH) { folder.settings.clone() } else { folder.local_settings.clone() }
    }

    /// The posture that a folder's settings give, leaving its agents aside.
    pub fn settings_posture(&self, dir: &str) -> Posture {
        let layers: Vec<_> =
            Self::settings_paths(dir).iter().filter_map(|(_, path)| self.settings_file(path)).collect();
        Posture::of(&layers, self.version, false)
    }

    pub fn has_mcp_servers(&self, dir: &str) -> bool {
        path::ancestors(dir).any(|above| self.snapshot.entry(&path::join(above, ".mcp.json")).is_some())
    }

    pub fn plugin_name(&self, dir: &str) -> Option<&str> {
        self.folders.get(dir)?.plugin_name.as_deref()
    }

    /// What `--plugin-dir` loads from a folder: the plugin that it is, or else those right inside it.
    pub fn plugins_at(&self, dir: &str) -> Vec<String> {
        if self.plugin_name(dir).is_some() {
            return vec![dir.to_owned()];
        }
        let inside = self.dirs().filter(|own| path::parent(own) == dir && self.plugin_name(own).is_some());
        inside.map(str::to_owned).collect()
    }

    pub fn has_plugin(&self, name: &str) -> bool {
        self.folders.values().any(|folder| folder.plugin_name.as_deref() == Some(name))
    }

    pub fn has_marketplace(&self, name: &str) -> bool {
        self.marketplaces.iter().any(|marketplace| marketplace.name == name)
    }

    pub fn plugin_hooks(&self, dir: &str) -> Option<Arc<Settings>> {
        self.folders.get(dir)?.plugin_hooks.clone()
    }

    /// The folders of the plugins that `settings` enable through a marketplace in the repository,
    /// and of those that stand among the skills.
    pub fn enabled_plugins(&self, dir: Option<&str>, settings: &[Arc<Settings>]) -> Vec<String> {
        let switches: BTreeMap<&String, bool> = settings
            .iter()
            .rev()
            .flat_map(|layer| &layer.enabled_plugins)
            .map(|(id, setting)| (id, setting.value))
            .collect();
        let mut plugins: Vec<String> = Vec::new();
        for (name, market) in switches.iter().filter(|(_, is_on)| **is_on).filter_map(|(id, _)| id.split_once('@')) {
            let declared = settings.iter().find_map(|layer| layer.marketplaces.get(market));
            let is_meant = |marketplace: &&Marketplace| match declared {
                Some(folder) => {
                    path::normalize(&path::join(dir.unwrap_or_default(), folder)).as_ref() == Some(&marketplace.dir)
                }
                None => marketplace.name == market,
            };
            let offers = self.marketplaces.iter().filter(is_meant).flat_map(|marketplace| &marketplace.offers);
            plugins.extend(offers.filter(|offer| offer.name == name).map(|offer| offer.dir.clone()));
        }
        if let Some(dir) = dir {
            let among_skills = path::join(dir, ".claude/skills/");
            let below =
                self.folders.range(among_skills.clone()..).take_while(|(plugin, _)| plugin.starts_with(&among_skills));
            plugins.extend(below.filter(|(_, folder)| folder.plugin_name.is_some()).map(|(plugin, _)| plugin.clone()));
        }
        plugins
    }

    /// The line of a marketplace that offers the plugin of this name.
    pub fn offer_of(&self, plugin: &str) -> Option<&Place> {
        let mut offers = self.marketplaces.iter().flat_map(|marketplace| &marketplace.offers);
        offers.find(|offer| offer.name == plugin).map(|offer| &offer.place)
    }

    pub fn roster(&self, sources: Sources) -> Arc<Roster> {
        self.rosters.lock().entry(sources).or_insert_with_key(|sources| Arc::new(self.gather(sources))).clone()
    }

    fn gather(&self, sources: &Sources) -> Roster {
        let (mut agents, mut skills) = (Vec::new(), Vec::new());
        let mut add = |dir: &str, more_agents: &[Agent], more_skills: &[Skill]| {
            let is_inherited = Some(dir) != sources.dir.as_deref();
            let seen = |origin: Origin| Origin { is_inherited, ..origin };
            agents.extend(more_agents.iter().map(|agent| Agent { origin: seen(agent.origin), ..agent.clone() }));
            skills.extend(more_skills.iter().map(|skill| Skill { origin: seen(skill.origin), ..skill.clone() }));
        };
        let added = |dirs: &[String]| Vec::from_iter(dirs.iter().filter_map(|dir| self.folders.get_key_value(dir)));
        added(&sources.added_for_agents).into_iter().for_each(|(dir, folder)| add(dir, &folder.agents, &[]));
        added(&sources.added_for_skills).into_iter().for_each(|(dir, folder)| add(dir, &[], &folder.skills));
        for above in Vec::from_iter(sources.dir.iter().flat_map(|dir| path::ancestors(dir))).into_iter().rev() {
            let Some(folder) = self.folders.get(above) else { continue };
            add(
                above,
                if sources.has_agents { &folder.agents } else { &[] },
                if sources.has_skills { &folder.skills } else { &[] },
            );
        }
        let mut plugins: BTreeSet<&String> = sources.plugins.iter().collect();
        if sources.has_own_plugin {
            plugins.extend(&sources.dir);
        }
        for (dir, folder) in plugins.into_iter().filter_map(|dir| self.folders.get_key_value(dir)) {
            add(dir, &folder.plugin_agents, &folder.plugin_skills);
        }
        Roster::new(agents, skills)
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
