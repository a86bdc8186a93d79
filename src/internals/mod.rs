mod fuzz;

pub use fuzz::fuzz;

use crate::classify::{Genre, Role};
use crate::claude::document::Document;
pub use crate::training::{cross_validate, measure, rebuild};

/// The score of an agent's text, which is above zero for a reviewer.
pub fn classifier(text: &str) -> impl Fn() -> f32 + use<> {
    let document = Document::from_text(text);
    move || Role::of(Genre::Agent, "agent", &document).score
}
