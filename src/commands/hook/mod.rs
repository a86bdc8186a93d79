//! `hook`: the guard before a call to an agent, and the report after an edit.

mod edited;
mod guard;
mod input;
mod on_edit;
mod told;

use anyhow::Result;

use crate::claude::guard::{ON_EDIT_EVENT, Options};
use crate::report::escape;
use input::HookInput;

/// What to print.
pub fn run(options: Options) -> Result<String> {
    let input = HookInput::read()?;
    if input.hook_event_name != ON_EDIT_EVENT {
        return guard::answer(input, options);
    }
    // Claude Code would show a failure to the model, as if its edit were at fault.
    on_edit::answer(&input).or_else(|error| {
        tracing::warn!("the edit was not checked: {}", escape::error(&error));
        Ok(String::new())
    })
}
