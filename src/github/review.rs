//! Brings a pull request's review into line with a report, and repeats nothing.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::hunks::Hunks;
use super::marker::Marker;
use super::pull::{self, Pull, Review, User, login};
use super::{ApiError, Client};
use crate::base::cause::{Cause, Side};
use crate::base::finding::Finding;
use crate::base::wording::code;
use crate::report::{Group, Report, escape, markdown};

/// More would meet GitHub's abuse limits. The rest go in the body.
const MAX_COMMENTS: usize = 30;
/// GitHub takes 65,536 characters.
const MAX_BODY_BYTES: usize = 60_000;
const ROUNDS: usize = 3;

#[derive(Deserialize)]
struct Comment {
    id: u64,
    #[serde(default)]
    node_id: String,
    user: Option<User>,
    body: String,
    path: String,
    /// Null once the line has changed.
    line: Option<u32>,
    start_line: Option<u32>,
    /// The fingerprint of a finding that it has passed to.
    #[serde(skip)]
    heir: Option<String>,
}

impl Comment {
    fn fingerprints(&self) -> Vec<String> {
        let marked = if let Some(Marker::Findings(marked)) = Marker::of(&self.body) { marked } else { Vec::new() };
        marked.into_iter().chain(self.heir.clone()).collect()
    }
}

#[derive(Deserialize)]
struct File {
    filename: String,
    previous_filename: Option<String>,
    patch: Option<String>,
}

/// Creating a review has no idempotency key, so after an outage the whole comparison is made again.
pub fn post(client: &Client, repository: &str, pull: &Pull, report: &Report, failed: bool) -> Result<()> {
    let poster = Poster { client, repository, route: pull::route(repository, pull.number), pull, report, failed };
    let mut round = 1;
    loop {
        match poster.reconcile() {
            Err(error) if round < ROUNDS && matches!(ApiError::of(&error), Some(ApiError::Outage(_))) => round += 1,
            outcome => return outcome,
        }
        std::thread::sleep(std::time::Duration::from_millis(200));
    }
}

struct Poster<'a> {
    client: &'a Client,
    repository: &'a str,
    route: String,
    pull: &'a Pull,
    report: &'a Report,
    failed: bool,
}

impl Poster<'_> {
    fn reconcile(&self) -> Result<()> {
        let groups = self.report.groups();
        let reviews: Vec<Review> = self.client.list(&format!("{}/reviews", self.route))?;
        let review = self
            .ours(
                reviews,
                |review| (&review.user, review.body.as_deref().unwrap_or_default()),
                |marker| *marker == Marker::Review,
            )?
            .into_iter()
            .next();
        if (review.is_none() && !self.report.has_something_to_say()) || !self.is_current()? {
            return Ok(());
        }
        let comments: Vec<Comment> =
            if review.is_some() { self.client.list(&format!("{}/comments", self.route))? } else { Vec::new() };
        let mut comments = self.ours(
            comments,
            |comment| (&comment.user, &comment.body),
            |marker| matches!(marker, Marker::Findings(_)),
        )?;

        let still_true: HashSet<String> = self.report.findings.iter().map(Finding::fingerprint).collect();
        self.adopt(&mut comments, &still_true);

        let mut fresh = Vec::new();
        for group in &groups {
            match take_comment_on(group, &mut comments) {
                Some(comment) => self.edit(
                    &comment,
                    &comment_body(group, comment.line.map(|line| (comment.start_line.unwrap_or(line), line))),
                )?,
                None => fresh.push(group),
            }
        }
        // Findings that had a comment each may now share one, or be rows of the body.
        comments.retain(|comment| !reports_any(comment, &still_true));
        for comment in comments {
            let headline = comment.body.lines().next().unwrap_or_default().trim_matches('*');
            self.edit(
                &comment,
                &Marker::Fixed.sign(&format!("**Fixed** in `{:.7}`: ~~{headline}~~", self.pull.head.sha)),
            )?;
            self.fold_away(&comment);
        }
        let room = MAX_COMMENTS.saturating_sub(groups.len() - fresh.len());
        let (drafts, in_body) = self.draft(fresh, room)?;
        match review {
            Some(review) => self.continue_review(&review, drafts, in_body),
            None => self.start_review(&drafts, &in_body),
        }
    }

    /// A comment whose fingerprints are all gone passes to a finding that has no comment, if that is
    /// of its rule in its file, and on its line or in its words. So a new key for a finding posts nothing twice.
    fn adopt(&self, comments: &mut [Comment], still_true: &HashSet<String>) {
        let mut taken: HashSet<String> = comments.iter().flat_map(Comment::fingerprints).collect();
        for comment in comments.iter_mut().filter(|comment| !reports_any(comment, still_true)) {
            let footer = comment.body.rsplit_once("<sub>").map_or("", |(_, footer)| footer);
            let is_heir = |finding: &&Finding| {
                let Cause { place, text, .. } = &finding.cause;
                place.path == comment.path
                    && footer.contains(&code(finding.rule.name))
                    && (comment.body.contains(&escape::markdown(text)) || comment.line == Some(place.line))
                    && !taken.contains(&finding.fingerprint())
            };
            comment.heir = self.report.findings.iter().find(is_heir).map(Finding::fingerprint);
            taken.extend(comment.heir.clone());
        }
    }

    fn ours<T>(
        &self,
        mut items: Vec<T>,
        parts: fn(&T) -> (&Option<User>, &str),
        is_wanted: fn(&Marker) -> bool,
    ) -> Result<Vec<T>> {
        items.retain(|item| Marker::of(parts(item).1).is_some_and(|marker| is_wanted(&marker)));
        if !items.is_empty() {
            let me = self.client.login()?;
            items.retain(|item| login(parts(item).0).trim_end_matches("[bot]") == me);
        }
        Ok(items)
    }

    /// A late run must not write over what a newer one said.
    fn is_current(&self) -> Result<bool> {
        let now = Pull::get(self.client, self.repository, self.pull.number)?;
        let is_same = now.is_open() && now.head.sha == self.pull.head.sha && now.base.name == self.pull.base.name;
        Ok(is_same || now.is_older_than(self.pull.updated_at))
    }

    fn edit(&self, comment: &Comment, body: &str) -> Result<()> {
        if comment.body.replace('\r', "") != body {
            self.client.update::<IgnoredAny>(
                Method::PATCH,
                &format!("/repos/{}/pulls/comments/{}", self.repository, comment.id),
                Some(&json!({"body": body})),
            )?;
        }
        Ok(())
    }

    /// Not every token may, and the comment says that it is fixed either way.
    fn fold_away(&self, comment: &Comment) {
        const MINIMIZE: &str = "mutation($id: ID!) { minimizeComment(input: {subjectId: $id, classifier: RESOLVED}) { clientMutationId } }";
        if let Err(error) = self.client.graphql(MINIMIZE, json!({"id": comment.node_id})) {
            tracing::debug!("a fixed comment stays unfolded: {error:#}");
        }
    }

    /// Comments for the groups whose lines are in GitHub's diff, and the groups that are left.
    fn draft<'g>(&self, groups: Vec<&'g Group<'g>>, room: usize) -> Result<(Vec<Draft<'g>>, Vec<&'g Group<'g>>)> {
        let wanted: HashSet<&str> = groups
            .iter()
            .filter(|group| group.lead().waived.is_none())
            .map(|group| &*group.lead().cause.place.path)
            .collect();
        let names = |file: &File| [Some(file.filename.clone()), file.previous_filename.clone()].into_iter().flatten();
        let has_all = |files: &[File]| {
            files.iter().flat_map(names).filter(|name| wanted.contains(&**name)).count() >= wanted.len()
        };
        let files: Vec<File> = if wanted.is_empty() {
            Vec::new()
        } else {
            self.client.list_until(&format!("{}/files", self.route), has_all)?
        };
        let by_name: HashMap<String, &File> =
            files.iter().flat_map(|file| names(file).map(move |name| (name, file))).collect();
        let (mut drafts, mut left) = (Vec::new(), Vec::new());
        for group in groups {
            let file = by_name
                .get(&group.lead().cause.place.path)
                .filter(|_| drafts.len() < room && group.lead().waived.is_none());
            match file.and_then(|file| draft_on(group, file)) {
                Some(comment) => drafts.push(Draft { group, comment }),
                None => left.push(group),
            }
        }
        Ok((drafts, left))
    }

    fn body(&self, without_comment: &[&Group]) -> String {
        Marker::Review.sign(&markdown::review_body(self.report, self.failed, without_comment, MAX_BODY_BYTES))
    }

    fn start_review(&self, drafts: &[Draft], in_body: &[&Group]) -> Result<()> {
        let create = |comments: Vec<&Value>, in_body: &[&Group]| {
            let review = json!({"commit_id": self.pull.head.sha, "event": "COMMENT", "body": self.body(in_body), "comments": comments});
            self.client.create::<IgnoredAny>(&format!("{}/reviews", self.route), &review).map(drop)
        };
        match create(drafts.iter().map(|draft| &draft.comment).collect(), in_body) {
            // One comment that GitHub cannot place fails them all, and it does not say which.
            Err(error) if ApiError::refusal(&error) == Some(422) && !drafts.is_empty() => {
                create(Vec::new(), &[&drafts.iter().map(|draft| draft.group).collect::<Vec<_>>(), in_body].concat())
            }
            outcome => outcome,
        }
    }

    fn continue_review<'g>(
        &self,
        review: &Review,
        drafts: Vec<Draft<'g>>,
        mut in_body: Vec<&'g Group<'g>>,
    ) -> Result<()> {
        for Draft { group, mut comment } in drafts {
            comment["commit_id"] = json!(self.pull.head.sha);
            match self.client.create::<IgnoredAny>(&format!("{}/comments", self.route), &comment) {
                Err(error) if ApiError::refusal(&error) == Some(422) => in_body.push(group),
                outcome => _ = outcome?,
            }
        }
        let body = self.body(&in_body);
        if review.body.as_deref().unwrap_or_default().replace('\r', "") != body {
            self.client.update::<IgnoredAny>(
                Method::PUT,
                &format!("{}/reviews/{}", self.route, review.id),
                Some(&json!({"body": body})),
            )?;
        }
        Ok(())
    }
}

struct Draft<'g> {
    group: &'g Group<'g>,
    comment: Value,
}

/// Removes and returns the comment that already reports one of a group's findings, the same file's first.
fn take_comment_on(group: &Group, comments: &mut Vec<Comment>) -> Option<Comment> {
    let fingerprints: HashSet<String> = group.findings.iter().map(|finding| finding.fingerprint()).collect();
    let reports = |comment: &Comment| reports_any(comment, &fingerprints);
    let at = comments
        .iter()
        .position(|comment| reports(comment) && comment.path == group.lead().cause.place.path)
        .or_else(|| comments.iter().position(reports))?;
    Some(comments.remove(at))
}

fn reports_any(comment: &Comment, fingerprints: &HashSet<String>) -> bool {
    comment.fingerprints().iter().any(|one| fingerprints.contains(one))
}

/// `lines` are those that the comment is on. A suggestion would replace exactly them.
fn comment_body(group: &Group, lines: Option<(u32, u32)>) -> String {
    let applicable =
        group.suggestion().is_some_and(|suggestion| Some((suggestion.start_line, suggestion.end_line)) == lines);
    Marker::Findings(group.findings.iter().map(|finding| finding.fingerprint()).collect())
        .sign(&markdown::comment(group, applicable))
}

fn draft_on(group: &Group, file: &File) -> Option<Value> {
    let hunks = Hunks::parse(file.patch.as_deref()?);
    let cause = &group.lead().cause;
    let line = cause.place.line;
    if cause.side == Side::Base {
        return hunks
            .removes(line)
            .then(|| json!({"path": file.filename, "line": line, "side": "LEFT", "body": comment_body(group, None)}));
    }
    let suggested = group.suggestion().map(|suggestion| (suggestion.start_line, suggestion.end_line));
    let (first, last) = suggested.into_iter().chain([(line, line)]).find(|&(first, last)| hunks.shows(first, last))?;
    let mut comment =
        json!({"path": file.filename, "line": last, "side": "RIGHT", "body": comment_body(group, Some((first, last)))});
    if first < last {
        (comment["start_line"], comment["start_side"]) = (json!(first), json!("RIGHT"));
    }
    Some(comment)
}
