//! `train CORPUS` rebuilds the models' weights. With `--cross-validate` it prints the figures to
//! tune by, and with `--measure` those from the repositories set aside.

use std::path::Path;

use forkfence::internals::{Split, measure, rebuild};

fn main() -> anyhow::Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let print = |corpus: &str, split| measure(corpus.as_ref(), root, split).map(|figures| print!("{figures}"));
    match &std::env::args().skip(1).collect::<Vec<_>>()[..] {
        [corpus] => rebuild(corpus.as_ref(), root),
        [corpus, flag] if flag == "--measure" => print(corpus, Split::SetAside),
        [corpus, flag] if flag == "--cross-validate" => print(corpus, Split::CrossValidation),
        _ => anyhow::bail!(
            "usage: train CORPUS [--measure | --cross-validate], where CORPUS is filled by scripts/fetch-corpus.sh"
        ),
    }
}
