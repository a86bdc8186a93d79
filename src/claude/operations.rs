//! The commands and tools with which a review reads a change or posts its result.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operation {
    ReadsChange,
    Posts,
}

/// Each by its first words. The usual way comes first.
pub const FETCHING_COMMANDS: [&str; 5] = ["gh pr diff", "gh api", "gh pr checkout", "git fetch", "glab mr diff"];
/// These read what is checked out, and need no allow rule.
pub const LOCAL_READING_COMMANDS: [&str; 3] = ["git diff", "git show", "git log"];
pub const POSTING_COMMANDS: [&str; 6] =
    ["gh pr comment", "gh pr review", "gh api", "gh issue comment", "gh issue create", "glab mr note"];

pub const INLINE_COMMENT_TOOL: &str = "mcp__github_inline_comment__create_inline_comment";
/// It works only in the action's tag mode, which makes the comment.
pub const PROGRESS_COMMENT_TOOL: &str = "mcp__github_comment__update_claude_comment";
/// Of GitHub's own MCP server, in its older and newer releases.
pub const GITHUB_POSTING_TOOLS: [&str; 7] = [
    "mcp__github__add_issue_comment",
    "mcp__github__create_and_submit_pull_request_review",
    "mcp__github__submit_pending_pull_request_review",
    "mcp__github__create_pull_request_review",
    "mcp__github__pull_request_review_write",
    "mcp__github__add_pull_request_review_comment",
    "mcp__github__create_issue",
];
pub const GITHUB_READING_TOOLS: [&str; 3] =
    ["mcp__github__get_pull_request_diff", "mcp__github__get_pull_request_files", "mcp__github__pull_request_read"];

const GH_BODY_OPTIONS: [&str; 5] = ["-f", "-F", "--field", "--raw-field", "--input"];
const CURL_BODY_OPTIONS: [&str; 3] = ["-d", "--data", "--json"];
const POSTING_MUTATIONS: [&str; 5] = [
    "addComment",
    "addPullRequestReview",
    "addPullRequestReviewThreadReply",
    "submitPullRequestReview",
    "updateIssueComment",
];

/// Whether a command's words start with those of `known`. `gh -R a/b pr diff` is `gh pr diff`.
pub fn starts_with(words: &[&str], known: &str) -> bool {
    let [program, rest @ ..] = words else { return false };
    let mut rest = rest;
    let next = || {
        while let ["-R" | "--repo" | "-C" | "-c", _, after @ ..] | ["--no-pager", after @ ..] = rest {
            rest = after;
        }
        rest.split_off_first().copied()
    };
    let mut words = std::iter::once(crate::source::path::name(program)).chain(std::iter::from_fn(next));
    known.split(' ').all(|word| words.next() == Some(word))
}

/// What one simple command does.
pub fn of_command(words: &[&str]) -> Option<Operation> {
    let is_among = |commands: &[&str]| commands.iter().any(|known| starts_with(words, known));
    if words.iter().any(|word| matches!(*word, "--help" | "--delete-last")) {
        return None;
    }
    if starts_with(words, "gh api graphql") {
        let mut names = words.iter().flat_map(|word| word.split(|c: char| !c.is_ascii_alphanumeric()));
        return names.any(|name| POSTING_MUTATIONS.contains(&name)).then_some(Operation::Posts);
    }
    if starts_with(words, "gh api") {
        return of_request(words, &GH_BODY_OPTIONS);
    }
    if starts_with(words, "curl") {
        return of_request(words, &CURL_BODY_OPTIONS);
    }
    if is_among(&POSTING_COMMANDS) {
        return Some(Operation::Posts);
    }
    (is_among(&FETCHING_COMMANDS) || is_among(&LOCAL_READING_COMMANDS)).then_some(Operation::ReadsChange)
}

/// With any of `body_options` a request writes, unless it is told to `GET`.
fn of_request(words: &[&str], body_options: &[&str]) -> Option<Operation> {
    let method = words.windows(2).find(|pair| matches!(pair[0], "-X" | "--method" | "--request")).map(|pair| pair[1]);
    let method = method.or(words.iter().find_map(|word| word.strip_prefix("--method=").or(word.strip_prefix("-X"))));
    // A value may be joined to its option, as in `-fbody=x` and `--field=body=x`.
    let has_body = words.iter().any(|word| body_options.iter().any(|option| word.starts_with(option)));
    let routes = || {
        words.iter().filter(|word| {
            !word.contains(['\n', '"']) && !word.split('?').next().is_some_and(|path| path.contains('='))
        })
    };
    let names = |parts: &[&str]| routes().flat_map(|word| word.split(['/', '?'])).any(|part| parts.contains(&part));
    match method.map_or(if has_body { "POST" } else { "GET" }.to_owned(), str::to_uppercase).as_str() {
        "GET" => (names(&["pulls", "compare"]) && !names(&["comments", "reviews"])).then_some(Operation::ReadsChange),
        "DELETE" => None,
        _ => (names(&["comments", "reviews"]) && !names(&["reactions", "dismissals"])).then_some(Operation::Posts),
    }
}

/// What a call to an MCP tool does.
pub fn of_tool(name: &str) -> Option<Operation> {
    if [INLINE_COMMENT_TOOL, PROGRESS_COMMENT_TOOL].contains(&name) || GITHUB_POSTING_TOOLS.contains(&name) {
        return Some(Operation::Posts);
    }
    GITHUB_READING_TOOLS.contains(&name).then_some(Operation::ReadsChange)
}

#[cfg(test)]
mod tests {
    use super::Operation::{Posts, ReadsChange};
    use super::*;

    #[test]
    fn a_command_is_known_by_its_words_and_a_request_by_its_method() {
        for (command, expected) in [
            ("gh -R a/b pr comment 5", Some(Posts)),
            ("/usr/bin/git --no-pager diff main", Some(ReadsChange)),
            ("gh api repos/a/b/pulls/5/files", Some(ReadsChange)),
            ("gh api repos/a/b/pulls/5/comments", None),
            ("gh api repos/a/b/issues/5/comments -f body=x", Some(Posts)),
            ("gh api -X GET repos/a/b/issues/5/comments -f per_page=9", None),
            ("gh pr -R a/b comment 5", Some(Posts)),
            ("gh pr comment --help", None),
            ("gh api repos/a/b/issues/5/comments -fbody=x", Some(Posts)),
            ("gh api repos/a/b/issues/5/labels -f labels[]=a/reviews", None),
            ("gh api graphql -f query=mutation{addComment(input:$input){clientMutationId}}", Some(Posts)),
            ("gh api graphql -f query={repository{pullRequest{comments}}}", None),
            ("curl -fsS $API/repos/a/b/issues/5/comments -d @body.json", Some(Posts)),
            ("curl -fsS $API/repos/a/b/issues/5/comments", None),
            ("echo gh pr comment", None),
        ] {
            assert_eq!(of_command(&Vec::from_iter(command.split(' '))), expected, "{command}");
        }
        assert_eq!(of_tool(INLINE_COMMENT_TOOL), Some(Posts));
    }
}
