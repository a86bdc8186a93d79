//! The packages of a monorepo that need a posture of their own.

use std::collections::BTreeSet;

use anyhow::Result;

use super::draft::Draft;
use crate::base::wording::code;
use crate::claude::SETTINGS_PATH;
use crate::claude::posture::Forks;
use crate::launch::kinds::is_test;
use crate::source::path;

/// Nobody starts Claude Code in these, and their files may be compared or copied as they are.
const SAMPLES: [&str; 7] = ["example", "template", "fixture", "sample", "scaffold", "scaffolding", "testdata"];

/// The folders below the one in focus in which forks are open, and that have an agent to guard. It notes
/// those that it passes over.
pub fn left_open(draft: &mut Draft) -> Result<Vec<String>> {
    let packages = draft.report.scopes.iter().skip(1).filter(|scope| {
        let has_agent = scope.agents.iter().any(|agent| {
            agent.path.contains(".claude/agents/") && agent.loads && (agent.role.is_reviewer() || !agent.inherited)
        });
        // A folder that is only a plugin is published, and nobody starts a session in it.
        let is_a_project = draft.edits.snapshot.has_dir(&path::join(&scope.dir, ".claude"));
        scope.forks == Forks::Open && has_agent && is_a_project && !scope.dir.contains(".claude/")
    });
    let dirs: BTreeSet<&str> = packages.map(|scope| &*scope.dir).collect();
    let settings = Vec::from_iter(dirs.iter().map(|dir| path::join(dir, SETTINGS_PATH)));
    let off_limits = draft.site.off_limits(&Vec::from_iter(settings.iter().map(String::as_str)))?;
    let mut open = Vec::new();
    for (dir, file) in dirs.into_iter().zip(&settings) {
        let is_sample = is_sample(path::below(dir, draft.site.focus).unwrap_or(dir));
        match off_limits.get(&**file).copied().or(is_sample.then_some("its folder is named as a sample or a test")) {
            Some(why) => draft.edits.note(format!("Forks stay open in {}, because {why}.", code(file))),
            None => open.push(dir.to_owned()),
        }
    }
    Ok(open)
}

fn is_sample(dir: &str) -> bool {
    let dir = dir.to_lowercase();
    let mut words = dir.split(|c: char| !c.is_alphabetic());
    is_test(&format!("{dir}/")) || words.any(|word| SAMPLES.contains(&word.strip_suffix('s').unwrap_or(word)))
}
