//! The repository that released this binary. Any other build names none, since a guessed name may be a stranger's.

/// Such as `https://github.com/acme/forkfence`. The release workflow sets it.
const REPOSITORY_URL: Option<&str> = option_env!("FORKFENCE_RELEASED_FROM");

/// The release's own Action, as `OWNER/REPO@vMAJOR`.
pub fn action() -> Option<String> {
    action_at(REPOSITORY_URL?)
}

/// The address of the release's `docs` folder.
pub fn manual() -> Option<String> {
    manual_at(REPOSITORY_URL?)
}

fn action_at(url: &str) -> Option<String> {
    let (_host, repository) = url.split_once("://")?.1.split_once('/')?;
    Some(format!("{repository}@v{}", env!("CARGO_PKG_VERSION_MAJOR")))
}

fn manual_at(url: &str) -> Option<String> {
    action_at(url).map(|_| format!("{url}/blob/v{}/docs", env!("CARGO_PKG_VERSION")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_names_the_tags_that_a_release_pushes() {
        let (url, version) = ("https://git.example.com/Acme/fence", env!("CARGO_PKG_VERSION"));
        assert_eq!(action_at(url), Some(format!("Acme/fence@v{}", version.split('.').next().unwrap())));
        assert_eq!(manual_at(url), Some(format!("{url}/blob/v{version}/docs")));
        assert_eq!((action_at(""), manual_at("")), (None, None));
    }
}
