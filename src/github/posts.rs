//! What has been posted on a pull request since some time.

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;

use super::Client;
use super::marker::Marker;
use super::pull::{self, User, login};

/// claude-code-action posts as the Claude app, or with the job's token.
const REVIEWING_ACCOUNTS: [&str; 2] = ["claude[bot]", "github-actions[bot]"];

/// A comment or a review.
#[derive(Deserialize)]
struct Post {
    user: Option<User>,
    body: Option<String>,
    #[serde(alias = "submitted_at")]
    created_at: Option<Timestamp>,
    updated_at: Option<Timestamp>,
}

/// Counts of what was made or edited. forkfence's own review is left out.
#[derive(Default)]
pub struct Posts {
    /// A review may have been given a token of any account.
    pub by_anyone: usize,
    /// By an account that reviews usually post as, or by that of our own token.
    pub by_reviewer: usize,
    /// Those of them that are not edits. The action edits its progress comment however the run ends.
    pub new_by_reviewer: usize,
    /// On lines of the diff, by anyone but the pull request's author.
    pub inline: usize,
}

impl Posts {
    pub fn since(client: &Client, repository: &str, number: u64, author: &str, time: Timestamp) -> Result<Self> {
        // GitHub's times are in whole seconds.
        let time = Timestamp::from_second(time.as_second())?;
        let route = pull::route(repository, number);
        let lists = [
            (format!("/repos/{repository}/issues/{number}/comments?since={time}"), false),
            (format!("{route}/comments?since={time}"), true),
            (format!("{route}/reviews"), false),
        ];
        let mut posts = Self::default();
        for (path, is_inline) in lists {
            let mut listed: Vec<Post> = client.list(&path)?;
            listed.retain(|post| {
                post.created_at.max(post.updated_at) >= Some(time)
                    && Marker::of(post.body.as_deref().unwrap_or_default()).is_none()
            });
            for post in listed {
                let who = login(&post.user);
                let is_reviewer =
                    REVIEWING_ACCOUNTS.contains(&who) || who.trim_end_matches("[bot]") == client.login()?;
                posts.by_anyone += usize::from(is_reviewer || who != author);
                posts.by_reviewer += usize::from(is_reviewer);
                posts.new_by_reviewer += usize::from(is_reviewer && post.created_at >= Some(time));
                posts.inline += usize::from(is_inline && (is_reviewer || who != author));
            }
        }
        Ok(posts)
    }
}
