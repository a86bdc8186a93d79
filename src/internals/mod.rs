mod fuzz;
mod training;

pub use fuzz::fuzz;

use crate::claude::document::Document;
use crate::language::roles::{Genre, Role};
pub use training::{Split, measure, rebuild};

/// The score of an agent's text, which is above zero for a reviewer.
pub fn classifier(text: &str) -> impl Fn() -> f32 + use<> {
    let document = Document::from_text(text);
    move || Role::of(Genre::Agent, "agent", &document).score
}
