//! GitHub's published example events, pointed at the fake's repositories.

use serde_json::{Value, json};

use super::{GitHub, contract};

fn overlay(target: &mut Value, changes: &Value) {
    match changes.as_object().filter(|_| target.is_object()) {
        Some(members) => members.iter().for_each(|(key, value)| overlay(&mut target[key], value)),
        None => *target = changes.clone(),
    }
}

impl GitHub {
    pub fn event(&self, repository: &str, event: &str, changes: Value) -> Value {
        let mut payload = contract::example(event.trim_end_matches("_target"));
        let installation = self.with(repository, |hosted| hosted.installation);
        overlay(
            &mut payload,
            &json!({"repository": {"full_name": repository, "default_branch": "main"}, "installation": {"id": installation}}),
        );
        overlay(&mut payload, &changes);
        payload
    }

    pub fn pull_event(&self, repository: &str, event: &str, number: u64) -> Value {
        let pull = self.state().pull_json(repository, number);
        self.event(repository, event, json!({"number": number, "pull_request": pull, "review": {"state": "approved"}}))
    }

    pub fn push_event(&self, repository: &str, branch: &str, before: &str, forced: bool) -> Value {
        let after = self.state().resolve(repository, branch);
        self.event(repository, "push", json!({"ref": format!("refs/heads/{branch}"), "before": before, "after": after, "forced": forced, "commits": [{"id": after}], "head_commit": {"id": after}}))
    }

    pub fn merge_group_event(&self, repository: &str, number: u64, base: &str, head: &str) -> Value {
        self.event(repository, "merge_group", json!({"merge_group": {"base_sha": base, "head_sha": head, "base_ref": "refs/heads/main", "head_ref": format!("refs/heads/gh-readonly-queue/main/pr-{number}-{base}")}}))
    }
}
