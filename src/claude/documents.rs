//! Markdown files, parsed once for both sides of a change.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Result, ensure};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::document::{Defect, Definition, Document};
use super::layout::{Layout, Located};
use super::skill::workflow;
use crate::source::{Found, Id, Store};

const MAX_PARSED_BYTES: usize = 160 << 20;

#[derive(Default)]
pub struct Documents {
    by_id: HashMap<Id, Arc<Document>>,
    weight: AtomicUsize,
}

impl Documents {
    pub(super) fn parse(&mut self, layout: &Layout, store: &Store) -> Result<()> {
        store.prefetch(layout.files().filter_map(Located::id))?;
        let scripts: HashSet<Id> = layout.workflows().filter_map(Located::id).collect();
        let ids = layout.documents().filter_map(Located::id).chain(scripts.iter().copied());
        let unparsed: HashSet<Id> = ids.filter(|id| !self.by_id.contains_key(id)).collect();
        let parse = |&id: &Id| {
            let is_within_limit = self.weight.load(Ordering::Relaxed) <= MAX_PARSED_BYTES;
            let document = is_within_limit.then(|| store.read(id)).transpose()?.map(|blob| Document::read(id, blob));
            let document = if scripts.contains(&id) { document.map(workflow::with_meta) } else { document };
            self.weight.fetch_add(document.as_ref().map_or(0, Document::weight), Ordering::Relaxed);
            Ok(document.map(|document| (id, Arc::new(document))))
        };
        let parsed = Vec::from_iter(unparsed).par_iter().map(parse).collect::<Result<Vec<_>>>()?;
        ensure!(
            *self.weight.get_mut() <= MAX_PARSED_BYTES,
            "the agents, skills and instructions take more than {} MiB once parsed, which is past the limit",
            MAX_PARSED_BYTES >> 20
        );
        self.by_id.extend(parsed.into_iter().flatten());
        Ok(())
    }

    pub(super) fn get(&self, file: &Located) -> Arc<Document> {
        match &file.found {
            Found::File { id, .. } if let Some(document) = self.by_id.get(id) => document.clone(),
            Found::Unseen { why, .. } => Arc::new(Document::defective(Defect::Unseen(why.clone()))),
            _ => Arc::new(Document::defective(Defect::DanglingLink)),
        }
    }

    pub(super) fn definition(&self, name: String, file: &Located) -> Arc<Definition> {
        Arc::new(Definition {
            name,
            path: file.path.clone(),
            real_path: file.real_path().to_owned(),
            document: self.get(file),
        })
    }
}
