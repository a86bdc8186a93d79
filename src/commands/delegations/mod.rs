//! `delegations`: what was really delegated, and how, according to Claude Code's transcripts.

mod files;
mod inline;
mod summary;
pub mod transcript;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use crate::base::wording::excerpt;
use crate::claude::is_fork_type;
use crate::commands::running::manifest::{self, Manifest};
use crate::commands::running::surroundings::Surroundings;
use crate::language::roles;
use files::Conversation;
use transcript::{Delegation, Skipped, Tokens};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Named,
    Unnamed,
    Forked,
    Refused,
}

#[derive(Default, Serialize)]
struct Total {
    count: usize,
    tokens: Tokens,
}

#[derive(Default, Serialize)]
struct Totals {
    named: Total,
    unnamed: Total,
    forked: Total,
    refused: Total,
}

/// One delegation, with its inheritance manifest.
#[derive(Serialize)]
struct Child {
    kind: Kind,
    session: String,
    /// The session, or the child that made the call.
    parent: String,
    id: Option<String>,
    tool_use_id: Option<String>,
    time: Option<String>,
    description: String,
    is_review: bool,
    /// The `subagent_type` that was asked for, which a hook may have changed.
    requested: Option<String>,
    agent: Option<String>,
    /// `fresh` or `inherited`; `None` if it never started.
    context: Option<&'static str>,
    inherited_messages: Option<u64>,
    tokens: Tokens,
    manifest: Option<Manifest>,
}

#[derive(Default, Serialize)]
pub struct Delegations {
    schema: u32,
    sessions: usize,
    totals: Totals,
    /// What forks read from the cache as they started, which a fresh agent would have to be told.
    inherited_tokens: u64,
    forked_reviews: usize,
    inline_reviews: usize,
    inline: Vec<inline::InlineReview>,
    /// `None` if the project's own files could not be found.
    reviewers_never_called: Option<Vec<String>>,
    skipped: Skipped,
    children: Vec<Child>,
}

impl Delegations {
    pub fn read(dir: &Path) -> Result<Self> {
        let (paths, project) = files::locate(dir)?;
        let mut conversations: Vec<Conversation> = paths.par_iter().map(|path| files::read(path)).collect();
        let mut report = Self {
            schema: 1,
            sessions: conversations.iter().filter(|conversation| conversation.child.is_none()).count(),
            ..Self::default()
        };
        conversations
            .iter_mut()
            .for_each(|conversation| report.skipped.add(std::mem::take(&mut conversation.transcript.skipped)));

        let mut by_call = HashMap::new();
        let mut unclaimed = Vec::new();
        for child in &conversations {
            match child.child.as_ref().map(|(_, meta)| meta.tool_use_id.as_ref()) {
                Some(Some(call)) => unclaimed.extend(by_call.insert((&child.session, call), child)),
                Some(None) => unclaimed.push(child),
                None => {}
            }
        }
        let calls =
            conversations.iter().flat_map(|parent| parent.transcript.calls.iter().map(move |call| (parent, call)));
        let mut calls: Vec<_> =
            calls.map(|(parent, call)| (parent, call, by_call.remove(&(&parent.session, &call.id)))).collect();
        // A resumed session repeats its history, without the children.
        calls.sort_by_key(|(.., child)| child.is_none());
        let mut seen = HashSet::new();
        for (parent, call, child) in calls.into_iter().filter(|(_, call, _)| seen.insert((&call.id, &call.message_id)))
        {
            report.add(parent, Some(call), child);
        }
        // A person's `/subtask` and a skill's own context have no call.
        by_call.into_values().chain(unclaimed).for_each(|child| report.add(child, None, Some(child)));
        report.children.sort_by(|a, b| (&a.time, &a.id).cmp(&(&b.time, &b.id)));

        let project = project.or_else(|| {
            conversations
                .iter()
                .filter_map(|conversation| conversation.transcript.cwd.as_ref())
                .map(PathBuf::from)
                .find(|cwd| cwd.is_dir())
        });
        report.inline = inline::find(&conversations, project.as_deref());
        report.inline_reviews = report.inline.len();
        let called: HashSet<&String> = report.children.iter().filter_map(|child| child.agent.as_ref()).collect();
        let never_called = |surroundings: Surroundings| {
            surroundings
                .reviewers()
                .filter(|reviewer| !called.contains(&reviewer.name))
                .map(|reviewer| reviewer.name.clone())
                .collect()
        };
        report.reviewers_never_called = project.and_then(|dir| Surroundings::of(&dir, false).ok()).map(never_called);
        Ok(report)
    }

    fn add(&mut self, parent: &Conversation, call: Option<&Delegation>, child: Option<&Conversation>) {
        let meta = child.and_then(|child| child.child.as_ref()).map(|(_, meta)| meta);
        let transcript = child.map(|child| &child.transcript);
        let requested = call.and_then(|call| call.requested.clone());
        let inherited_messages = transcript.and_then(|transcript| transcript.inherited_messages);
        let kind = match (meta, &requested) {
            (Some(meta), _) if meta.is_fork || inherited_messages.is_some() => Kind::Forked,
            (None, _) if call.is_some_and(|call| call.failed) => Kind::Refused,
            (None, Some(name)) if is_fork_type(name) => Kind::Forked,
            (_, None) if call.is_some() => Kind::Unnamed,
            _ => Kind::Named,
        };
        let description = call.map_or_else(
            || excerpt(meta.and_then(|meta| meta.description.as_deref()).unwrap_or_default(), 80),
            |call| call.description.clone(),
        );
        let is_review = call.map_or_else(
            || !description.is_empty() && roles::is_review_task(&description, &description),
            |call| call.is_review,
        );
        let tokens = transcript.map(|transcript| transcript.tokens).unwrap_or_default();
        let total = match kind {
            Kind::Named => &mut self.totals.named,
            Kind::Unnamed => &mut self.totals.unnamed,
            Kind::Forked => &mut self.totals.forked,
            Kind::Refused => &mut self.totals.refused,
        };
        total.count += 1;
        total.tokens += tokens;
        if kind == Kind::Forked {
            self.inherited_tokens = self
                .inherited_tokens
                .saturating_add(transcript.and_then(|transcript| transcript.first_cache_read).unwrap_or(0));
            self.forked_reviews += usize::from(is_review);
        }
        let manifest = call
            .map_or(Ok(None), |call| manifest::read(&parent.session, &call.id))
            .inspect_err(|_| self.skipped.unreadable_files += 1);
        self.children.push(Child {
            kind,
            session: parent.session.clone(),
            parent: match &parent.child {
                Some((id, _)) if call.is_some() => id.clone(),
                _ => parent.session.clone(),
            },
            id: child.and_then(|child| Some(child.child.as_ref()?.0.clone())),
            tool_use_id: call.map(|call| call.id.clone()),
            time: call.map_or(&parent.transcript.started, |call| &call.time).clone(),
            description,
            is_review,
            agent: meta
                .and_then(|meta| meta.agent_type.clone())
                .or(requested.clone().filter(|_| kind != Kind::Refused)),
            requested,
            context: (kind != Kind::Refused).then_some(if kind == Kind::Forked { "inherited" } else { "fresh" }),
            inherited_messages: inherited_messages.or(matches!(kind, Kind::Named | Kind::Unnamed).then_some(0)),
            tokens,
            manifest: manifest.ok().flatten(),
        });
    }
}
