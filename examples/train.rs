//! `train CORPUS` rebuilds the classifier's weights. `train CORPUS --measure` prints its figures.

use std::path::Path;

use forkfence::internals::{measure, rebuild};

fn main() -> anyhow::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [corpus] => rebuild(corpus.as_ref(), root),
        [corpus, flag] if flag == "--measure" => measure(corpus.as_ref(), root).map(|figures| print!("{figures}")),
        _ => anyhow::bail!("usage: train CORPUS [--measure], where CORPUS holds agents.jsonl and skills.jsonl"),
    }
}
