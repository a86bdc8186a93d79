//! `train CORPUS` rebuilds the classifier's weights. With `--cross-validate` it prints the figures to
//! tune by, and with `--measure` those from the data set aside.

use std::path::Path;

use forkfence::internals::{cross_validate, measure, rebuild};

fn main() -> anyhow::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [corpus] => rebuild(corpus.as_ref(), root),
        [corpus, flag] if flag == "--measure" => measure(corpus.as_ref(), root).map(|figures| print!("{figures}")),
        [corpus, flag] if flag == "--cross-validate" => {
            cross_validate(corpus.as_ref(), root).map(|figures| print!("{figures}"))
        }
        _ => anyhow::bail!(
            "usage: train CORPUS [--measure | --cross-validate], where CORPUS holds agents.jsonl and skills.jsonl"
        ),
    }
}
