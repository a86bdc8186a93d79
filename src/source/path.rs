//! Paths inside a repository: relative, with forward slashes, and empty for the root.

pub fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() { name.to_owned() } else { [dir, "/", name].concat() }
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

pub fn name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

pub fn stem(path: &str) -> &str {
    let name = name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

/// Empty for `Makefile`, and for `.claude`.
pub fn extension(path: &str) -> &str {
    name(path).rsplit_once('.').filter(|(stem, _)| !stem.is_empty()).map_or("", |(_, extension)| extension)
}

/// The folders that it lies in, the outermost first.
pub fn folders(path: &str) -> impl Iterator<Item = &str> {
    parent(path).split('/')
}

pub fn is_absolute(path: &str) -> bool {
    path.starts_with('/')
}

/// As against a bare name, which a shell or Claude Code looks up.
pub fn has_folder(path: &str) -> bool {
    path.contains('/')
}

pub fn is_hidden(path: &str) -> bool {
    name(path).starts_with('.')
}

/// Whether a shell may expand it to other names.
pub fn is_pattern(path: &str) -> bool {
    path.contains(['*', '?', '{'])
}

/// The rest of `path` if it is `dir` or lies inside it.
pub fn below<'a>(path: &'a str, dir: &str) -> Option<&'a str> {
    match path.strip_prefix(dir)? {
        rest if dir.is_empty() || rest.is_empty() => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

/// `dir`, then each folder above it, ending with the root.
pub fn ancestors(dir: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(dir), |dir| (!dir.is_empty()).then(|| parent(dir)))
}

/// Resolves `.` and `..` by name. `None` if the path leaves the repository.
pub fn normalize(path: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop()?,
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// A folder as reports show it.
pub fn shown(dir: &str) -> &str {
    if dir.is_empty() { "." } else { dir }
}
