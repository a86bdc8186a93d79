//! What is to be proposed everywhere.

use crate::check::Options;
use crate::commands::edit::setup::Setup;
use crate::github::Client;

pub struct Campaign<'a> {
    pub client: &'a Client,
    pub setup: Setup,
    pub options: Options<'a>,
}
