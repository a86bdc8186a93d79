//! Runs scripts in the abstract, without running anything. It knows no coding agent.
//!
//! [`lower`] turns each language into the same few [steps](step). One [`Machine`] carries those out on a [`State`]
//! of [values](Value), takes both ways where a test cannot be decided, and joins the results. A [`Watcher`] is shown
//! each command and library call, and recognises the ones that it cares about.

mod budget;
mod definitions;
mod disk;
mod files;
mod join;
mod language;
mod library;
mod library_call;
mod lower;
mod machine;
mod origin;
mod programs;
mod run;
mod state;
mod step;
mod table;
mod value;

pub use budget::TOO_MUCH;
pub use disk::{Checkout, Disk, ELSEWHERE, ROOT, absolute};
pub use files::{File, Files};
pub use language::Language;
pub use library_call::LibraryCall;
pub use lower::Cache;
pub use machine::{Ending, Machine, Obstacle, Sink, Use, Watcher};
pub use origin::{Label, Origin};
pub use state::State;
pub use value::{Map, Shape, Value};
