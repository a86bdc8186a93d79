//! Taint: what a value was made from. It travels with the value through variables, pipes and files.

use std::sync::Arc;

/// The numbers are the watcher's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Label {
    /// What a watched process printed.
    Output(usize),
    /// Not that text itself, but the result of a test on it.
    Decision(usize),
    /// A watched process's exit status.
    Status(usize),
    /// An identifier that was picked out of its output.
    Identifier(usize),
    /// What was read from a file that is not on disk, by its place among the machine's missing files.
    MissingFile(usize),
    /// What some other command printed.
    Source(usize),
    /// The exit status that a function in another file may end the process with.
    Unseen,
    Tag(&'static str),
}

/// A sorted set of labels, which is nearly always empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Origin(Option<Arc<[Label]>>);

impl Origin {
    pub fn labels(&self) -> impl Iterator<Item = Label> + '_ {
        self.0.iter().flat_map(|labels| labels.iter().copied())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn has(&self, label: Label) -> bool {
        self.labels().any(|own| own == label)
    }

    pub fn outputs(&self) -> impl Iterator<Item = usize> + '_ {
        self.labels().filter_map(|label| if let Label::Output(process) = label { Some(process) } else { None })
    }

    /// Whether a watched process had a part in it.
    pub fn is_watched(&self) -> bool {
        self.labels().any(|label| matches!(label, Label::Output(_) | Label::Decision(_) | Label::Status(_)))
    }

    pub fn union(&self, other: &Self) -> Self {
        match (&self.0, &other.0) {
            (_, None) => self.clone(),
            (None, _) => other.clone(),
            (Some(own), Some(others)) if Arc::ptr_eq(own, others) || is_subset(others, own) => self.clone(),
            (Some(own), Some(others)) if is_subset(own, others) => other.clone(),
            _ => self.labels().chain(other.labels()).collect(),
        }
    }

    pub fn with(&self, label: Label) -> Self {
        self.labels().chain([label]).collect()
    }

    /// The origin of a test's result.
    pub fn decided(&self) -> Self {
        let decided = |label| match label {
            Label::Output(process) | Label::Decision(process) => Some(Label::Decision(process)),
            Label::Status(_) => Some(label),
            _ => None,
        };
        if self.is_empty() { Self::default() } else { self.labels().filter_map(decided).collect() }
    }
}

/// Both are sorted.
fn is_subset(part: &[Label], whole: &[Label]) -> bool {
    let mut rest = whole.iter();
    part.len() <= whole.len() && part.iter().all(|label| rest.any(|own| own == label))
}

impl FromIterator<Label> for Origin {
    fn from_iter<I: IntoIterator<Item = Label>>(labels: I) -> Self {
        let mut labels = Vec::from_iter(labels);
        labels.sort_unstable();
        labels.dedup();
        Self((!labels.is_empty()).then(|| labels.into()))
    }
}
