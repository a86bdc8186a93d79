//! What is known of Anthropic's actions: their inputs and events, and how their releases differ.

use std::ops::Range;

use crate::ci::Step;
use crate::claude::version::Version;

/// Each release's tag, the starts of its commit's and its tag's ids, and the Claude Code that it
/// installs. `scripts/action-versions.sh` writes it.
const RELEASES: &str = include_str!("action-versions.tsv");
const SEPARATE_BASE_ACTION: &str = "anthropics/claude-code-base-action";
const PRODUCTS: [(&str, Product); 4] = [
    ("anthropics/claude-code-action", Product::Main),
    ("anthropics/claude-code-action/base-action", Product::Base),
    (SEPARATE_BASE_ACTION, Product::Base),
    ("anthropics/claude-code-security-review", Product::SecurityReview),
];

const KEY_INPUTS: &str = "anthropic_api_key claude_code_oauth_token use_bedrock use_vertex settings";
const MAIN_INPUTS: &str = "trigger_phrase assignee_trigger label_trigger base_branch branch_prefix allowed_bots \
    github_token additional_permissions use_sticky_comment use_commit_signing mcp_config experimental_allowed_domains";
const BETA_INPUTS: &str =
    "allowed_tools disallowed_tools max_turns model anthropic_model fallback_model claude_env timeout_minutes";
const V1_INPUTS: &str = "prompt claude_args plugins plugin_marketplaces show_full_output use_foundry \
    path_to_claude_code_executable path_to_bun_executable anthropic_federation_rule_id anthropic_organization_id \
    anthropic_service_account_id anthropic_workspace_id anthropic_oidc_audience";
const INPUTS: [(Product, Generation, &[&str]); 5] = [
    (
        Product::Main,
        Generation::Beta,
        &[KEY_INPUTS, MAIN_INPUTS, BETA_INPUTS, "mode direct_prompt override_prompt custom_instructions"],
    ),
    (
        Product::Main,
        Generation::V1,
        &[
            KEY_INPUTS,
            MAIN_INPUTS,
            V1_INPUTS,
            "track_progress classify_inline_comments allowed_non_write_users branch_name_template include_comments_by_actor \
            exclude_comments_by_actor include_fix_links display_report ssh_signing_key bot_id bot_name",
        ],
    ),
    (
        Product::Base,
        Generation::Beta,
        &[
            KEY_INPUTS,
            BETA_INPUTS,
            "prompt prompt_file mcp_config system_prompt append_system_prompt experimental_slash_commands_dir use_node_cache",
        ],
    ),
    (Product::Base, Generation::V1, &[KEY_INPUTS, V1_INPUTS, "prompt_file use_node_cache"]),
    (
        Product::SecurityReview,
        Generation::V1,
        &[
            "claude-api-key claude-model comment-pr upload-results exclude-directories claudecode-timeout run-every-commit \
            false-positive-filtering-instructions custom-security-scan-instructions",
        ],
    ),
];

/// Any one of these gives it a key, or another provider.
pub const CREDENTIAL_INPUTS: [&str; 7] = [
    "anthropic_api_key",
    "claude_code_oauth_token",
    "claude-api-key",
    "anthropic_federation_rule_id",
    "use_bedrock",
    "use_vertex",
    "use_foundry",
];
/// The outputs that hold the review.
pub const RESULT_OUTPUTS: [&str; 4] = ["execution_file", "structured_output", "results-file", "findings-count"];
/// The name of `execution_file`, in the runner's temporary folder.
pub const RECORD_FILE: &str = "claude-execution-output.json";
/// Who posts when it is given no `github_token`.
pub const APP_LOGIN: &str = "claude[bot]";

/// The events that are about an issue or a pull request. Tag mode runs only on these.
pub const ENTITY_EVENTS: [&str; 6] = [
    "pull_request",
    "pull_request_target",
    "issues",
    "issue_comment",
    "pull_request_review",
    "pull_request_review_comment",
];
pub const AUTOMATION_EVENTS: [&str; 4] = ["workflow_dispatch", "repository_dispatch", "schedule", "workflow_run"];
/// The activities of a pull request that `track_progress` accepts in every release.
pub const TRACKED_ACTIVITIES: [&str; 4] = ["opened", "synchronize", "ready_for_review", "reopened"];

/// What some releases of version 1 do, and others do not.
#[derive(Clone, Copy)]
pub enum Behaviour {
    RefusesBots,
    RestoresConfiguration,
    PassesOnApiError,
    /// It reads an unquoted `Bash(gh:*)` as `Bash`.
    DropsBareBrackets,
    TracksLabels,
}

impl Behaviour {
    /// By the last number of `v1.0.N`.
    fn releases(self) -> Range<u32> {
        match self {
            Self::RefusesBots => 30..u32::MAX,
            Self::RestoresConfiguration => 74..u32::MAX,
            Self::PassesOnApiError => 146..172,
            Self::DropsBareBrackets => 0..149,
            Self::TracksLabels => 188..u32::MAX,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Product {
    Main,
    /// It checks no event, and gives no token, server or comment.
    Base,
    SecurityReview,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Generation {
    Beta,
    V1,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Release {
    pub product: Product,
    pub generation: Generation,
    /// The `N` of `v1.0.N`. `None` for a pin that moves with each release, or that is not known.
    number: Option<u32>,
    /// `None` for the same pins, and for one newer than the table.
    pub installs: Option<Version>,
}

impl Release {
    /// `comment` follows the pin on its line, and may name a commit's tag.
    pub fn of(step: &Step, comment: &str) -> Option<Self> {
        let uses = step.uses.as_ref()?;
        let (action, product) = PRODUCTS.into_iter().find(|(action, _)| uses.target.eq_ignore_ascii_case(action))?;
        let (pin, is_commit) = (&*uses.pin, uses.pin.len() == 40);
        let rows = || RELEASES.lines().map(|row| Vec::from_iter(row.split('\t')));
        let is_its_commit = |row: &Vec<&str>| row[1..3].iter().any(|id| !id.is_empty() && pin.starts_with(id));
        let is_a_tag = |word: &&str| word.strip_prefix('v').is_some_and(|number| number.split('.').count() == 3);
        let commented = comment.split_whitespace().find(is_a_tag);
        let tag = if is_commit { rows().rfind(is_its_commit).map(|row| row[0]).or(commented) } else { Some(pin) };
        // The separate base action has releases of its own, which share only their oldest tags.
        let installs = rows().find(|row| Some(row[0]) == tag).and_then(|row| row[3].parse::<Version>().ok());
        let installs = installs.filter(|version| action != SEPARATE_BASE_ACTION || !version.has_forks());
        let mut release = Self { product, generation: Generation::Beta, number: None, installs };
        let is_written_for_beta = || step.with.iter().all(|(name, _)| release.has_input(name));
        let is_beta = match tag.map(|tag| tag.split('.').next().unwrap_or(tag)) {
            _ if product == Product::SecurityReview => false,
            Some("beta") => true,
            Some("v0") if installs.is_some() || action != SEPARATE_BASE_ACTION => true,
            Some("v1" | "main") => false,
            // Whoever pinned a commit or a branch that we do not know has seen it work.
            _ => is_written_for_beta(),
        };
        release.generation = if is_beta { Generation::Beta } else { Generation::V1 };
        release.number =
            tag.filter(|_| action != SEPARATE_BASE_ACTION).and_then(|tag| tag.strip_prefix("v1.0.")?.parse().ok());
        Some(release)
    }

    pub fn is(self, product: Product, generation: Generation) -> bool {
        (self.product, self.generation) == (product, generation)
    }

    pub fn has(self, behaviour: Behaviour) -> bool {
        self.generation == Generation::V1 && behaviour.releases().contains(&self.number.unwrap_or(u32::MAX - 1))
    }

    pub fn inputs(self) -> impl Iterator<Item = &'static str> {
        let lists = INPUTS.iter().filter(move |(product, generation, _)| self.is(*product, *generation));
        lists.flat_map(|(.., lists)| *lists).flat_map(|list| list.split(' '))
    }

    pub fn has_input(self, name: &str) -> bool {
        self.inputs().any(|known| known.eq_ignore_ascii_case(name))
    }

    /// The same action, in the generation that this is not.
    pub fn other_generation(self) -> Self {
        Self { generation: if self.generation == Generation::V1 { Generation::Beta } else { Generation::V1 }, ..self }
    }

    /// The input that holds its prompt.
    pub fn prompt_input(self) -> &'static str {
        if self.is(Product::Main, Generation::Beta) { "direct_prompt" } else { "prompt" }
    }
}
