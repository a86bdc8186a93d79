//! Runs scripts without running them. It knows no coding agent.
