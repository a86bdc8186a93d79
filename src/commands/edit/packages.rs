//! The packages of a monorepo that need a posture of their own.

use std::collections::BTreeSet;

use crate::claude::posture::Forks;
use crate::launch::kinds::is_test;
use crate::report::Report;

/// Nobody starts Claude Code in these, and their files may be compared or copied as they are.
const SAMPLES: [&str; 6] = ["example", "template", "fixture", "sample", "scaffold", "testdata"];

/// The folders below the one in focus in which forks are open, and that have an agent to guard.
pub fn left_open(report: &Report) -> Vec<String> {
    let packages = report.scopes.iter().skip(1).filter(|scope| {
        let has_agent = scope.agents.iter().any(|agent| {
            agent.path.contains(".claude/agents/") && agent.loads && (agent.role.is_reviewer() || !agent.inherited)
        });
        scope.forks == Forks::Open && has_agent && !is_sample(&scope.dir)
    });
    Vec::from_iter(packages.map(|scope| scope.dir.clone()).collect::<BTreeSet<_>>())
}

fn is_sample(dir: &str) -> bool {
    let dir = dir.to_lowercase();
    is_test(&format!("{dir}/")) || dir.contains(".claude/") || SAMPLES.iter().any(|word| dir.contains(word))
}
