//! Compiles the weights files and the lexicon into tables, so that a run need not parse them.

#[allow(dead_code)]
#[path = "src/language/roles/phrases.rs"]
mod phrases;
#[allow(dead_code)]
#[path = "src/language/roles/table.rs"]
mod table;

fn main() -> std::io::Result<()> {
    for name in ["role", "task", "mention"] {
        compile(&format!("src/language/roles/{name}-weights.tsv"), name, table::compile)?;
    }
    compile("src/language/roles/lexicon.txt", "phrases", phrases::compile)
}

fn compile(source: &str, name: &str, compiler: fn(&str) -> Vec<u8>) -> std::io::Result<()> {
    println!("cargo::rerun-if-changed={source}");
    let out = std::path::PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it"));
    std::fs::write(out.join(name), compiler(&std::fs::read_to_string(source)?))
}
