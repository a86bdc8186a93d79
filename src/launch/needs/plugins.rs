//! The plugins that a review is given, and what Anthropic's own review commands do.

use super::need::{Need, Requirement};
use super::run::Run;
use super::steps;
use crate::base::wording::code;
use crate::claude::operations::INLINE_COMMENT_TOOL;

/// Each marketplace's repository, and its name.
const MARKETPLACES: [(&str, &str); 2] =
    [("anthropics/claude-code", "claude-code-plugins"), ("anthropics/claude-plugins-official", OFFICIAL)];
/// Claude Code may add this one by itself.
const OFFICIAL: &str = "claude-plugins-official";
/// Their review plugins, with the command of each.
const REVIEW_PLUGINS: [(&str, &str); 2] = [("code-review", "code-review"), ("pr-review-toolkit", "review-pr")];

pub struct Command {
    name: &'static str,
    /// `None` for one that is built in.
    plugin: Option<&'static str>,
    /// Those of its `allowed-tools` that read or post.
    pub allows: &'static [&'static str],
    pub posts: Posts,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Posts {
    Always,
    /// Only with `--comment`.
    OnRequest,
    /// The same, and each finding through the inline-comment tool.
    InlineOnRequest,
    Never,
}

const COMMANDS: [Command; 5] = [
    Command {
        name: "code-review:code-review",
        plugin: Some("code-review@claude-code-plugins"),
        allows: &["Bash(gh pr diff:*)", "Bash(gh pr comment:*)", INLINE_COMMENT_TOOL],
        posts: Posts::InlineOnRequest,
    },
    Command {
        name: "code-review:code-review",
        plugin: Some("code-review@claude-plugins-official"),
        allows: &["Bash(gh pr diff:*)", "Bash(gh pr comment:*)"],
        posts: Posts::Always,
    },
    Command { name: "code-review", plugin: None, allows: &[], posts: Posts::OnRequest },
    Command { name: "review", plugin: None, allows: &[], posts: Posts::OnRequest },
    Command { name: "security-review", plugin: None, allows: &[], posts: Posts::Never },
];

/// Each as `name@marketplace`.
fn enabled<'a>(run: &Run<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    run.session
        .settings
        .iter()
        .flat_map(|layer| &layer.enabled_plugins)
        .filter(|(_, is_on)| is_on.value)
        .map(|(id, _)| &**id)
}

fn is_enabled(run: &Run, plugin: &str) -> bool {
    enabled(run).any(|id| id.split('@').next() == Some(plugin))
}

/// One of Anthropic's commands, if that is what `/name` runs.
pub(super) fn command(run: &Run, name: &str) -> Option<&'static Command> {
    // Before the built-in took that name, `/code-review` ran the plugin's.
    let is_ambiguous = name == "code-review" && is_enabled(run, name) && run.site.invocation.version.is_some();
    let is_installed = |command: &&Command| command.plugin.is_none_or(|plugin| enabled(run).any(|id| id == plugin));
    let is_known = run.session.roster.skill(name).is_none() && !is_ambiguous;
    COMMANDS.iter().filter(|command| is_known && command.name == name).find(is_installed)
}

fn may_be_installed_elsewhere(run: &Run) -> bool {
    let installs =
        |step| steps::is_opaque(step) || steps::has_word(step, &["plugin", "plugins", "skills", "commands", ".claude"]);
    !run.is_on_a_new_machine()
        || run.site.may_load_more()
        || !run.flags.plugin_dirs.is_empty()
        || run.earlier_steps().chain(run.step().filter(|_| run.release.is_none())).any(installs)
}

/// Whether something that cannot be read may answer to `/name`.
pub(super) fn may_define(run: &Run, name: &str) -> bool {
    !name.contains(['/', '.']) && (run.session.enables_foreign_plugins() || may_be_installed_elsewhere(run))
}

pub(super) fn needs(run: &Run) -> Vec<Need> {
    if may_be_installed_elsewhere(run) {
        return Vec::new();
    }
    marketplace(run).into_iter().chain(typed_command(run)).collect()
}

fn marketplace(run: &Run) -> Option<Need> {
    let plugins = run.input("plugins")?;
    let sources = run.input("plugin_marketplaces").map_or(Some(""), |sources| sources.expression.as_text())?;
    let name_of = |source: &str| {
        let repository = source.trim_start_matches("https://github.com/").trim_end_matches(".git");
        MARKETPLACES.iter().find(|(known, _)| *known == repository).map(|(_, name)| *name)
    };
    let added = sources.split_whitespace().map(name_of).collect::<Option<Vec<_>>>()?;
    let wanted = plugins.expression.as_text()?.split_whitespace().filter_map(|id| id.split_once('@'));
    let is_declared = |name: &str| run.session.settings.iter().any(|layer| layer.text.contains(&format!("\"{name}\"")));
    let Some((plugin, name)) = wanted.into_iter().find(|(_, name)| !added.contains(name)) else {
        return Some(Requirement::Plugin.met(run.at(plugins.line, "The marketplace of each plugin is added.")));
    };
    let source = MARKETPLACES
        .iter()
        .find(|(_, known)| *known == name)
        .map(|(repository, _)| format!("`https://github.com/{repository}.git`"));
    let text = format!(
        "The plugin {} does not install, because nothing adds the marketplace {}. Add {} to `plugin_marketplaces`.",
        code(plugin),
        code(name),
        source.as_deref().unwrap_or("its address")
    );
    Some(Requirement::Plugin.unmet(run.at(plugins.line, text)).minor_if(name == OFFICIAL || is_declared(name)))
}

fn typed_command(run: &Run) -> Option<Need> {
    let typed =
        run.brief.typed.filter(|name| run.session.roster.skill(name).is_none() && command(run, name).is_none())?;
    let problem = REVIEW_PLUGINS.iter().filter(|(plugin, _)| !run.site.configuration.has_plugin(plugin)).find_map(
        |(plugin, command)| match typed.split_once(':') {
            Some((named, _)) if named == *plugin && !is_enabled(run, plugin) => {
                Some(format!("the plugin `{plugin}` is not installed. Install it first"))
            }
            None if typed == *command && command != plugin && is_enabled(run, plugin) => {
                Some(format!("a plugin's command needs its prefix. Write `/{plugin}:{command}`"))
            }
            _ => None,
        },
    )?;
    let text = format!("Claude is given {} as plain text, because {problem}.", code(&format!("/{typed}")));
    Some(Requirement::Instructions.unmet(run.at(run.brief.line, text)).keyed(typed))
}
