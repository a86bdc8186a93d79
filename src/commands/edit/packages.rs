//! The packages of a monorepo that need a posture of their own.

use std::collections::BTreeSet;

use crate::claude::posture::Forks;
use crate::launch::kinds::is_test;
use crate::report::Report;
use crate::source::{Snapshot, path};

/// Nobody starts Claude Code in these, and their files may be compared or copied as they are.
const SAMPLES: [&str; 6] = ["example", "template", "fixture", "sample", "scaffold", "testdata"];

/// The folders below the one in focus in which forks are open, and that have an agent to guard.
pub fn left_open(report: &Report, snapshot: &Snapshot) -> Vec<String> {
    let packages = report.scopes.iter().skip(1).filter(|scope| {
        let has_agent = scope.agents.iter().any(|agent| {
            agent.path.contains(".claude/agents/") && agent.loads && (agent.role.is_reviewer() || !agent.inherited)
        });
        // A folder that is only a plugin is published, and nobody starts a session in it.
        let is_a_project = snapshot.has_dir(&path::join(&scope.dir, ".claude"));
        scope.forks == Forks::Open && has_agent && is_a_project && !is_sample(&scope.dir)
    });
    Vec::from_iter(packages.map(|scope| scope.dir.clone()).collect::<BTreeSet<_>>())
}

fn is_sample(dir: &str) -> bool {
    let dir = dir.to_lowercase();
    is_test(&format!("{dir}/")) || dir.contains(".claude/") || SAMPLES.iter().any(|word| dir.contains(word))
}
