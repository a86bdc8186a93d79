//! One word of a command line, and the options of a shell.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Argument<'a> {
    /// The name in `--name` or `--name=value`. It is empty in the `--` that ends the options.
    Long(&'a str),
    /// What follows the dash in `-abc`.
    Short(&'a str),
    /// What follows the plus in `+abc`, with which `set` and `declare` turn options off.
    Plus(&'a str),
    Operand,
}

impl<'a> Argument<'a> {
    pub fn of(word: &'a str) -> Self {
        match word.as_bytes() {
            [b'-', b'-', ..] => Self::Long(word[2..].split('=').next().unwrap_or_default()),
            [b'-', _, ..] => Self::Short(&word[1..]),
            [b'+', _, ..] => Self::Plus(&word[1..]),
            _ => Self::Operand,
        }
    }

    pub fn is_long(self) -> bool {
        matches!(self, Self::Long(_))
    }

    pub fn is_option(self) -> bool {
        matches!(self, Self::Long(_) | Self::Short(_))
    }

    pub fn has_letter(self, letter: char) -> bool {
        matches!(self, Self::Short(letters) if letters.contains(letter))
    }

    /// Whether it turns a shell's option on or off. `None` if it lacks the letter.
    pub fn switches(self, letter: char) -> Option<bool> {
        match self {
            Self::Short(letters) => letters.contains(letter).then_some(true),
            Self::Plus(letters) => letters.contains(letter).then_some(false),
            _ => None,
        }
    }
}

/// What the words after `set`, or after a shell's own name, turn on or off.
#[derive(Debug, Default, PartialEq)]
pub struct ShellOptions {
    pub errexit: Option<bool>,
    pub pipefail: Option<bool>,
    pub allexport: Option<bool>,
    /// Where the words that are no options start. After `--` there may be none of them.
    pub operands: Option<usize>,
}

impl ShellOptions {
    pub fn read(words: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let (mut options, mut words) = (Self::default(), words.into_iter().enumerate());
        while let Some((at, word)) = words.next() {
            let argument = match Argument::of(word.as_ref()) {
                Argument::Operand => return Self { operands: Some(at), ..options },
                Argument::Long("") => return Self { operands: Some(at + 1), ..options },
                argument => argument,
            };
            options.errexit = argument.switches('e').or(options.errexit);
            options.allexport = argument.switches('a').or(options.allexport);
            let Some(is_on) = argument.switches('o') else { continue };
            match words.next().as_ref().map(|(_, name)| name.as_ref()) {
                Some("errexit") => options.errexit = Some(is_on),
                Some("pipefail") => options.pipefail = Some(is_on),
                Some("allexport") => options.allexport = Some(is_on),
                _ => {}
            }
        }
        options
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shells_options_are_read_in_any_spelling() {
        for (line, expected) in [
            ("-xe", (Some(true), None, None)),
            ("--noprofile -euo pipefail {0}", (Some(true), Some(true), Some(3))),
            ("-o errexit +o pipefail +e", (Some(false), Some(false), None)),
            ("-- -e", (None, None, Some(1))),
            ("--verbose a -e", (None, None, Some(1))),
        ] {
            let options = ShellOptions::read(line.split(' '));
            assert_eq!((options.errexit, options.pipefail, options.operands), expected, "{line}");
        }
    }
}
