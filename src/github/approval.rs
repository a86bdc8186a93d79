//! Whether an approver has approved a pull request as it now stands.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Deserialize;

use super::activity::Pushes;
use super::pull::{self, Pull, Review, login};
use super::trees::{Revisions, Trees};
use super::{ApiError, Client, encode};
use crate::base::finding::Waived;
use crate::base::wording::code;
use crate::source::Entry;

#[derive(Deserialize)]
struct IssueEvent {
    event: String,
    created_at: Timestamp,
}

#[derive(Deserialize)]
struct Membership {
    state: String,
}

pub struct Approval {
    pub waived: Waived,
    /// The commit that was approved. Since then, at most the base has been merged in.
    pub commit: String,
    pub given_at: Timestamp,
}

pub struct Approvals<'a> {
    pub client: &'a Client,
    /// Reading a team's members takes more than the workflow's token has.
    pub team_client: &'a Client,
    pub repository: &'a str,
    /// Logins, and teams as `org/slug`, in lower case.
    pub approvers: &'a [String],
    /// A team was refused to the token.
    pub has_unread_team: bool,
}

impl Approvals<'_> {
    /// The approval that counts, if there is one. Why others do not count goes to `notes`.
    pub fn find(&mut self, pull: &Pull, trees: &mut Trees, notes: &mut Vec<String>) -> Result<Option<Approval>> {
        let reviews: Vec<Review> =
            self.client.list(&format!("{}/reviews", pull::route(self.repository, pull.number)))?;
        // A later request for changes, or a dismissal, replaces an approval. A comment does not.
        let decisive =
            reviews.iter().filter(|review| matches!(&*review.state, "APPROVED" | "CHANGES_REQUESTED" | "DISMISSED"));
        let latest: BTreeMap<&str, &Review> = decisive.map(|review| (login(&review.user), review)).collect();
        for (who, review) in latest.into_iter().filter(|(who, review)| review.state == "APPROVED" && !who.is_empty()) {
            if !self.is_approver(who, notes)? {
                continue;
            }
            let (Some(commit), Some(given_at)) = (review.commit_id.clone(), review.submitted_at) else { continue };
            let head =
                pull.head.repo.as_ref().context("the head's repository is deleted, so who pushed last is unknown")?;
            let pushes = Pushes::back_to(self.client, &head.full_name, &pull.head.name, given_at)?;
            // After "Update branch", GitHub may move a review's commit to the new head.
            let was_moved = pushes.last_of(&commit).is_some_and(|push| push.timestamp > given_at);
            let commit = pushes.tip_at(given_at).filter(|_| was_moved).map_or(commit, str::to_owned);
            let waived = Waived {
                by: format!("@{who}"),
                reason: format!("approved #{} at {commit:.7}", pull.number),
                until: None,
            };
            let approval = Approval { waived, commit, given_at };
            match self.objection(pull, who, &approval, &pushes, trees)? {
                Some(why) => notes.push(format!("The approval by {} waives nothing: {why}.", code(who))),
                None => return Ok(Some(approval)),
            }
        }
        Ok(None)
    }

    fn is_approver(&mut self, who: &str, notes: &mut Vec<String>) -> Result<bool> {
        if self.approvers.iter().any(|approver| approver.eq_ignore_ascii_case(who)) {
            return Ok(true);
        }
        for (organisation, team) in self.approvers.iter().filter_map(|approver| approver.split_once('/')) {
            match self.is_member(organisation, team, who) {
                Ok(true) => return Ok(true),
                Ok(false) => {}
                Err(error) if ApiError::refusal(&error).is_some() => {
                    self.has_unread_team = true;
                    notes.push(format!(
                        "The team {} could not be read, so it waives nothing. Teams need `policy-token` or the App. {}",
                        code(&format!("{organisation}/{team}")),
                        code(&format!("{error:#}"))
                    ));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(false)
    }

    fn is_member(&self, organisation: &str, team: &str, who: &str) -> Result<bool> {
        let team = format!("/orgs/{organisation}/teams/{team}");
        match self.team_client.find::<Membership>(&format!("{team}/memberships/{}", encode(who)))? {
            Some(membership) => Ok(membership.state == "active"),
            // A team that the token cannot see answers the same as a stranger to it.
            None => self.team_client.get::<serde_json::Value>(&team).map(|_| false),
        }
    }

    fn objection(
        &self,
        pull: &Pull,
        who: &str,
        approval: &Approval,
        pushes: &Pushes,
        trees: &mut Trees,
    ) -> Result<Option<&'static str>> {
        if who.eq_ignore_ascii_case(login(&pull.user)) {
            return Ok(Some("they opened the pull request"));
        }
        let approved_at = approval.given_at;
        if approval.commit != pull.head.sha && !only_merges_base(pull, &approval.commit, trees)? {
            return Ok(Some("it is for an earlier commit"));
        }
        let push = pushes.last_of(&approval.commit).context("GitHub has no record of who pushed last")?;
        if who.eq_ignore_ascii_case(login(&push.actor)) {
            return Ok(Some("they pushed last"));
        }
        if push.timestamp > approved_at {
            return Ok(Some("there has been a push since"));
        }
        let events: Vec<IssueEvent> =
            self.client.list(&format!("/repos/{}/issues/{}/events", self.repository, pull.number))?;
        let retargets = |event: &IssueEvent| {
            matches!(&*event.event, "base_ref_changed" | "automatic_base_change_succeeded")
                && event.created_at >= approved_at
        };
        Ok(events.iter().any(retargets).then_some("the base branch has changed since"))
    }
}

/// Whether the head holds exactly what merging more of the base into `approved` gives.
fn only_merges_base(pull: &Pull, approved: &str, trees: &mut Trees) -> Result<bool> {
    let (_, taken_in) = trees.history().compare(pull.base_revision(), &pull.head.sha)?;
    let (_, started_from) = trees.history().compare(&taken_in, approved)?;
    if started_from == taken_in {
        return Ok(false);
    }
    let update = Revisions { ancestor: Some(started_from), base: Some(taken_in), head: Some(approved.to_owned()) };
    let (expected, head) = (trees.merge(&update)?, trees.snapshot(&pull.head.sha)?);
    // We cannot tell what merging a huge file gives. Nor can it hide a finding, since a new one is not waived.
    let mut too_large = Vec::new();
    for path in &expected.conflicts {
        if !expected.is_too_large(path)? {
            return Ok(false);
        }
        too_large.push(path);
    }
    // A file that was merged line by line has no git id yet, so its bytes are compared.
    for change in expected.merged.changes(&head)?.into_iter().filter(|change| !too_large.contains(&&change.path)) {
        let (Some(Entry::File { id: old, executable }), Some(Entry::File { id: new, executable: is_now })) =
            (change.old, change.new)
        else {
            return Ok(false);
        };
        let bytes = head.store.read(new)?.bytes();
        if executable != is_now || bytes.is_none() || bytes != head.store.read(old)?.bytes() {
            return Ok(false);
        }
    }
    Ok(true)
}
