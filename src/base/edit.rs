//! A change to one stretch of a text.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Edit {
    /// In bytes of the text that it was made for.
    pub range: Range<usize>,
    pub text: String,
}

impl Edit {
    /// The smallest one that turns `old` into `new`.
    pub fn between(old: &str, new: &str) -> Self {
        let start = shared_bytes(old.chars(), new.chars());
        let kept = shared_bytes(old[start..].chars().rev(), new[start..].chars().rev());
        Self { range: start..old.len() - kept, text: new[start..new.len() - kept].to_owned() }
    }
}

fn shared_bytes(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
}

/// `original` with edits made. They must be in order, and must not overlap.
pub fn apply<'a>(original: &str, edits: impl IntoIterator<Item = &'a Edit>) -> Option<String> {
    let (mut result, mut done) = (String::with_capacity(original.len()), 0);
    for edit in edits {
        result += original.get(done..edit.range.start)?;
        result += &edit.text;
        done = edit.range.end;
    }
    Some(result + original.get(done..)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_is_only_what_differs_and_gives_the_new_text() {
        for (old, new, range) in [("aé,]", "aé]", 3..4), ("aa", "aaa", 2..2), ("é", "è", 0..2)] {
            let edit = Edit::between(old, new);
            assert_eq!((apply(old, [&edit]).as_deref(), edit.range), (Some(new), range));
        }
    }
}
