//! The command line's grammar.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::claude::version::Version;
use crate::policy::central::Imposed;

/// Says when a pull request lets Claude Code hand a review to a fork.
#[derive(Parser)]
#[command(version = version(), after_help = "Exit status: 0 passed (warnings allowed), 1 errors found, 2 could not check.")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

fn version() -> String {
    format!("{} (measured against Claude Code {})", env!("CARGO_PKG_VERSION"), Version::MEASURED)
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the pull-request check on this repository
    Check {
        /// The branch to merge into [default: the default branch]
        #[arg(long, value_name = "REV")]
        base: Option<String>,
        /// What is to be merged [default: the working tree]
        #[arg(long, value_name = "REV")]
        head: Option<String>,
        #[arg(long, value_enum, default_value_t)]
        format: Format,
        #[command(flatten)]
        assumptions: Assumptions,
    },
    /// Show the posture, reviewers and workers of one folder, with reasons
    Audit {
        #[arg(default_value = ".")]
        dir: PathBuf,
        #[arg(long, value_enum, default_value_t)]
        format: Format,
        #[command(flatten)]
        assumptions: Assumptions,
    },
    /// Print a rule's page, or why a file got its role
    Explain {
        /// Leave it out to list the rules
        #[arg(value_name = "RULE|FILE")]
        topic: Option<String>,
        #[arg(long, value_enum, default_value_t)]
        format: PlainFormat,
    },
    //MORE
    /// Run as the GitHub Action
    Action,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct Assumptions {
    /// The Claude Code version to assume [default: the policy's, or the newest measured]
    #[arg(long, value_name = "VERSION")]
    pub claude_code: Option<Version>,
    /// A central policy to impose
    #[arg(long, value_name = "FILE|OWNER/REPO")]
    pub policy: Option<String>,
}

impl Assumptions {
    pub fn imposed(&self) -> Result<Option<Imposed>> {
        let Some(policy) = &self.policy else { return Ok(None) };
        let names_a_file = std::path::Path::new(policy).is_file() || policy.ends_with(".yml") || policy.ends_with(".yaml");
        if !names_a_file && let Ok(repository) = crate::policy::repository(policy) {
            return Ok(Some(Imposed::Repository(repository)));
        }
        let bytes = std::fs::read(policy).with_context(|| format!("cannot read the policy {policy}"))?;
        Ok(Some(Imposed::Inline { origin: policy.clone(), text: crate::syntax::text::decode(&bytes) }))
    }
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    /// Workflow commands
    Github,
    Sarif,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum PlainFormat {
    #[default]
    Text,
    Json,
    Markdown,
}
