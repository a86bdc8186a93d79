//! Compiles the weights files into tables, so that a run need not parse them.

#[allow(dead_code)]
#[path = "src/classify/table.rs"]
mod table;

fn main() -> std::io::Result<()> {
    let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it"));
    for name in ["role", "task", "mention"] {
        let weights = format!("src/classify/{name}-weights.tsv");
        println!("cargo::rerun-if-changed={weights}");
        std::fs::write(out.join(name), table::compile(&std::fs::read_to_string(weights)?))?;
    }
    Ok(())
}
