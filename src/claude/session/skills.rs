//! What keeps a session from running a skill, a saved workflow or a built-in command.

use super::Session;
use crate::base::cause::Cause;
use crate::base::wording::code;
use crate::claude::agent::denial;
use crate::claude::deny::DenyRule;
use crate::claude::settings::{Setting, Settings};
use crate::claude::short_name;
use crate::claude::skill::{Kind, Skill};

const PERSON_ONLY: &str = "so only a person can start it, and Claude's call is refused";

impl Session {
    /// Why nobody at all could start `skill`.
    pub fn obstacle_to_loading(&self, skill: &Skill) -> Option<Cause> {
        let closed_to_all = (skill.is_closed_to_typing() && skill.is_closed_to_claude()).then(|| {
            let text = "With both `user-invocable: false` and `disable-model-invocation`, nobody can start it.";
            Cause::new(skill.definition.place_of("user-invocable"), text)
        });
        let without_workflows = || if skill.kind == Kind::Workflow { self.without_workflows() } else { None };
        skill
            .load_fault()
            .or(closed_to_all)
            .or_else(without_workflows)
            .or_else(|| self.switched_off(&skill.definition.name))
    }

    /// Why typing its name would not start it. A launch types it as the very first thing.
    pub fn obstacle_to_typing(&self, skill: &Skill, is_at_start: bool) -> Option<Cause> {
        let by_key = |key: &str, text: &str| Some(Cause::new(skill.definition.place_of(key), text));
        match self.obstacle_to_loading(skill) {
            None if skill.is_closed_to_typing() => {
                by_key("user-invocable", "With `user-invocable: false`, typing its name does nothing. Drop the key.")
            }
            None if is_at_start && skill.is_hidden_at_start() => by_key(
                "paths",
                "With `paths`, it does not exist until Claude touches a matching file, so no launch can start with it. Drop the key.",
            ),
            obstacle => obstacle,
        }
    }

    /// Why Claude's own call to `skill` would be refused.
    pub fn obstacle_to_skill(&self, skill: &Skill) -> Option<Cause> {
        if let Some(cause) = self.obstacle_to_loading(skill) {
            return Some(cause);
        }
        if skill.is_closed_to_claude() {
            let place = skill.definition.place_of("disable-model-invocation");
            let text = format!(
                "It has `disable-model-invocation`, {PERSON_ONLY}. Drop the key, or leave the call to a person."
            );
            return Some(Cause::new(place, text));
        }
        // Claude starts a workflow with a tool of its own.
        if skill.kind == Kind::Workflow { None } else { self.refusal_of_skill(&skill.definition.name) }
    }

    /// Why one of Claude Code's own commands would not run.
    pub fn obstacle_to_built_in(&self, name: &str, is_typed: bool) -> Option<Cause> {
        let name = if name == "review" { "code-review" } else { name };
        let unbundled = || {
            let setting = |layer: &Settings| layer.bundled_skills_disabled.clone();
            let cause = self.disabled_by(setting, "disableBundledSkills", "CLAUDE_CODE_DISABLE_BUNDLED_SKILLS")?;
            // These two are commands of the program itself.
            (!matches!(name, "security-review" | "ultrareview")).then_some(cause)
        };
        self.switched_off(name).or_else(unbundled).or_else(|| if is_typed { None } else { self.refusal_of_skill(name) })
    }

    pub fn rule_against(&self, skill: &str) -> Option<&DenyRule> {
        self.deny_rules().find(|rule| rule.denies_skill(skill))
    }

    /// Why the Skill tool refuses a name that a person could type.
    fn refusal_of_skill(&self, name: &str) -> Option<Cause> {
        if let Some(setting) = self.skill_override(name).filter(|setting| setting.value == "user-invocable-only") {
            return Some(Cause::new(setting.place.clone(), format!("It is `user-invocable-only`, {PERSON_ONLY}.")));
        }
        let is_listed = |list: &str| list.split(',').any(|listed| listed == name || listed == short_name(name));
        let unlisted = self.only_skills.as_ref().filter(|list| !is_listed(&list.value));
        let unlisted = unlisted.map(|list| Cause::new(list.place.clone(), "The `skills` option leaves it out."));
        let withheld =
            self.without_skill_tool.clone().map(|place| Cause::new(place, "The list of tools leaves out Skill."));
        self.rule_against(name).map(denial).or(withheld).or(unlisted)
    }

    fn without_workflows(&self) -> Option<Cause> {
        let setting = |layer: &Settings| layer.workflows_disabled.clone();
        self.disabled_by(setting, "disableWorkflows", "CLAUDE_CODE_DISABLE_WORKFLOWS")
            .or_else(|| self.deny_rules().find(|rule| rule.denies_tool("Workflow")).map(denial))
    }

    /// The settings key or the variable that turns a feature off.
    fn disabled_by(&self, setting: fn(&Settings) -> Option<Setting<bool>>, key: &str, variable: &str) -> Option<Cause> {
        let by_key = self.settings.iter().find_map(|layer| setting(layer)).filter(|disabled| disabled.value);
        let by_variable = self.env(variable).filter(|_| self.is_switched_on(variable));
        let (name, place) =
            by_key.map(|set| (key, set.place)).or(by_variable.map(|set| (variable, set.place.clone())))?;
        Some(Cause::new(place, format!("{} switches it off.", code(name))))
    }

    fn switched_off(&self, name: &str) -> Option<Cause> {
        let off = self.skill_override(name).filter(|setting| setting.value == "off")?;
        Some(Cause::new(off.place.clone(), "`skillOverrides` switches it off."))
    }

    fn skill_override(&self, name: &str) -> Option<&Setting<String>> {
        self.settings.iter().find_map(|layer| layer.skill_overrides.get(name))
    }
}
