//! One rule firing for one subject. Every report is rendered from these.

use ring::digest::{SHA256, digest};

use crate::base::cause::Cause;
use crate::base::rule::{Level, Rule};
use crate::base::wording::code;

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: Rule,
    pub level: Level,
    /// It rests on a guess, or may be in a template, so no policy makes it an error.
    pub is_guess: bool,
    /// It tells of a change that is usually meant, and not of a fault.
    pub is_usually_meant: bool,
    /// An agent's or a skill's name, a scope's folder or a file's path.
    pub subject: String,
    /// Tells apart findings of one rule and subject, and survives edits elsewhere in the file.
    pub detail: String,
    /// The file of the agent or the skill that it is about. The cause may lie in another.
    pub definition: Option<String>,
    /// What is said of the subject. It reads the same after one name or several.
    pub claim: Claim,
    pub cause: Cause,
    /// Why it matters. Mostly its rule's.
    pub stakes: Option<&'static str>,
    /// One edit elsewhere that clears it. Findings with the same one are one message.
    pub remedy: Option<Remedy>,
    /// It is one of many alike, which are one message.
    pub shares_a_message: bool,
    pub waived: Option<Waived>,
    /// The text of the cause's line.
    pub source_line: Option<String>,
    pub suggestion: Option<Suggestion>,
}

/// How a finding is put to people.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Voice {
    /// On its line, with what to do.
    Comment,
    /// In one table, with no advice.
    Row,
}

/// Closing forks in one scope.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Remedy {
    pub dir: String,
    pub has_settings: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Claim {
    /// Follows the subject's name, or several names.
    OfSubject(&'static str),
    Whole(String),
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Waived {
    /// The policy file and line, or the approver's login.
    pub by: String,
    pub reason: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
}

/// Whole lines of the head to replace. It has been tried, and clears the finding.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Suggestion {
    pub start_line: u32,
    pub end_line: u32,
    /// Each line ends in a line feed, so that empty text deletes the lines.
    pub text: String,
}

impl Finding {
    pub fn new(rule: Rule, subject: &str, claim: Claim, cause: Cause) -> Self {
        Self {
            rule,
            level: rule.level,
            is_guess: false,
            is_usually_meant: rule.is_usually_meant,
            subject: subject.to_owned(),
            detail: String::new(),
            definition: None,
            claim,
            cause,
            stakes: rule.stakes,
            remedy: None,
            shares_a_message: false,
            waived: None,
            source_line: None,
            suggestion: None,
        }
    }

    pub fn with_detail(self, detail: &str) -> Self {
        Self { detail: detail.to_owned(), ..self }
    }

    /// Two reviewers of one name are told apart by their files.
    pub fn defined_in(self, path: &str) -> Self {
        Self { definition: Some(path.to_owned()), ..self.with_detail(path) }
    }

    pub fn with_remedy(self, remedy: Option<Remedy>) -> Self {
        Self { remedy, ..self }
    }

    pub fn sharing_a_message(self) -> Self {
        Self { shares_a_message: true, ..self }
    }

    pub fn warning_if(self, is_minor: bool) -> Self {
        Self { level: if is_minor { Level::Warning } else { self.level }, ..self }
    }

    /// No edit is offered for a guess.
    pub fn guess_if(mut self, is_guess: bool) -> Self {
        self.cause.repair.take_if(|_| is_guess);
        self.template_if(is_guess)
    }

    /// A new nested `.claude` may be a template that nobody runs. Its edit is right all the same.
    pub fn template_if(self, may_be_one: bool) -> Self {
        Self { is_guess: self.is_guess || may_be_one, ..self }.warning_if(may_be_one)
    }

    pub fn usually_meant_if(self, is_usually_meant: bool) -> Self {
        Self { is_usually_meant, ..self }
    }

    /// Whoever is blocked must be told where and why, so an error is always a comment.
    pub fn voice(&self) -> Voice {
        if self.is_usually_meant && self.level != Level::Error { Voice::Row } else { Voice::Comment }
    }

    pub fn counts_as(&self, level: Level) -> bool {
        self.level == level && self.waived.is_none()
    }

    pub fn headline(&self) -> String {
        match &self.claim {
            Claim::OfSubject(predicate) => format!("{} {predicate}", code(&self.subject)),
            Claim::Whole(sentence) => sentence.clone(),
        }
    }

    pub fn message(&self) -> String {
        format!("{}. {}", self.headline(), self.cause.text)
    }

    /// The same for the same problem in every run, wherever its line moves.
    pub fn fingerprint(&self) -> String {
        let hash = digest(&SHA256, [self.rule.name, &self.subject, &self.detail].join("\0").as_bytes());
        hash.as_ref()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
    }
}
