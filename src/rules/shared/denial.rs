//! The edit that makes a launch deny forks, in each way that a launch is written. Like every repair,
//! it is tried before it is offered.

use crate::claude::FORK_RULE;
use crate::launch::{Launch, Style};
use crate::source::syntax::{Node, text, yaml};

/// How far below an SDK call its options are looked for.
const MAX_LINES_OF_A_CALL: usize = 30;

/// `source` is the launch's file.
pub fn added_to(source: &str, launch: &Launch) -> Option<String> {
    let number = launch.place.line;
    match launch.style {
        Style::Action => in_step(source, number),
        Style::Sdk => in_options(source, number),
        Style::Remote => None,
        _ if launch.is_in_a_hooks_command() => None,
        Style::Shell | Style::Process => {
            let line = text::line(source, number)?;
            text::replace_line(source, number, &in_list(line).or_else(|| in_command(line))?)
        }
    }
}

/// The flag, in quotes that do not end the string that it stands in.
fn flag_after(before: &str) -> String {
    let quote = if before.matches('\'').count() % 2 == 1 { '"' } else { '\'' };
    format!("--disallowedTools {quote}{FORK_RULE}{quote}")
}

/// The flag takes every word up to the next flag, so it must not stand just before a prompt.
fn in_command(line: &str) -> Option<String> {
    let start = line.find("claude")?;
    let before_print = [" -p", " --print"].iter().find_map(|flag| line[start..].find(flag));
    // Piped input needs no `-p`. The flag then goes last, if the command ends with its line.
    let at = before_print.map_or(line.trim_end().len(), |at| start + at);
    Some(text::splice(line, at..at, &format!(" {}", flag_after(&line[..at]))))
}

/// `["claude", "-p", …]`
fn in_list(line: &str) -> Option<String> {
    let at = ["\"-p\",", "'-p',", "\"--print\",", "'--print',"].iter().find_map(|flag| line.find(flag))?;
    let quote = &line[at..=at];
    Some(text::splice(line, at..at, &format!("{quote}--disallowedTools{quote}, {quote}{FORK_RULE}{quote}, ")))
}

/// Beside the option that lets it escape. A list of denied tools that is already there is left to a person.
fn in_options(source: &str, call: u32) -> Option<String> {
    if source.contains("disallowedTools") || source.contains("disallowed_tools") {
        return None;
    }
    let (of_typescript, of_python) =
        (format!("disallowedTools: [\"{FORK_RULE}\"], "), format!("disallowed_tools=[\"{FORK_RULE}\"], "));
    let options = [
        ("settingSources:", &of_typescript),
        ("cwd:", &of_typescript),
        ("setting_sources=", &of_python),
        ("cwd=", &of_python),
    ];
    (1..).zip(source.lines()).skip(call as usize - 1).take(MAX_LINES_OF_A_CALL).find_map(|(number, line)| {
        let (at, added) = options.iter().find_map(|(key, added)| Some((line.find(key)?, added)))?;
        text::replace_line(source, number, &text::splice(line, at..at, added))
    })
}

/// In the `claude_args` of the step whose `uses` is on that line.
fn in_step(source: &str, uses: u32) -> Option<String> {
    let root = yaml::parse(source).ok()?;
    let owners = root.members_at("jobs").iter().map(|job| &job.value).chain(root.get("runs"));
    let is_its_own = |step: &&Node| step.get("uses").is_some_and(|node| node.line == uses);
    let inputs = owners.flat_map(|owner| owner.items_at("steps")).find(is_its_own)?.member("with")?;
    let Some(arguments) = inputs.value.member("claude_args") else {
        return with_line_below(source, inputs.line, &format!("claude_args: {}", flag_after("")));
    };
    let line = text::line(source, arguments.line)?;
    let value = line.split_once(':')?.1.trim_start();
    if value.starts_with(['|', '>']) {
        return with_line_below(source, arguments.line, &flag_after(""));
    }
    let at = line.len() - value.len() + value.find("--").filter(|at| *at <= 1)?;
    text::replace_line(source, arguments.line, &text::splice(line, at..at, &format!("{} ", flag_after(&line[..at]))))
}

/// Adds a first line to the block that `above` opens.
fn with_line_below(source: &str, above: u32, added: &str) -> Option<String> {
    let first = text::line(source, above + 1)?;
    let indent = &first[..first.len() - first.trim_start().len()];
    text::replace_line(source, above + 1, &format!("{indent}{added}{}{first}", text::newline(source)))
}
