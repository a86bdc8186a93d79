//! Central policies, read from the default branch of their repositories.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;

use super::blobs::Encoded;
use super::{ApiError, Client, Endpoint};
use crate::policy::central::Central;
use crate::source::syntax::text;

/// Remembers what it read, so keep one no longer than a policy may be stale.
#[derive(Default)]
pub struct Policies {
    client: OnceLock<Client>,
    read: Mutex<HashMap<String, Option<(String, String)>>>,
}

impl Policies {
    pub fn through(client: &Client) -> Self {
        Self { client: client.clone().into(), ..Self::default() }
    }

    /// By default, a client is set up on first use from the variables that `gh` reads.
    fn client(&self) -> Result<&Client> {
        match self.client.get() {
            Some(client) => Ok(client),
            None => {
                let client = Endpoint::from_env()?.client(token_from_env(), Duration::ZERO);
                Ok(self.client.get_or_init(|| client))
            }
        }
    }
}

pub fn token_from_env() -> Option<String> {
    ["GH_TOKEN", "GITHUB_TOKEN"].into_iter().find_map(crate::base::variables::variable)
}

impl Central for Policies {
    fn fetch(&self, repository: &str) -> Result<Option<(String, String)>> {
        let mut read = self.read.lock();
        if let Some(known) = read.get(repository) {
            return Ok(known.clone());
        }
        let mut found = None;
        for path in [crate::policy::PATH, "forkfence.yml"] {
            let file = self.client()?.find::<Encoded>(&format!("/repos/{repository}/contents/{path}"));
            // The request's path would name the repository, and the caller decides whether it may be named.
            if let Some(file) =
                file.map_err(|error| error.downcast::<ApiError>().map_or_else(|other| other, Into::into))?
            {
                let bytes = file.decode()?;
                anyhow::ensure!(!bytes.is_empty(), "{path} is empty or larger than 1 MB");
                found = Some((path.to_owned(), text::decode(&bytes)));
                break;
            }
        }
        Ok(read.entry(repository.to_owned()).or_insert(found).clone())
    }
}
