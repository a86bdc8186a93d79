//! libFuzzer on the reader that `FORKFENCE_FUZZ` names. `scripts/fuzz.sh` builds and runs it.

#![no_main]

use std::sync::LazyLock;

static READER: LazyLock<String> =
    LazyLock::new(|| std::env::var("FORKFENCE_FUZZ").expect("FORKFENCE_FUZZ names a reader"));

libfuzzer_sys::fuzz_target!(|input: &[u8]| forkfence::internals::fuzz(&READER, input));
