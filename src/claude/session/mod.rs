//! One way that Claude Code starts, for a person or for a launch: what it loads, and what it lets run.

mod skills;

use std::sync::Arc;

use super::agent::{Agent, Obstacle};
use super::configuration::{Configuration, Sources};
use super::deny::DenyRule;
use super::document::Origin;
use super::hooks::Hook;
use super::posture::Posture;
use super::roster::Roster;
use super::settings::{Setting, Settings};
use super::start::Start;
use super::{FOREGROUND_VARIABLE, name_key, switch};
use crate::base::cause::{Cause, Place};
use crate::base::wording::code;
use crate::source::path;

const DEPTH_VARIABLE: &str = "CLAUDE_CODE_MAX_SUBAGENT_SPAWN_DEPTH";

pub struct Session {
    /// Empty outside the repository too.
    pub dir: String,
    /// From the highest precedence to the lowest.
    pub settings: Vec<Arc<Settings>>,
    pub posture: Posture,
    pub roster: Arc<Roster>,
    /// The folders of the repository's plugins that it enables.
    pub plugins: Vec<String>,
    pub without_agents: Option<Cause>,
    pub without_skills: Option<Cause>,
    /// Why the conversation has no Agent tool.
    pub cannot_delegate: Option<Cause>,
    /// The agent that the conversation runs as.
    pub main_agent: Option<Setting<String>>,
    without_skill_tool: Option<Place>,
    /// The SDK's list of the skills that Claude may call, with commas between them.
    only_skills: Option<Setting<String>>,
    /// Agents whose prompt a flag replaces, by the key of their name.
    replaced: Vec<(String, Cause)>,
    rules_on_agents: Vec<DenyRule>,
    given_agents: Vec<String>,
    has_mcp_servers: bool,
}

impl Session {
    pub fn new(configuration: &Configuration, start: &Start) -> Self {
        let Start { flags, place_of, .. } = start;
        let dir = start.dir.unwrap_or_default();
        let mut settings = layers(configuration, start);
        let mut plugins = Vec::from_iter(start.plugin_dirs.iter().flat_map(|dir| configuration.plugins_at(dir)));
        if flags.bare.or(flags.safe_mode).is_none() {
            plugins.extend(configuration.enabled_plugins(start.dir, &settings));
        }
        settings.extend(plugins.iter().filter_map(|plugin| configuration.plugin_hooks(plugin)));

        let missing = |folders: &[&str]| {
            let mut absences = folders.iter().map(|folder| (start.absence_of)(&path::join(".claude", folder)));
            absences.try_fold(None, |_, absence| absence.map(Some)).flatten()
        };
        let without_agents = start.without("agents").or_else(|| missing(&["agents"]));
        let without_skills = start.without("skills").or_else(|| missing(&["skills", "commands"]));
        let roster = configuration.roster(Sources {
            dir: start.dir.map(str::to_owned),
            has_agents: without_agents.is_none(),
            has_skills: without_skills.is_none(),
            added_for_agents: start.added_for("agents"),
            added_for_skills: start.added_for("skills"),
            has_own_plugin: !start.is_unattended,
            plugins: plugins.clone(),
        });
        let by_flag =
            flags.agent.as_ref().map(|agent| Setting { value: agent.text.clone(), place: place_of(agent.line) });
        let main_agent = by_flag.or_else(|| settings.iter().find_map(|layer| layer.main_agent.clone()));
        let bare = flags.bare.map(|line| (line, "bare mode has no Agent tool"));
        let withheld = bare.or(flags.withholds("Agent").map(|line| (line, "the list of tools leaves out Agent")));
        let mut session = Self {
            dir: dir.to_owned(),
            posture: Posture::of(&settings, start.version, start.is_unattended),
            rules_on_agents: settings
                .iter()
                .flat_map(|layer| &layer.deny)
                .filter(|rule| rule.bears_on_agents())
                .cloned()
                .collect(),
            has_mcp_servers: configuration.has_mcp_servers(dir),
            cannot_delegate: withheld
                .map(|(line, why)| Cause::new(place_of(line), format!("The call is refused: {why}."))),
            without_skill_tool: flags.withholds("Skill").map(place_of),
            only_skills: (flags.only_skills.as_ref().filter(|list| list.is_known()))
                .map(|list| Setting { value: list.text.clone(), place: place_of(list.line) }),
            given_agents: start.given_agents.clone(),
            replaced: replaced_agents(start, main_agent.as_ref()),
            settings,
            roster,
            plugins,
            without_agents,
            without_skills,
            main_agent,
        };
        session.close_forks_by_side_effects(start);
        if let Some((line, why)) = withheld {
            session.posture.close(place_of(line), why.to_owned());
        }
        session
    }

    fn close_forks_by_side_effects(&mut self, start: &Start) {
        if let Some(agent) = self.roster.agent("fork").filter(|agent| agent.loaded() && start.version.names_forks()) {
            self.posture
                .close(agent.definition.place_of("name"), "an agent named `fork` replaces the built-in one".to_owned());
        }
        if let Some((place, why)) = self.withheld_by_main_agent("fork") {
            self.posture.close(place, why);
        }
    }

    pub fn deny_rules(&self) -> impl Iterator<Item = &DenyRule> {
        self.settings.iter().flat_map(|layer| &layer.deny)
    }

    pub fn env(&self, name: &str) -> Option<&Setting<String>> {
        self.settings.iter().find_map(|layer| layer.env.get(name))
    }

    pub fn is_switched_on(&self, variable: &str) -> bool {
        self.env(variable).is_some_and(|variable| switch(&variable.value) == Some(true))
    }

    pub fn runs_hooks(&self) -> bool {
        !self.settings.iter().find_map(|layer| layer.hooks_disabled.as_ref()).is_some_and(|disabled| disabled.value)
    }

    pub fn hooks(&self) -> impl Iterator<Item = &Hook> {
        self.settings.iter().flat_map(|layer| &layer.hooks)
    }

    pub fn has_memory(&self) -> bool {
        self.settings.iter().find_map(|layer| layer.is_memory_on) != Some(false)
            && !self.is_switched_on("CLAUDE_CODE_DISABLE_AUTO_MEMORY")
    }

    pub fn can_delegate(&self) -> bool {
        self.cannot_delegate.is_none() && !self.deny_rules().any(DenyRule::denies_every_agent)
    }

    pub fn runs_subagents_in_background(&self) -> bool {
        self.can_delegate() && !self.is_switched_on(FOREGROUND_VARIABLE)
    }

    /// Whether a definition is here only because its plugin's own folder is looked at.
    pub fn only_publishes(&self, origin: Origin) -> bool {
        origin.is_plugin && !origin.is_inherited && !self.plugins.contains(&self.dir)
    }

    pub fn enables_foreign_plugins(&self) -> bool {
        self.settings.iter().flat_map(|layer| layer.enabled_plugins.values()).filter(|is_on| is_on.value).count()
            > self.plugins.len()
    }

    /// Whether an edit to the settings of `scope` would bear on this session.
    pub fn loads_settings_of(&self, scope: &Self) -> bool {
        self.dir == scope.dir && self.without_agents.is_none()
    }

    pub fn running_as(&self) -> Option<&Agent> {
        self.roster.agent(&self.main_agent.as_ref()?.value).filter(|agent| agent.loaded())
    }

    /// The line and the reason by which the main agent keeps the conversation from calling `name`.
    pub fn withheld_by_main_agent(&self, name: &str) -> Option<(Place, String)> {
        let (setting, allowed) = (self.main_agent.as_ref()?, self.running_as()?.delegates_only_to()?);
        let why = || format!("the conversation runs as {}, whose `tools` do not allow it", code(&setting.value));
        (!allowed.contains(&name)).then(|| (setting.place.clone(), why()))
    }

    /// Whether the launch's own flags define what runs under `name`.
    pub fn is_given_agent(&self, name: &str) -> bool {
        self.given_agents.iter().any(|given| name_key(given) == name_key(name))
    }

    /// Why `agent` would not run its own prompt even if it were started directly, as by `--agent`.
    pub fn obstacle_to_running(&self, agent: &Agent) -> Option<Obstacle> {
        let replaced = self.replaced.iter().find(|(name, _)| *name == name_key(&agent.definition.name));
        agent.obstacle.clone().or_else(|| replaced.map(|(_, cause)| Obstacle::certain(cause.clone())))
    }

    /// Why the conversation's call to `agent` would not run it.
    pub fn obstacle(&self, agent: &Agent) -> Option<Obstacle> {
        let own =
            self.obstacle_to_running(agent).or_else(|| agent.refusal(&self.rules_on_agents, self.has_mcp_servers));
        if let Some(obstacle) = own.or_else(|| self.cannot_delegate.clone().map(Obstacle::certain)) {
            return Some(obstacle);
        }
        if let Some(rule) = self.settings.iter().find_map(|layer| layer.asks_first.as_ref()) {
            let text = format!(
                "With {} under `ask`, each call waits for a person, and an unattended one is refused.",
                code(&rule.text)
            );
            return Some(Obstacle { cause: Cause::new(rule.place.clone(), text), certain: false, loaded: true });
        }
        let name = &agent.definition.name;
        let (place, why) = self.withheld_by_main_agent(name)?;
        let main = self.running_as()?;
        // `Agent(critic)` is meant for `plugin:critic`, and does not match it.
        if main.delegates_only_to()?.contains(&super::short_name(name)) {
            let text = format!("The call is refused: {why}. Give its full name there, {}.", code(name));
            return Some(Obstacle::certain(Cause::new(main.definition.place_of("tools"), text)));
        }
        Some(Obstacle::certain(Cause::new(place, format!("The call is refused: {why}."))))
    }

    pub fn can_call(&self, agent: &Agent) -> bool {
        self.obstacle(agent).is_none()
    }

    /// Why no subagent can start another.
    pub fn nesting_limit(&self) -> Option<Cause> {
        let limit = self.env(DEPTH_VARIABLE).filter(|limit| limit.value.trim() == "1")?;
        Some(Cause::new(limit.place.clone(), format!("With `{DEPTH_VARIABLE}` at 1, no subagent can start another.")))
    }
}

fn layers(configuration: &Configuration, start: &Start) -> Vec<Arc<Settings>> {
    let Start { flags, place_of, .. } = start;
    let mut layers = Vec::new();
    if !flags.denied.is_empty() || flags.safe_mode.is_some() {
        layers.push(Arc::new(Settings {
            deny: flags
                .denied
                .iter()
                .map(|rule| DenyRule { text: rule.text.clone(), place: place_of(rule.line) })
                .collect(),
            hooks_disabled: flags.safe_mode.map(|line| Setting { value: true, place: place_of(line) }),
            ..Settings::blank()
        }));
    }
    layers.extend(start.managed_settings.iter().map(|managed| {
        let Settings { path, state, deny, .. } = Settings::clone(managed);
        Arc::new(Settings { path, state, deny, ..Settings::blank() })
    }));
    layers.extend(start.given_settings.clone());
    for (source, path) in start.dir.into_iter().flat_map(Configuration::settings_paths) {
        if flags.loads(source) {
            let is_on_disk = (start.absence_of)(&path).is_none();
            let committed = if is_on_disk { configuration.settings_file(&path) } else { None };
            layers.extend(start.overwritten.get(&path).cloned().or(committed));
        }
    }
    if flags.loads("user") {
        layers.extend(start.user_settings.iter().cloned());
    }
    if !start.env.is_empty() {
        let variables = start
            .env
            .iter()
            .map(|(name, word)| (name.clone(), Setting { value: word.text.clone(), place: place_of(word.line) }));
        layers.push(Arc::new(Settings { env: variables.collect(), ..Settings::blank() }));
    }
    layers
}

fn replaced_agents(start: &Start, main_agent: Option<&Setting<String>>) -> Vec<(String, Cause)> {
    let mut replaced = Vec::new();
    if let Some(given) = &start.flags.agents {
        let cause = Cause::new(
            (start.place_of)(given.line),
            "`--agents` defines another agent of this name, which takes its place.",
        );
        replaced.extend(start.given_agents.iter().map(|name| (name_key(name), cause.clone())));
    }
    if let Some((line, main)) = start.flags.replaces_system_prompt.zip(main_agent) {
        let text = "`--system-prompt` replaces the agent's own prompt. Use `--append-system-prompt` to keep it.";
        replaced.push((name_key(&main.value), Cause::new((start.place_of)(line), text)));
    }
    replaced
}
