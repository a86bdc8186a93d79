//! One file on disk.

use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};

use super::{Blob, MAX_FILE_BYTES};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    Symlink,
    Submodule,
}

pub fn relative(path: &Path, root: &Path) -> String {
    let rest = path.strip_prefix(root).unwrap_or(path).to_string_lossy();
    if cfg!(windows) { rest.replace('\\', "/") } else { rest.into_owned() }
}

pub fn is_executable(metadata: &fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::PermissionsExt::mode(&metadata.permissions()) & 0o100 != 0;
    #[cfg(not(unix))]
    return metadata.is_file();
}

/// A file's bytes, or a symlink's target.
pub fn read(path: &Path, kind: Kind) -> Result<Blob> {
    let read = || -> std::io::Result<Blob> {
        if kind == Kind::Symlink {
            return Ok(Blob::new(relative(&fs::read_link(path)?, Path::new("")).as_bytes()));
        }
        let mut bytes = Vec::with_capacity(16 << 10);
        fs::File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        Ok(Blob::new(&bytes))
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}
