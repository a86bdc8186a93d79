//! What `init` and `rollout` are asked to install.

use crate::claude::guard;
use crate::claude::posture::Forks;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ForkSetting {
    Closed,
    Guarded(guard::Options),
}

impl ForkSetting {
    pub fn forks(self) -> Forks {
        if self == Self::Closed { Forks::Closed } else { Forks::Guarded }
    }

    /// A guard keeps the options that it had.
    pub fn over(self, earlier: Option<Self>) -> Self {
        let (Self::Guarded(new), Some(Self::Guarded(old))) = (self, earlier) else { return self };
        Self::Guarded(guard::Options { redirect: new.redirect || old.redirect, manifest: new.manifest || old.manifest })
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    WarnOnly,
    Enforce,
}

/// What is `None`, empty or false was not asked for, and stays as it is.
#[derive(Clone, Default)]
pub struct Setup {
    pub forks: Option<ForkSetting>,
    /// `OWNER/REPO@REF`.
    pub action: Option<String>,
    pub strictness: Option<Strictness>,
    /// The repository of a central policy.
    pub extends: Option<String>,
    pub code_owners: Vec<String>,
    pub verify: bool,
    pub on_edit: bool,
}

impl Setup {
    /// Whether it asks for some part by name. Where the check is installed, only such parts are then changed.
    pub fn names_a_part(&self) -> bool {
        self.forks.is_some()
            || self.strictness.is_some()
            || self.extends.is_some()
            || !self.code_owners.is_empty()
            || self.verify
            || self.on_edit
    }

    /// With what it does not name taken from `earlier`.
    pub fn over(&self, earlier: Self) -> Self {
        let mut code_owners = earlier.code_owners;
        let is_new = |owner: &&String| !code_owners.iter().any(|known| known.eq_ignore_ascii_case(owner));
        code_owners.extend(Vec::from_iter(self.code_owners.iter().filter(is_new).cloned()));
        Self {
            forks: self.forks.map(|forks| forks.over(earlier.forks)).or(earlier.forks),
            action: self.action.clone().or(earlier.action),
            strictness: self.strictness.or(earlier.strictness),
            extends: self.extends.clone().or(earlier.extends),
            code_owners,
            verify: self.verify || earlier.verify,
            on_edit: self.on_edit || earlier.on_edit,
        }
    }
}
