//! What a caller may choose about a check or an audit.

use anyhow::Result;

use crate::claude::version::Version;
use crate::policy::central::{self, Central, Imposed};
use crate::policy::{Policy, PolicyFile};
use crate::rules;

#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Beats the policy's `claude_code`.
    pub version: Option<Version>,
    pub imposed: Option<&'a Imposed>,
    pub central: &'a dyn Central,
    /// `owner/name`, where it is known.
    pub repository: Option<&'a str>,
    /// The day by which waivers are judged.
    pub today: jiff::civil::Date,
    /// A check of a change that touches none of our files lists no agents or skills, because reading them takes requests.
    pub skips_unaffected_definitions: bool,
}

impl<'a> Options<'a> {
    pub fn new(central: &'a dyn Central) -> Self {
        let today = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date();
        Self { version: None, imposed: None, central, repository: None, today, skips_unaffected_definitions: false }
    }

    pub fn policy(&self, own: &PolicyFile) -> Result<Policy> {
        Policy::new(central::above(own, self.repository, self.imposed, self.central, rules::ALL)?, own)
    }

    pub fn version(&self, policy: &Policy) -> Version {
        self.version.unwrap_or(policy.settings.version())
    }
}
