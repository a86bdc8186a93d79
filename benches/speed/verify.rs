//! `verify`, on records of several sizes and shapes.

use std::io::Write;

use serde_json::json;

use crate::agents::agent;
use crate::support::forkfence;
use crate::support::record::{DIFF, Record};
use crate::{peak_megabytes, side_by_side};

pub fn records() {
    let source = agent(1);
    let ordinary =
        |_| Record::new().used("Read", json!({"file_path": "a.py"}), &source).ran("git diff main | head -99", DIFF);
    let one_output = |bytes: usize| Record::new().ran("cat log", &source.repeat(bytes / source.len()));
    let shapes: [(&str, &dyn Fn(usize) -> Record); 2] = [("many calls", &ordinary), ("one call", &one_output)];
    for (shape, piece) in shapes {
        for megabytes in [20, 200] {
            let (dir, bytes) = (tempfile::tempdir().unwrap(), megabytes * 1_000_000);
            let mut file = std::io::BufWriter::new(std::fs::File::create(dir.path().join("record")).unwrap());
            let piece = piece(bytes).as_lines();
            for index in 0..(bytes / piece.len()).max(1) {
                file.write_all(piece.replace("toolu_", &format!("t{index}_")).as_bytes()).unwrap();
            }
            file.write_all(Record::new().posted().ended().as_lines().as_bytes()).unwrap();
            drop(file);
            let verify = || forkfence(dir.path(), &["verify", "record"]);
            println!(
                "  {megabytes} MB in {shape}: {:.2?} and {:.0} MB",
                side_by_side(3, [&verify])[0],
                peak_megabytes(verify())
            );
        }
    }
}
