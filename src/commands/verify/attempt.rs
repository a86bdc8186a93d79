//! One thing that a run tried to do, and how that went. Nothing here keeps text of the conversation.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::claude::operations::{
    self, FETCHING_COMMANDS, INLINE_COMMENT_TOOL, LOCAL_READING_COMMANDS, Operation, POSTING_COMMANDS,
    PROGRESS_COMMENT_TOOL,
};
use crate::commands::running::messages::{Field, ToolUse};
use crate::source::path;
use crate::source::syntax::shell;

/// Four times the longest comment that GitHub takes.
const MAX_COMMAND_BYTES: usize = 256 << 10;
/// When these succeed, Claude has still not seen the change, unless they print a diff.
const PREPARING_COMMANDS: [&str; 3] = ["git fetch", "gh pr checkout", "git log"];
const DESCRIBING_COMMAND: &str = "gh pr view";
const EDITING_COMMANDS: [&str; 5] = ["git commit", "git apply", "git mv", "sed -i", "patch"];
/// These print the address of what they post.
const LINKING_COMMANDS: [&str; 2] = ["gh pr comment", "gh issue comment"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    ReadsChange,
    /// It is needed to read the change, and is not enough.
    Prepares,
    /// It reads the pull request's title and description.
    Describes,
    /// It reads a file that is no instruction to Claude.
    ReadsFile,
    Edits,
    Posts,
    /// It updates the action's progress comment, with more than a checklist.
    UpdatesProgress,
    StartsReviewer,
    /// A subagent that is given something other than a review.
    StartsHelper,
    StartsSkill,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    /// Nothing has answered it.
    Unanswered,
    Done,
    /// The shell hid its exit status, and its output shows nothing either way.
    Unclear,
    /// An inline comment that a later step of the action is to post.
    Held,
    /// A subagent that has started and not ended.
    Running,
    /// A subagent that was stopped from outside.
    Stopped,
    /// A subagent that ended in an error.
    Crashed,
    Failed(Failure),
}

/// The more a cause says, the later it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Failure {
    Other,
    /// The tool, agent or skill does not exist.
    Missing,
    /// `gh` has no token, or GitHub rejected it.
    Unauthenticated,
    /// The token lacks the permission.
    Forbidden,
    NotAllowed,
    /// By a deny rule or a hook.
    Denied,
}

#[derive(Clone, Debug)]
pub struct Attempt {
    pub purpose: Purpose,
    /// A tool's name, or the first words of a command that we know.
    pub name: String,
    pub is_command: bool,
    pub state: State,
    pub is_fork: bool,
    /// The call's `is_error` is its own.
    decides_status: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Input<'a> {
    command: Field<'a>,
    file_path: Field<'a>,
    body: Field<'a>,
    confirmed: Field<'a>,
}

/// What one use of a tool comes to.
#[derive(Default)]
pub struct Intent {
    pub attempts: Vec<Attempt>,
    /// The name of the file that it makes.
    pub written: Option<String>,
    /// The names of the files that it may take a post's body from.
    pub posted: Vec<String>,
}

impl Intent {
    /// `workspace` is the folder that Claude Code was started in.
    pub fn of(call: &ToolUse, workspace: &str) -> Self {
        let input: Input = call.input.object().unwrap_or_default();
        let file = input.file_path.name().replace('\\', "/");
        let is_in_workspace = !file.starts_with('/') || file.starts_with(workspace);
        let purpose = match &*call.tool {
            "Bash" | "PowerShell" => {
                return Self::of_script(&input.command.text(MAX_COMMAND_BYTES).unwrap_or_default());
            }
            "Read" => (!is_instruction(&file)).then_some(Purpose::ReadsFile),
            "Edit" | "MultiEdit" | "NotebookEdit" | "Write" => is_in_workspace.then_some(Purpose::Edits),
            "Skill" | "SlashCommand" => Some(Purpose::StartsSkill),
            INLINE_COMMENT_TOOL if input.confirmed.scalar() == Some(false) => None,
            PROGRESS_COMMENT_TOOL => {
                let body = input.body.text(MAX_COMMAND_BYTES).unwrap_or_default();
                (!is_checklist(&body)).then_some(Purpose::UpdatesProgress)
            }
            tool => operations::of_tool(tool).map(Purpose::from),
        };
        Self {
            attempts: Vec::from_iter(purpose.map(|purpose| Attempt::new(purpose, &call.tool))),
            written: (call.tool == "Write").then(|| path::name(&file).to_owned()),
            posted: Vec::new(),
        }
    }

    fn of_script(script: &str) -> Self {
        static MAY_MATTER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u:\b)(gh|git|glab|curl|sed|patch)(?-u:\b)"));
        let mut intent = Self::default();
        let commands = if MAY_MATTER.is_match(script) { shell::commands(script) } else { Vec::new() };
        for command in commands {
            let words = command.words();
            let among =
                |known: &[&'static str]| known.iter().copied().find(|known| operations::starts_with(&words, known));
            let purpose = match operations::of_command(&words) {
                Some(Operation::ReadsChange) if among(&PREPARING_COMMANDS).is_some() => Purpose::Prepares,
                Some(operation) => operation.into(),
                None if among(&[DESCRIBING_COMMAND]).is_some() => Purpose::Describes,
                None if among(&EDITING_COMMANDS).is_some() => Purpose::Edits,
                None => continue,
            };
            if purpose == Purpose::Posts {
                intent
                    .posted
                    .extend(words.iter().filter_map(|word| word.rsplit(['/', '@', '=']).next()).map(str::to_owned));
            }
            let known: [&[&str]; 4] =
                [&POSTING_COMMANDS, &FETCHING_COMMANDS, &LOCAL_READING_COMMANDS, &[DESCRIBING_COMMAND, "curl"]];
            let attempt = Attempt::new(purpose, known.into_iter().find_map(among).unwrap_or("Bash"));
            intent.attempts.push(Attempt { is_command: true, decides_status: command.decides_status(), ..attempt });
        }
        intent
    }
}

impl From<Operation> for Purpose {
    fn from(operation: Operation) -> Self {
        match operation {
            Operation::ReadsChange => Self::ReadsChange,
            Operation::Posts => Self::Posts,
        }
    }
}

fn is_instruction(file: &str) -> bool {
    let stem = path::stem(file).to_uppercase();
    matches!(&*stem, "CLAUDE" | "AGENTS" | "REVIEW" | "CONTRIBUTING" | "README")
        || file.split('/').any(|part| part == ".claude")
}

/// Task boxes, with nothing but headings and markup around them.
fn is_checklist(body: &str) -> bool {
    static TASK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[-*] \[[ xX]\]"));
    let mut lines = body.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', '<']));
    body.contains("[ ]") && lines.all(|line| TASK.is_match(line))
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("valid")
}

pub fn shows_a_diff(output: &str) -> bool {
    static HEADER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^(diff --git |@@ -[0-9,]+ \+[0-9,]+ @@)"));
    HEADER.is_match(output)
}

/// Whether output has the address of a comment or a review.
fn shows_a_post(output: &str) -> bool {
    static ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"#(issuecomment-|pullrequestreview-|discussion_r|note_)[0-9]"));
    ADDRESS.is_match(output)
}

/// Whether `gh`, `git`, the API or the shell has complained. A diff or a comment that quotes such a line indents it.
fn shows_an_error(output: &str) -> bool {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?m)^(GraphQL: |gh: |curl: |fatal: |HTTP [45][0-9][0-9]|(?i-u:error|failed|could not) ?(?-u:\b)|",
            r"no pull requests found|unknown (flag|command)|To get started with GitHub CLI|[^ ]*sh: .*not found)|",
            r#"\(HTTP [45][0-9][0-9]\)$|^(\{.*| +)"documentation_url": ?""#
        ))
    });
    ERROR.is_match(output)
}

impl Failure {
    /// A refusal may repeat the command, and the comment in it, so what stands first is tried first.
    pub fn shown_in(output: &str) -> Self {
        static CAUSES: LazyLock<[(Regex, Failure); 5]> = LazyLock::new(|| {
            [
                (r"(?s)^Permission to use .* has been denied\.$|^PreToolUse:", Failure::Denied),
                (r"^(This command requires approval|Claude requested permissions)", Failure::NotAllowed),
                (r"^(<tool_use_error>)?(Error: )?(No such tool|Unknown (skill|slash command)|Agent type .* not found)", Failure::Missing),
                (r"Resource not accessible|HTTP 403", Failure::Forbidden),
                (r"Bad credentials|HTTP 401|gh auth login|GH_TOKEN environment", Failure::Unauthenticated),
            ]
            .map(|(text, failure)| (pattern(text), failure))
        });
        CAUSES.iter().find(|(sign, _)| sign.is_match(output)).map_or(Self::Other, |(_, failure)| *failure)
    }
}

impl Attempt {
    pub fn new(purpose: Purpose, name: &str) -> Self {
        Self {
            purpose,
            name: name.to_owned(),
            is_command: false,
            state: State::Unanswered,
            is_fork: false,
            decides_status: true,
        }
    }

    pub fn is_post(&self) -> bool {
        matches!(self.purpose, Purpose::Posts | Purpose::UpdatesProgress)
    }

    pub fn is_subagent(&self) -> bool {
        matches!(self.purpose, Purpose::StartsReviewer | Purpose::StartsHelper)
    }

    /// Whether it would have shown a success, so that showing nothing counts against it.
    pub fn prints_its_address(&self) -> bool {
        LINKING_COMMANDS.contains(&&*self.name)
    }

    pub fn refuse(&mut self, failure: Failure) {
        self.state = State::Failed(if let State::Failed(known) = self.state { known.max(failure) } else { failure });
    }

    /// Takes in the tool's result. What other messages have said of it stands.
    pub fn answer(&mut self, is_error: bool, output: &str) {
        if self.state != State::Unanswered {
            return;
        }
        let failed = || State::Failed(Failure::shown_in(output));
        let has_run = !is_error || output.starts_with("Exit code ");
        let has_proof = if self.is_post() { shows_a_post(output) } else { shows_a_diff(output) };
        self.state = match self.is_command {
            false if is_error => failed(),
            false if self.name == INLINE_COMMENT_TOOL && !has_proof => State::Held,
            false => State::Done,
            true if !has_run || (is_error && self.decides_status && !has_proof) => failed(),
            true if has_proof || self.decides_status => State::Done,
            true if shows_an_error(output) => failed(),
            true if self.is_post() => State::Unclear,
            true => State::Done,
        };
        // `git diff` in a clean checkout succeeds, and shows nothing.
        let is_silent = output.trim().is_empty() || output.ends_with("completed with no output)");
        if self.purpose == Purpose::ReadsChange && is_silent {
            self.purpose = Purpose::Prepares;
        }
    }
}
