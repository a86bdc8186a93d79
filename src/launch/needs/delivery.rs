//! Whether a review's result reaches anybody: a way to post, or a later step that reads it.

use super::afterwards::{self, Afterwards};
use super::need::{Need, Requirement, State};
use super::permission::{Permission, Rules, Use};
use super::plugins::{self, Posts};
use super::run::{Mode, Run};
use super::{steps, token};
use crate::base::cause::Cause;
use crate::base::wording::code;
use crate::ci::{Scenario, Template, context_name};
use crate::claude::flags::UNKNOWN;
use crate::claude::operations::{
    self, GITHUB_POSTING_TOOLS, INLINE_COMMENT_TOOL, Operation, POSTING_COMMANDS, PROGRESS_COMMENT_TOOL,
};
use crate::claude::{deny, tools};
use crate::source::path;

/// With one of these a review can make any request.
const GENERAL_PROGRAMS: [&str; 12] =
    ["curl", "wget", "python", "python3", "node", "bun", "deno", "ruby", "bash", "sh", "uv", "npx"];
const INLINE_SERVER: &str = "github_inline_comment";
const GITHUB_SERVER: &str = "github";

pub(super) fn needs(run: &Run) -> Vec<Need> {
    run.where_it_starts(|mode, scenario| on_one_event(run, mode, scenario))
}

fn on_one_event(run: &Run, mode: Mode, scenario: Option<&Scenario>) -> Vec<Need> {
    let rules = Rules::new(run, mode);
    if let Some(command) = run.plumbing().read_by.iter().find(|command| command.does(Operation::Posts)) {
        let posts = |requirement: Requirement| requirement.met(run.at(command.line, "This line posts its result."));
        let permission = scenario.and_then(|scenario| token::of_posting(run, scenario));
        return [posts(Requirement::Delivery), posts(Requirement::Posting)].into_iter().chain(permission).collect();
    }
    let (posting, afterwards) = (posting(run, &rules, mode, scenario), afterwards::of(run, &rules, scenario));
    let mut needs =
        Vec::from_iter(inline_comments(run, &rules, mode, scenario).filter(|_| afterwards != Afterwards::MaybePosted));
    needs.extend(progress_comment(run, mode));
    // It may be meant to report somewhere else, such as in a check run or a chat.
    let is_to_comment = ordered_way(run).is_some()
        || (run.release.is_some() && (run.brief.typed.is_some() || run.brief.speaks_of_comments()));
    if mode == Mode::Tag
        || (is_to_comment
            && (afterwards == Afterwards::Nothing || posting.state == State::Met && run.release.is_none()))
    {
        needs.extend(scenario.and_then(|scenario| token::of_posting(run, scenario)));
    }
    if posting.state != State::Absent {
        needs.extend([Need { requirement: Requirement::Delivery, ..posting.clone() }, posting]);
        return needs;
    }
    match afterwards {
        Afterwards::MaybePosted => {
            needs.push(Requirement::Delivery.unknown(run.at(0, "A later step or job takes its result.")))
        }
        Afterwards::Kept => {
            needs.extend([Requirement::Delivery.met(run.at(0, "Its result is printed or kept.")), posting])
        }
        Afterwards::Nothing => {
            let cause = afterwards::unwritten_file(run, &rules).unwrap_or_else(|| posting.because.clone());
            // What reads its result may be a gate of a kind that is not followed.
            needs.push(Requirement::Delivery.unmet(cause).minor_if(posting.is_minor || run.plumbing().is_read));
        }
    }
    needs
}

/// Whether the action starts the MCP server that a rule names. A script's servers come from its own configuration.
fn starts_server(run: &Run, servers: &[&str]) -> bool {
    let names_it = |rule: &str| tools::server_of(rule).is_some_and(|server| servers.contains(&server));
    let listed = run.site.invocation.action.iter().flat_map(|action| &action.arguments.listed_rules);
    let has_own_servers = !run.flags.mcp_configs.is_empty() || run.site.configuration.has_mcp_servers("");
    (run.is_main_action() && listed.into_iter().any(|rule| names_it(rule)))
        || (has_own_servers && servers == [GITHUB_SERVER])
}

fn has_inline_tool(run: &Run, rules: &Rules, scenario: Option<&Scenario>) -> bool {
    let is_on_a_pull = scenario.is_none_or(|scenario| {
        scenario.trigger.is_pull_request() || scenario.trigger.is_comment() || scenario.trigger.is_call()
    });
    let is_listed = starts_server(run, &[INLINE_SERVER, GITHUB_SERVER])
        || run.flags.open_ended.is_some()
        || run.flags.allowed.iter().any(|rule| rule.text.starts_with(UNKNOWN));
    is_on_a_pull && is_listed && rules.of(Use::Tool(INLINE_COMMENT_TOOL)).may_be_given()
}

/// Whether it may run a script, an interpreter or another server's tool, which could fetch or post.
pub(super) fn may_reach_github(rules: &Rules) -> bool {
    rules.allowed().iter().filter_map(|rule| deny::split(rule)).any(|rule| match rule {
        ("Bash", Some(pattern)) => {
            let program = pattern.split([' ', ':', '*']).next().unwrap_or_default();
            path::has_folder(program) || GENERAL_PROGRAMS.contains(&program)
        }
        (tool, _) => tools::server_of(tool).is_some_and(|server| server.split('_').next() != Some(GITHUB_SERVER)),
    })
}

/// As with "Post it with `make publish`", where that is allowed.
fn is_told_to_post_otherwise(run: &Run, rules: &Rules) -> bool {
    let patterns = rules.allowed().iter().filter_map(|rule| deny::split(rule).filter(|(tool, _)| *tool == "Bash")?.1);
    let commands = patterns.map(|pattern| Vec::from_iter(steps::words(pattern.trim_end_matches(":*"))));
    commands.filter(|command| operations::of_command(command).is_none()).any(|command| run.brief.posts_with(&command))
}

/// The way to post that it is told to use.
fn ordered_way(run: &Run) -> Option<Use<'static>> {
    POSTING_COMMANDS[..2]
        .iter()
        .copied()
        .map(Use::Command)
        .chain([Use::Tool(INLINE_COMMENT_TOOL)])
        .find(|way| run.brief.orders(way.name()))
}

/// A Stop hook leaves no trace in the prompt or the rules.
fn hook_may_post(run: &Run) -> bool {
    let posts = |code: &str| steps::words(code).any(|word| matches!(word, "gh" | "curl"));
    let mut hooks = run.session.hooks().filter(|hook| hook.runs_on_stop()).map(|hook| hook.whole_text());
    hooks.any(|command| posts(&command) || run.scripts_among(steps::words(&command)).any(|script| posts(&script)))
}

/// Whether Claude itself posts.
fn posting(run: &Run, rules: &Rules, mode: Mode, scenario: Option<&Scenario>) -> Need {
    let brief = &run.brief;
    if mode == Mode::Tag {
        let line = run.input("track_progress").map_or(0, |input| input.line);
        return Requirement::Posting.met(run.at(line, "It writes into the action's progress comment."));
    }
    if let Some(cause) = silent_command(run, rules, scenario) {
        return Requirement::Posting.absent(cause);
    }
    let tools = GITHUB_POSTING_TOOLS.into_iter().filter(|_| starts_server(run, &[GITHUB_SERVER]));
    let tools = tools.chain(has_inline_tool(run, rules, scenario).then_some(INLINE_COMMENT_TOOL));
    let ways = Vec::from_iter(POSTING_COMMANDS.into_iter().map(Use::Command).chain(tools.map(Use::Tool)));
    let ordered = ordered_way(run);
    let is_asked = run.release.is_some() || ordered.is_some() || brief.typed.is_some();
    let unknown = Requirement::Posting.unknown(run.at(brief.line, "Whether it posts cannot be seen here."));
    if let Some(way) = ways.iter().find(|way| rules.of(**way) == Permission::Allowed) {
        return if is_asked {
            Requirement::Posting.met(run.at(brief.line, format!("It may post with {}.", code(way.name()))))
        } else {
            unknown
        };
    }
    if ways.iter().any(|way| rules.of(*way).may_be_given())
        || (ordered.is_none()
            && (may_reach_github(rules) || is_told_to_post_otherwise(run, rules) || hook_may_post(run)))
    {
        return unknown;
    }
    let cause = match ordered {
        Some(way) => rules.refusal(way, &format!("It is told to post with {}, and may not.", code(way.name()))),
        None if run.release.is_none() => run.at(0, "Nothing posts its result. Give it to `gh pr comment --body-file`."),
        None => {
            let mut cause = rules.refusal(
                Use::Command(POSTING_COMMANDS[0]),
                "It may use nothing that posts, so the review stays in the log.",
            );
            cause.text += if run.is_main_action() {
                " Tell it to post with that, or else set `track_progress: true`."
            } else {
                ""
            };
            cause
        }
    };
    Requirement::Posting.absent(cause).minor_if(may_reach_github(rules) || rules.may_be_overruled())
}

/// One of Anthropic's commands that only prints, where the prompt does not ask for more.
fn silent_command(run: &Run, rules: &Rules, scenario: Option<&Scenario>) -> Option<Cause> {
    let (brief, name) = (&run.brief, run.brief.typed?);
    let posts = plugins::command(run, name)?.posts;
    let is_requested = posts != Posts::Never && brief.own_words.contains(&"--comment");
    // An expression may add the flag.
    let may_add_it = |prompt: &Template| {
        prompt.expression.contexts().any(|context| context_name(context) != "github")
            || prompt.expression.texts().flat_map(steps::words).any(|word| word == "--comment")
    };
    if posts == Posts::Always
        || is_requested
        || brief.speaks_of_posting()
        || run.input("prompt").is_some_and(may_add_it)
    {
        return None;
    }
    let command = code(&format!("/{name}"));
    if posts == Posts::Never {
        return Some(run.at(
            brief.line,
            format!("{command} only prints its review. Tell Claude to post it with `gh pr comment`, and allow that."),
        ));
    }
    let mut cause =
        run.at(brief.line, format!("{command} posts nothing unless it is given `--comment`. Add that to the prompt."));
    if posts == Posts::InlineOnRequest && !has_inline_tool(run, rules, scenario) {
        cause.text +=
            &format!(" For its findings, also add `--allowedTools {INLINE_COMMENT_TOOL}`{}.", run.where_flags_go());
        return Some(cause);
    }
    let append = |line: &str, _: &str| {
        let prompt = line.trim_end().trim_end_matches(['"', '\'']);
        (run.release.is_some() && !line.contains(" #")).then(|| format!("{prompt} --comment{}", &line[prompt.len()..]))
    };
    Some(run.with_edit(cause, brief.line, append))
}

fn inline_comments(run: &Run, rules: &Rules, mode: Mode, scenario: Option<&Scenario>) -> Option<Need> {
    let command = plugins::command(run, run.brief.typed?)?;
    if command.posts != Posts::InlineOnRequest || mode != Mode::Agent || !run.is_main_action() {
        return None;
    }
    if has_inline_tool(run, rules, scenario) {
        return Some(Requirement::InlineComments.met(run.at(run.brief.line, "It has the tool for inline comments.")));
    }
    let text = format!(
        "The plugin posts each finding with a tool whose server starts only on a pull request, and only if `claude_args` lists it. \
         Add `--allowedTools {INLINE_COMMENT_TOOL}` there."
    );
    Some(Requirement::InlineComments.unmet(run.at(run.brief.line, text)).minor_if(true))
}

/// Only the action's own progress comment can be updated.
fn progress_comment(run: &Run, mode: Mode) -> Option<Need> {
    if !run.is_main_action() || !run.brief.orders(PROGRESS_COMMENT_TOOL) {
        return None;
    }
    let line = run.input("track_progress").map_or(run.brief.line, |input| input.line);
    let text =
        "It is told to write into the progress comment, which exists only with `track_progress: true`. Set that.";
    match mode {
        Mode::Tag => Some(Requirement::ProgressComment.met(run.at(line, "It has a progress comment to write into."))),
        Mode::Agent => Some(Requirement::ProgressComment.unmet(run.at(line, text)).minor_if(true)),
        _ => None,
    }
}
