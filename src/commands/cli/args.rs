//! The command line's grammar.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Parser, Subcommand, ValueEnum};

use super::choices::Choices;
use crate::claude::version::Version;
use crate::policy::central::Imposed;
use crate::report::escape;
use crate::report::page::Page;

/// Checks that a repository's Claude Code reviews run, and run fresh.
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
    /// Show which reviews a repository has, and whether each can be trusted
    Audit {
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// Show every finding with its line, every launch, and the evidence for each role
        #[arg(long, short)]
        verbose: bool,
        #[arg(long, value_enum, default_value_t)]
        format: Format,
        #[command(flatten)]
        assumptions: Assumptions,
    },
    /// Say whether a review really happened, from the record of its run
    Verify {
        /// claude-code-action's `execution_file`, or what `claude -p --output-format stream-json` prints; `-` is standard input
        file: PathBuf,
        #[arg(long, value_enum, default_value_t)]
        format: VerifyFormat,
    },
    /// Show a rule's page, a review's callers and routes, or why a file got its role
    Explain {
        /// Leave it out to list the rules
        #[arg(value_name = "RULE|REVIEW|FILE")]
        topic: Option<String>,
        #[arg(long, value_enum, default_value_t)]
        format: PlainFormat,
    },
    /// Write the workflow, a starter policy and the posture
    Init(Init),
    /// Apply the safe fixes
    Fix {
        #[arg(default_value = ".")]
        dir: PathBuf,
        /// Show the diff and write nothing
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        assumptions: Assumptions,
    },
    /// Show what the check would have said of each past merge
    Replay {
        /// Such as `v1.0..main`, or one revision for all of its history
        range: String,
        #[arg(long, value_enum, default_value_t)]
        format: PlainFormat,
        #[command(flatten)]
        assumptions: Assumptions,
    },
    /// Show the state of every repository of an organisation; reads GH_TOKEN or GITHUB_TOKEN
    Fleet {
        #[arg(long)]
        org: String,
        /// List every launch too
        #[arg(long)]
        launches: bool,
        #[arg(long, value_enum, default_value_t)]
        format: FleetFormat,
        #[command(flatten)]
        assumptions: Assumptions,
    },
    /// Open the pull request that `init` would make, in each repository of an organisation; reads GH_TOKEN or GITHUB_TOKEN
    Rollout(Rollout),
    /// Run as a hook of Claude Code: refuse a fork for a review, or tell Claude what its edit broke
    Hook {
        /// Send a review to the project's best-fitting reviewer, instead of refusing it
        #[arg(long)]
        redirect: bool,
        /// Record the files in force at each delegation, for `delegations`
        #[arg(long)]
        manifest: bool,
    },
    /// Report what was really delegated, from Claude Code's transcripts
    Delegations {
        /// A project, or a folder of transcripts
        #[arg(default_value = ".")]
        dir: PathBuf,
        #[arg(long, value_enum, default_value_t)]
        format: PlainFormat,
    },
    /// Confirm the audit against a real Claude Code, with no key and at no cost
    Prove(Prove),
    /// Run the GitHub App
    Serve {
        #[arg(long, global = true, default_value = "127.0.0.1:3000")]
        listen: std::net::SocketAddr,
        #[command(subcommand)]
        task: Option<ServeTask>,
    },
    /// Run as the GitHub Action
    Action,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Subcommand)]
pub enum ServeTask {
    /// Register the App with GitHub and write its credentials
    Setup {
        /// The public address that GitHub will send webhooks to, without `/webhook`
        #[arg(long)]
        url: String,
        /// The organisation that will own the App [default: your account]
        #[arg(long)]
        org: Option<String>,
        /// Where to write the credentials
        #[arg(long, default_value = ".")]
        dir: PathBuf,
    },
    /// Print the record of verdicts and waivers as JSON Lines
    Export,
}

#[derive(Args)]
pub struct Init {
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    #[command(flatten)]
    pub choices: Choices,
    /// Show the diff and write nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Rollout {
    #[arg(long)]
    pub org: String,
    /// Only repositories with this name, in which `*` is any text [default: all that use Claude Code]
    #[arg(long, value_name = "NAME")]
    pub repo: Vec<globset::Glob>,
    #[command(flatten)]
    pub choices: Choices,
    /// Open the pull requests. Without it, only the plan is shown
    #[arg(long)]
    pub write: bool,
    /// List every launch too, as it will be once the pull request is merged
    #[arg(long)]
    pub launches: bool,
    /// GitHub.com allows 500, and a pull request takes 4
    #[arg(long, value_name = "N", default_value = "450")]
    pub writes_per_hour: std::num::NonZeroU32,
    #[arg(long, value_enum, default_value_t)]
    pub format: PlainFormat,
}

#[derive(Args)]
pub struct Prove {
    #[arg(default_value = ".")]
    pub dir: PathBuf,
    /// The Claude Code binary to run
    #[arg(long, value_name = "PATH")]
    pub claude: PathBuf,
    /// Try only this: an agent or a /skill of any role, the PATH:LINE of a launch or a hook, `fork` or `unnamed`
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    pub only: Vec<String>,
    /// Let the project's hooks, helpers and MCP servers run
    #[arg(long)]
    pub run_project_code: bool,
    /// Keep the copy, the home folder and the transcripts here
    #[arg(long, value_name = "NEW_DIR")]
    pub keep: Option<PathBuf>,
    /// How long one run may take
    #[arg(long, value_name = "SECONDS", default_value_t = 40)]
    pub timeout: u16,
    /// The version to predict for [default: the binary's own]
    #[arg(long, value_name = "VERSION")]
    pub claude_code: Option<Version>,
    #[arg(long, value_enum, default_value_t)]
    pub format: PlainFormat,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum FleetFormat {
    #[default]
    Text,
    Json,
    Markdown,
    Csv,
    Html,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum VerifyFormat {
    #[default]
    Text,
    Json,
    Markdown,
    /// Workflow commands
    Github,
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
        let names_a_file =
            std::path::Path::new(policy).is_file() || policy.ends_with(".yml") || policy.ends_with(".yaml");
        if !names_a_file && let Ok(repository) = crate::policy::repository(policy) {
            return Ok(Some(Imposed::Repository(repository)));
        }
        let bytes = std::fs::read(policy).with_context(|| format!("cannot read the policy {policy}"))?;
        Ok(Some(Imposed::Inline { origin: policy.clone(), text: crate::source::syntax::text::decode(&bytes) }))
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

impl PlainFormat {
    pub fn render(self, json: &impl serde::Serialize, write: impl FnOnce(&mut Page)) -> String {
        if self == Self::Json {
            return escape::json(json);
        }
        let mut page = Page::new(self == Self::Markdown);
        write(&mut page);
        page.finish()
    }
}
