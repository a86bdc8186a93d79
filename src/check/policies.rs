//! The policy that judges a change, and the one that the change would leave.

use anyhow::{Result, bail};

use super::options::Options;
use crate::base::cause::Cause;
use crate::base::wording::code;
use crate::policy::central::Broken;
use crate::policy::{self, Policy, PolicyFile};
use crate::source::merge::Merge;

pub struct PolicyPair {
    pub base: Policy,
    /// The error is the line that makes it unreadable.
    pub head: Result<Policy, Cause>,
    pub missing: Option<MissingCentral>,
    pub notes: Vec<String>,
}

/// The base's central policy cannot be had, so `base` lacks it.
pub struct MissingCentral {
    pub error: anyhow::Error,
    /// The change drops or corrects the `extends` that leads to it.
    pub is_repaired: bool,
}

impl PolicyPair {
    pub fn of(merge: &Merge, options: &Options) -> Result<Self> {
        let (head_file, mut notes) = (policy::read(&merge.merged, crate::rules::ALL)?, Vec::new());
        let base_file = match policy::read(&merge.base, crate::rules::ALL)? {
            Ok(file) => file,
            Err(cause) if head_file.is_err() => bail!(
                "the base's policy is unreadable at {}:{}: {} Repair it in a pull request of its own",
                cause.place.path,
                cause.place.line,
                cause.text
            ),
            Err(_) => {
                notes.push(
                    "The base's policy is unreadable and this change repairs it, so the defaults apply.".to_owned(),
                );
                PolicyFile { exists: true, ..PolicyFile::default() }
            }
        };
        let (base, missing) = match options.policy(&base_file) {
            Ok(policy) => (policy, None),
            Err(error)
                if error.is::<Broken>() && head_file.as_ref().is_ok_and(|head| !head.extends_same(&base_file)) =>
            {
                let mut policy = options.policy(&PolicyFile { extends: None, ..base_file.clone() })?;
                policy.own = base_file;
                notes.push(format!(
                    "This change is judged without the base's central policy: {}.",
                    code(&error.to_string())
                ));
                (policy, Some(MissingCentral { error, is_repaired: true }))
            }
            Err(error) => {
                let defaults = Policy::new(Vec::new(), &PolicyFile::default())?;
                let missing = Some(MissingCentral { error, is_repaired: false });
                return Ok(Self { head: Ok(defaults.clone()), base: defaults, missing, notes });
            }
        };
        Ok(Self { head: proposed(head_file, &base, options)?, base, missing, notes })
    }
}

/// What would be in force with `file`. An `extends` that leads nowhere makes it unreadable.
///
/// Anyone can open a pull request, and our token may read private repositories. So nothing that
/// comes from a central policy which `base` does not use may reach the report, not even an error.
pub fn proposed(file: Result<PolicyFile, Cause>, base: &Policy, options: &Options) -> Result<Result<Policy, Cause>> {
    let file = match file {
        Ok(file) => file,
        Err(cause) => return Ok(Err(cause)),
    };
    match (options.policy(&file), &file.extends) {
        (Err(error), Some(parent)) if error.is::<Broken>() => {
            let text = format!(
                "Every later check would stop at this `extends`. {} has no valid `{}`, or the token cannot see it \
                 (pass `policy-token`), or its own `extends` is broken.",
                code(&parent.value),
                policy::PATH
            );
            Ok(Err(Cause::new(parent.place.clone(), text)))
        }
        (Ok(whole), Some(_)) if whole.has_central_policy_beyond(base) => {
            Ok(Ok(options.policy(&PolicyFile { extends: None, ..file })?.standing_in_for(whole)))
        }
        (policy, _) => Ok(Ok(policy?)),
    }
}
