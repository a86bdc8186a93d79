//! Whether a review's result reaches anybody: a way to post, the permission, or a later step that reads it.

use super::need::{Need, Requirement, State};
use super::permission::{Permission, Rules, Use};
use super::plugins::{self, Posts};
use super::run::{Mode, Run};
use super::steps;
use crate::base::cause::Cause;
use crate::base::wording::code;
use crate::ci::{Access, Scenario, Step, Template, Value};
use crate::claude::deny;
use crate::claude::flags::UNKNOWN;
use crate::claude::operations::{GITHUB_POSTING_TOOLS, INLINE_COMMENT_TOOL, Operation, POSTING_COMMANDS};
use crate::launch::ci::action_release::{RECORD_FILE, RESULT_OUTPUTS};
use crate::launch::gate::Gate;
use crate::launch::invocation::{Plumbing, Style};
use crate::source::path;

/// With one of these a review can make any request.
const GENERAL_PROGRAMS: [&str; 12] =
    ["curl", "wget", "python", "python3", "node", "bun", "deno", "ruby", "bash", "sh", "uv", "npx"];
/// A step with none of these only shows or keeps what it reads.
const SENDING_WORDS: [&str; 5] = ["gh", "curl", "glab", "GITHUB_OUTPUT", "GITHUB_ENV"];
const WRITING_COMMANDS: [&str; 4] = ["tee", "cat", "echo", "printf"];
const INLINE_SERVER: &str = "mcp__github_inline_comment";
const GITHUB_SERVER: &str = "mcp__github";

/// What becomes of a result that Claude does not post. From the least to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Afterwards {
    Nothing,
    /// It is in an artifact, a summary or a job's output.
    Kept,
    MaybePosted,
}

pub(super) fn needs(run: &Run) -> Vec<Need> {
    run.where_it_starts(|mode, scenario| on_one_event(run, mode, scenario))
}

fn on_one_event(run: &Run, mode: Mode, scenario: Option<&Scenario>) -> Vec<Need> {
    let rules = Rules::new(run, mode);
    if let Some(command) = run.plumbing().read_by.iter().find(|command| command.does(Operation::Posts)) {
        let posts = |requirement: Requirement| requirement.met(run.at(command.line, "This line posts its result."));
        let permission = scenario.and_then(|scenario| permission(run, scenario));
        return [posts(Requirement::Delivery), posts(Requirement::Posting)].into_iter().chain(permission).collect();
    }
    let (posting, afterwards) = (posting(run, &rules, mode, scenario), afterwards(run, &rules, scenario));
    let mut needs =
        Vec::from_iter(inline_comments(run, &rules, mode, scenario).filter(|_| afterwards != Afterwards::MaybePosted));
    if afterwards == Afterwards::Nothing || mode == Mode::Tag {
        needs.extend(
            scenario
                .and_then(|scenario| permission(run, scenario))
                .filter(|_| run.release.is_some() || posting.state == State::Met),
        );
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
            let cause = unwritten_file(run, &rules).unwrap_or_else(|| posting.because.clone());
            needs.push(Requirement::Delivery.unmet(cause).minor_if(posting.is_minor));
        }
    }
    needs
}

/// Whether the action starts the MCP server that a rule names. A script's servers come from its own configuration.
fn starts_server(run: &Run, servers: &[&str]) -> bool {
    let names_it = |rule: &str| {
        servers
            .iter()
            .any(|server| rule.strip_prefix(server).is_some_and(|rest| rest.is_empty() || rest.starts_with("__")))
    };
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
            program.contains('/') || GENERAL_PROGRAMS.contains(&program)
        }
        (tool, _) => tool.starts_with("mcp__") && !tool.starts_with(GITHUB_SERVER),
    })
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
    let ordered = POSTING_COMMANDS[..2]
        .iter()
        .copied()
        .map(Use::Command)
        .chain([Use::Tool(INLINE_COMMENT_TOOL)])
        .find(|way| brief.orders(way.name()));
    let is_asked = run.release.is_some() || ordered.is_some() || brief.typed.is_some();
    let unknown = Requirement::Posting.unknown(run.at(brief.line, "Whether it posts cannot be seen here."));
    if let Some(way) = ways.iter().find(|way| rules.of(**way) == Permission::Allowed) {
        return if is_asked {
            Requirement::Posting.met(run.at(brief.line, format!("It may post with {}.", code(way.name()))))
        } else {
            unknown
        };
    }
    if ways.iter().any(|way| rules.of(*way).may_be_given()) || (ordered.is_none() && may_reach_github(rules)) {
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
        prompt.expression.contexts().any(|context| !context.starts_with("github."))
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

/// The job's own token posts only as its `permissions` let it.
fn permission(run: &Run, scenario: &Scenario) -> Option<Need> {
    let (ci, env) = (run.ci?, &run.step()?.env);
    if run.is_main_action() && run.input("github_token").is_none() {
        return Some(Requirement::Permission.met(run.at(0, "It posts with the Claude app's token, which may write.")));
    }
    let token = if run.is_main_action() {
        run.input("github_token")?
    } else {
        env.get("GH_TOKEN").or(env.get("GITHUB_TOKEN"))?
    };
    if scenario.value(token) != scenario.context("github.token") || scenario.value(token) == Value::Unknown {
        return None;
    }
    let Some((access, line)) = ci.job.access("pull-requests") else {
        return Some(
            Requirement::Permission
                .unknown(run.at(token.line, "The repository's settings decide whether the job's token may post.")),
        );
    };
    let writes_issues = ci.job.access("issues").is_some_and(|(access, _)| access == Access::Write);
    if access == Access::Write || (writes_issues && !scenario.trigger.is_pull_request()) {
        return Some(Requirement::Permission.met(run.at(line, "The job's token may post.")));
    }
    let cause = run.at(
        line,
        "It posts with the job's token, which may not write to pull requests. Give the job `pull-requests: write`.",
    );
    let raise = |entry: &str, _: &str| {
        ["read", "none"].iter().find_map(|access| {
            entry
                .trim_end()
                .strip_suffix(&format!("pull-requests: {access}"))
                .map(|before| format!("{before}pull-requests: write"))
        })
    };
    Some(Requirement::Permission.unmet(run.with_edit(cause, line, raise)).minor_if(writes_issues))
}

fn may_write(rules: &Rules) -> bool {
    WRITING_COMMANDS.into_iter().map(Use::Command).chain([Use::Tool("Write")]).any(|way| rules.of(way).may_be_given())
}

fn afterwards(run: &Run, rules: &Rules, scenario: Option<&Scenario>) -> Afterwards {
    let Some(((ci, step), scenario)) = run.ci.zip(run.step()).zip(scenario).filter(|_| run.release.is_some()) else {
        return after_a_script(run);
    };
    let is_result = |output: &str| output.is_empty() || RESULT_OUTPUTS.contains(&output);
    let may_read_files = may_write(rules);
    let reads_it = |later: &&Step| {
        steps::outputs_read(later, step).any(is_result)
            || steps::names_file(later, RECORD_FILE)
            || (may_read_files && (steps::is_opaque(later) || shared_file(run, later).is_some()))
    };
    let kept = if ci.job.is_awaited { Afterwards::MaybePosted } else { Afterwards::Kept };
    let fate = |later: &Step| match later.uses.is_none() && later.run.is_none()
        || steps::is_opaque(later)
        || steps::has_word(later, &SENDING_WORDS)
    {
        true => Afterwards::MaybePosted,
        false => kept,
    };
    let of_steps = run.later_steps().filter(|later| !super::gate::is_verify(later)).filter(reads_it).map(fate);
    let mut outputs = ci
        .job
        .outputs
        .values()
        .flat_map(|output| output.expression.contexts())
        .filter_map(|context| steps::output_of(context, step));
    let is_shown = run.input_on(scenario, "display_report").as_text().is_none_or(|text| text == "true");
    let others = [outputs.any(is_result).then_some(kept), is_shown.then_some(Afterwards::Kept)];
    of_steps.chain(others.into_iter().flatten()).max().unwrap_or(Afterwards::Nothing)
}

fn after_a_script(run: &Run) -> Afterwards {
    let (Plumbing { read_by, kept_in, is_printed, .. }, invocation) = (run.plumbing(), run.site.invocation);
    let is_awaited = run.ci.is_some_and(|ci| ci.job.is_awaited);
    let takes_a_file = |later: &&Step| {
        steps::is_opaque(later)
            || kept_in.iter().any(|file| steps::names_file(later, file))
            || steps::uses(later, "actions/upload-artifact")
    };
    let takers = Vec::from_iter(run.later_steps().filter(takes_a_file).filter(|_| !kept_in.is_empty()));
    let is_passed_on = kept_in.iter().any(|file| SENDING_WORDS.contains(&&**file));
    // Only a shell's own plumbing is followed to its end.
    if invocation.style != Style::Shell
        || !read_by.is_empty()
        || is_passed_on
        || takers.iter().any(|later| is_awaited || !steps::uses(later, "actions/upload-artifact"))
    {
        return Afterwards::MaybePosted;
    }
    let is_seen = *is_printed
        || invocation.gate >= Gate::OnRejection
        || kept_in.contains("GITHUB_STEP_SUMMARY")
        || !takers.is_empty();
    if is_seen || !run.is_on_a_new_machine() { Afterwards::Kept } else { Afterwards::Nothing }
}

/// A file that both the review's instructions and a later step name.
fn shared_file<'a>(run: &'a Run, later: &Step) -> Option<&'a str> {
    let is_file = |word: &&str| {
        path::name(word)
            .rsplit_once('.')
            .is_some_and(|(stem, ending)| !stem.is_empty() && ["md", "json", "txt", "sarif", "html"].contains(&ending))
    };
    run.brief.files.iter().copied().filter(is_file).find(|file| steps::names_file(later, file))
}

fn unwritten_file(run: &Run, rules: &Rules) -> Option<Cause> {
    let file = run.later_steps().find_map(|later| shared_file(run, later)).filter(|_| !may_write(rules))?;
    Some(rules.refusal(
        Use::Tool("Write"),
        &format!("A later step takes its result from {}, which it may not write.", code(file)),
    ))
}
