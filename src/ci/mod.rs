//! GitHub workflows: the one reader of their triggers, conditions, permissions and concurrency.
//!
//! A [`Workflow`] is a file as written. A [`JobRun`] is one job as its callers set it up, and a
//! [`Scenario`] is an event to try it against.

mod bindings;
mod cancellation;
mod commands;
mod evaluate;
mod expression;
mod job_run;
mod permissions;
mod references;
mod scenario;
mod scope;
mod trigger;
mod validity;
mod workflow;

pub use cancellation::Canceller;
pub use commands::{NO_EXECUTION_FILE, StepCommand};
pub use evaluate::Value;
pub use expression::{Condition, Expression, Operator, Template, context_name};
pub use job_run::JobRun;
pub use permissions::Access;
pub use scenario::{Pull, Scenario, Sender};
pub use scope::Scope;
pub use trigger::{Filter, Input, PULL_REQUEST_ACTIVITIES, Trigger};
pub use workflow::{Job, Step, Uses, Workflow};
