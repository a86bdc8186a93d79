//! Environment variables, of which an empty one counts as unset.

use std::path::PathBuf;

/// `None` if it is blank, which is how the runner passes an input that was left out.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

pub fn path_variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from)
}
