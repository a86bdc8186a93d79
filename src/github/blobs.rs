//! File contents from the API, a hundred to a request.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use base64::Engine;
use parking_lot::Mutex;
use serde::Deserialize;

use super::{ApiError, Client};
use crate::source::{Backend, Blob, Id, MAX_FILE_BYTES, blob_id};

const BATCH_FILES: usize = 100;
const BATCH_BYTES: u64 = 8 << 20;

/// The sizes that tree listings gave, by which large files are never fetched.
pub type Sizes = Arc<Mutex<HashMap<Id, u64>>>;

pub struct Blobs {
    client: Client,
    repository: String,
    sizes: Sizes,
    graphql_refused: AtomicBool,
}

#[derive(Deserialize)]
pub struct Encoded {
    content: String,
}

impl Encoded {
    pub fn decode(&self) -> Result<Vec<u8>> {
        base64::engine::general_purpose::STANDARD
            .decode(self.content.replace(['\n', '\r'], ""))
            .context("GitHub sent a file that is not valid base64")
    }
}

impl Blobs {
    pub fn new(client: Client, repository: &str, sizes: Sizes) -> Self {
        Self { client, repository: repository.to_owned(), sizes, graphql_refused: AtomicBool::new(false) }
    }

    fn batch(&self, ids: &[Id], deliver: &dyn Fn(Id, Blob) -> Result<()>) -> Result<()> {
        let texts = if ids.len() > 1 { self.texts(ids)? } else { Vec::new() };
        for (index, &id) in ids.iter().enumerate() {
            // GraphQL gives text, so it may have re-encoded or cut a file. The id shows whether it did.
            let exact = texts
                .get(index)
                .and_then(|blob| blob["text"].as_str())
                .map(str::as_bytes)
                .filter(|bytes| blob_id(id.kind(), bytes) == Some(id));
            let blob = match exact {
                Some(bytes) => Blob::new(bytes),
                None => Blob::new(
                    &self.client.get::<Encoded>(&format!("/repos/{}/git/blobs/{id}", self.repository))?.decode()?,
                ),
            };
            deliver(id, blob)?;
        }
        Ok(())
    }

    fn texts(&self, ids: &[Id]) -> Result<Vec<serde_json::Value>> {
        if self.graphql_refused.load(Ordering::Relaxed) {
            return Ok(Vec::new());
        }
        match self.client.objects(&self.repository, ids, "... on Blob { text }") {
            Err(error) if ApiError::refusal(&error).is_some() => {
                self.graphql_refused.store(true, Ordering::Relaxed);
                Ok(Vec::new())
            }
            texts => texts,
        }
    }
}

impl Backend for Blobs {
    fn fetch(&self, ids: &[Id], deliver: &(dyn Fn(Id, Blob) -> Result<()> + Sync)) -> Result<()> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for &id in ids {
            let size = self.sizes.lock().get(&id).copied().unwrap_or(0);
            if size > MAX_FILE_BYTES {
                deliver(id, Blob::TooLarge)?;
                continue;
            }
            batch.push(id);
            bytes += size;
            if batch.len() == BATCH_FILES || bytes >= BATCH_BYTES {
                self.batch(&std::mem::take(&mut batch), deliver)?;
                bytes = 0;
            }
        }
        self.batch(&batch, deliver)
    }
}
