//! The repositories of an organisation.

use anyhow::{Context, Result};
use indicatif::ProgressBar;
use rayon::prelude::*;

use super::pull::{Pull, Repository};
use super::{Client, encode};

/// GitHub asks for few requests at once.
const READERS: usize = 4;

/// By name.
pub fn repositories(client: &Client, org: &str) -> Result<Vec<Repository>> {
    let listed = client.list(&format!("/orgs/{}/repos?type=all", encode(org)));
    let mut all: Vec<Repository> = listed.with_context(|| format!("cannot list the repositories of {org}"))?;
    all.sort_by(|a, b| a.full_name.cmp(&b.full_name));
    Ok(all)
}

/// What `read` makes of each, in order.
pub fn read_each<T: Send>(
    repositories: &[Repository],
    progress: &ProgressBar,
    read: impl Fn(&Repository) -> T + Sync,
) -> Result<Vec<T>> {
    progress.set_length(repositories.len() as u64);
    let readers = rayon::ThreadPoolBuilder::new().num_threads(READERS).build()?;
    let read = readers.install(|| repositories.par_iter().map(&read).inspect(|_| progress.inc(1)).collect());
    progress.finish_and_clear();
    Ok(read)
}

/// The pull requests ever opened from one of a repository's own branches, the newest first.
pub fn pulls_from(client: &Client, repository: &str, branch: &str) -> Result<Vec<Pull>> {
    let owner = repository.split('/').next().unwrap_or_default();
    client.list(&format!("/repos/{repository}/pulls?state=all&head={owner}:{}", encode(branch)))
}
