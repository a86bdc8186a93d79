//! The hidden last line by which we know our reviews and comments again. This is format 1.

const OPEN: &str = "<!-- forkfence:1 ";
const CLOSE: &str = " -->";
const MAX_FINGERPRINTS: usize = 100;

#[derive(Debug, PartialEq)]
pub enum Marker {
    Review,
    /// A comment, with the fingerprints of the findings that it reports.
    Findings(Vec<String>),
    Fixed,
}

impl Marker {
    /// Anyone can paste a marker, so it counts only beside the right author.
    pub fn of(body: &str) -> Option<Self> {
        match body.trim_end().lines().next_back()?.strip_prefix(OPEN)?.strip_suffix(CLOSE)? {
            "review" => Some(Self::Review),
            "fixed" => Some(Self::Fixed),
            other => Some(Self::Findings(other.strip_prefix("findings ")?.split(',').map(str::to_owned).collect())),
        }
    }

    pub fn sign(&self, body: &str) -> String {
        let content = match self {
            Self::Review => "review".to_owned(),
            Self::Fixed => "fixed".to_owned(),
            Self::Findings(fingerprints) => {
                format!("findings {}", fingerprints[..fingerprints.len().min(MAX_FINGERPRINTS)].join(","))
            }
        };
        format!("{}\n\n{OPEN}{content}{CLOSE}", body.trim_end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_1_is_read() {
        assert_eq!(Marker::of("Text\n\n<!-- forkfence:1 review -->"), Some(Marker::Review));
        assert_eq!(
            Marker::of("Text\r\n\r\n<!-- forkfence:1 findings 0a,1b -->\r\n"),
            Some(Marker::Findings(vec!["0a".into(), "1b".into()]))
        );
        assert_eq!(Marker::of("<!-- forkfence:1 fixed -->"), Some(Marker::Fixed));
    }

    #[test]
    fn a_quoted_marker_is_not_one() {
        assert_eq!(Marker::of("<!-- forkfence:1 review -->\nis what it wrote"), None);
    }
}
