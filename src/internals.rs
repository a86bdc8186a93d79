use std::sync::LazyLock;

use crate::check::{self, Options};
pub use crate::classify::training::{measure, rebuild};
use crate::classify::{Genre, Role};
use crate::claude::document::Document;
use crate::delegations::transcript::Transcript;
use crate::github::Hunks;
use crate::policy::central::Central;
use crate::report;
use crate::source::Snapshot;

/// The score of an agent's text, which is above zero for a reviewer.
pub fn classifier(text: &str) -> impl Fn() -> f32 {
    let document = Document::from_text(text.to_owned());
    move || Role::of(Genre::Agent, "agent", &document).score
}

/// Audits a tree with `bytes` at each of `paths`, and writes every form of the report.
pub fn audit_bytes(paths: &[&str], bytes: &[u8]) {
    struct Offline;
    impl Central for Offline {
        fn fetch(&self, _: &str) -> anyhow::Result<Option<(String, String)>> {
            Ok(None)
        }
    }
    static OPTIONS: LazyLock<Options> = LazyLock::new(|| Options::new(&Offline));
    if let Ok(report) = check::audit(&Snapshot::of(paths.iter().map(|path| (*path, bytes))), "", &OPTIONS) {
        std::hint::black_box((report::text::render(&report), report::markdown::render(&report, true, usize::MAX), report::sarif::render(&report)));
    }
}

pub fn read_patch(patch: &str) -> bool {
    Hunks::parse(patch).shows(1, 2)
}

pub fn read_transcript(bytes: &[u8]) -> usize {
    Transcript::read(bytes).map_or(0, |transcript| transcript.calls.len())
}
