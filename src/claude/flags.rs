//! Claude Code's command line, as far as it bears on reviews.

use std::collections::BTreeMap;

use super::{deny, switch};

/// Stands in a word for text that cannot be known without running something.
pub const UNKNOWN: char = '\u{FFFC}';

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word {
    pub text: String,
    pub line: u32,
    /// It may expand to any number of words, as `"$@"` does.
    pub spreads: bool,
}

impl Word {
    pub fn new(text: impl Into<String>, line: u32) -> Self {
        Self { text: text.into(), line, spreads: false }
    }

    pub fn unknown(line: u32) -> Self {
        Self::new(UNKNOWN, line)
    }

    pub fn any_words(line: u32) -> Self {
        Self { spreads: true, ..Self::unknown(line) }
    }

    pub fn is_known(&self) -> bool {
        !self.text.contains(UNKNOWN)
    }
}

const SUBCOMMANDS: [&str; 27] = [
    "accept-program",
    "agents",
    "attach",
    "auth",
    "auto-mode",
    "config",
    "doctor",
    "gateway",
    "import",
    "install",
    "kill",
    "login",
    "logout",
    "logs",
    "mcp",
    "migrate-installer",
    "plugin",
    "plugins",
    "purge",
    "remote-control",
    "respawn",
    "rm",
    "setup-token",
    "stop",
    "ultrareview",
    "update",
    "upgrade",
];
const TAKE_ONE: [&str; 29] = [
    "--agent",
    "--agents",
    "--append-subagent-system-prompt",
    "--append-system-prompt",
    "--append-system-prompt-file",
    "--autocompact",
    "--debug-file",
    "--effort",
    "--environment",
    "--fallback-model",
    "--input-format",
    "--json-schema",
    "--max-budget-usd",
    "--max-thinking-tokens",
    "--max-turns",
    "--model",
    "--name",
    "-n",
    "--output-format",
    "--permission-mode",
    "--permission-prompt-tool",
    "--plugin-dir",
    "--plugin-url",
    "--session-id",
    "--setting-sources",
    "--settings",
    "--system-prompt",
    "--system-prompt-file",
    "--system-prompt-snapshot",
];
const MAY_TAKE_ONE: [&str; 7] = ["--debug", "-d", "--from-pr", "--resume", "-r", "--worktree", "-w"];
/// These take every following word, a prompt included.
const TAKE_ALL: [&str; 9] = [
    "--add-dir",
    "--allowedTools",
    "--allowed-tools",
    "--betas",
    "--disallowedTools",
    "--disallowed-tools",
    "--file",
    "--mcp-config",
    "--tools",
];

#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub print: bool,
    /// It prints something and exits, or runs a subcommand.
    pub starts_no_session: bool,
    pub prompt: String,
    pub denied: Vec<Word>,
    pub tools: Option<Vec<Word>>,
    pub settings: Option<Word>,
    pub setting_sources: Option<Word>,
    pub output_format: Option<Word>,
    pub agent: Option<Word>,
    /// `--agents`: definitions as JSON, or a file of them.
    pub agents: Option<Word>,
    pub plugin_dirs: Vec<Word>,
    /// Text that is added to the system prompt, or replaces it.
    pub instructions: Vec<Word>,
    pub instruction_files: Vec<Word>,
    /// Each of these is the line of its flag.
    pub replaces_system_prompt: Option<u32>,
    pub bare: Option<u32>,
    pub safe_mode: Option<u32>,
    pub skills_off: Option<u32>,
    pub continues: Option<u32>,
    pub resume: Option<Word>,
    pub session_id: Option<Word>,
    pub keeps_no_session: bool,
    pub has_own_worktree: bool,
    /// The line of words that could be any flags.
    pub open_ended: Option<u32>,
}

impl Flags {
    pub fn parse(words: &[Word]) -> Self {
        let mut flags = Self::default();
        let mut words = words.iter().peekable();
        while let Some(word) = words.next() {
            let name = word.text.split('=').next().unwrap_or_default();
            if !name.starts_with('-') || name.contains('\n') {
                flags.positional(word);
                continue;
            }
            if word.text == "--" {
                words.by_ref().for_each(|word| flags.prompt += &word.text);
                break;
            }
            let (name, attached) = word
                .text
                .split_once('=')
                .map_or((&*word.text, None), |(name, value)| (name, Some(Word::new(value, word.line))));
            let mut values: Vec<Word> = attached.into_iter().collect();
            let is_value = |next: &&Word| !next.text.starts_with('-') && !next.spreads;
            if values.is_empty() {
                if TAKE_ONE.contains(&name) || TAKE_ALL.contains(&name) {
                    values.extend(words.next().cloned());
                } else if MAY_TAKE_ONE.contains(&name) {
                    values.extend(words.next_if(is_value).cloned());
                }
                while let Some(value) = words.next_if(|next| TAKE_ALL.contains(&name) && is_value(next)) {
                    values.push(value.clone());
                }
            }
            flags.set(name, values, word.line);
        }
        flags
    }

    fn positional(&mut self, word: &Word) {
        // The first word may be anything, but a script that passes one there means it as the prompt.
        let is_lone_prompt = self.prompt.is_empty() && self.print && word.text.chars().count() > 1;
        if word.spreads && !is_lone_prompt {
            self.open_ended = Some(word.line);
        }
        self.starts_no_session |= self.prompt.is_empty() && !self.print && SUBCOMMANDS.contains(&&*word.text);
        self.prompt += &word.text;
        self.prompt.push(' ');
    }

    fn set(&mut self, name: &str, mut values: Vec<Word>, line: u32) {
        let items = |values: &[Word]| -> Vec<Word> {
            values
                .iter()
                .flat_map(|value| deny::split_list(&value.text).map(|item| Word::new(item, value.line)))
                .collect()
        };
        match name {
            "--print" => self.print = true,
            "--version" | "-v" | "-V" | "--help" | "-h" => self.starts_no_session = true,
            "--disallowedTools" | "--disallowed-tools" => self.denied.extend(items(&values)),
            "--tools" => {
                let tools = self.tools.get_or_insert_default();
                tools.extend(items(&values));
                if tools.is_empty() {
                    tools.push(Word::new("", line));
                }
            }
            "--settings" => self.settings = values.pop(),
            "--setting-sources" => self.setting_sources = values.pop(),
            "--output-format" => self.output_format = values.pop(),
            "--agent" => self.agent = values.pop(),
            "--bare" => self.bare = Some(line),
            "--restricted" => self.setting_sources = Some(Word::new("", line)),
            "--safe-mode" => self.safe_mode = Some(line),
            "--disable-slash-commands" => self.skills_off = Some(line),
            "--agents" => self.agents = values.pop(),
            "--plugin-dir" => self.plugin_dirs.extend(values),
            "--append-system-prompt" => self.instructions.extend(values),
            "--append-system-prompt-file" => self.instruction_files.extend(values),
            "--system-prompt" | "--system-prompt-file" => {
                self.replaces_system_prompt = Some(line);
                if name.ends_with("file") { &mut self.instruction_files } else { &mut self.instructions }
                    .extend(values);
            }
            "--continue" => self.continues = Some(line),
            "--resume" | "-r" => self.resume = values.pop().filter(|session| !session.text.is_empty()),
            "--session-id" => self.session_id = values.pop(),
            "--no-session-persistence" => self.keeps_no_session = true,
            "--worktree" | "-w" => self.has_own_worktree = true,
            _ if name.contains(UNKNOWN) => self.open_ended = Some(line),
            // Short flags may be joined, as in `-cp`.
            _ if let Some(letters) = name.strip_prefix('-')
                && letters.chars().all(|c| "cdp".contains(c)) =>
            {
                self.print |= letters.contains('p');
                if letters.contains('c') {
                    self.continues = Some(line);
                }
            }
            _ => {}
        }
    }

    /// The line of a `--tools` list that leaves out `tool`.
    pub fn withholds(&self, tool: &str) -> Option<u32> {
        let tools = self.tools.as_ref()?;
        let is_default = matches!(&tools[..], [only] if only.text == "default");
        let may_grant = tools.iter().any(|given| deny::canonical(&given.text) == tool || !given.is_known());
        (!is_default && !may_grant).then(|| tools[0].line)
    }

    /// Takes in the variables that act as flags do.
    pub fn add_switches(&mut self, env: &BTreeMap<String, Word>) {
        let line_if_on =
            |name: &str| env.get(name).filter(|value| switch(&value.text) == Some(true)).map(|value| value.line);
        self.bare = self.bare.or(line_if_on("CLAUDE_CODE_SIMPLE"));
        self.safe_mode = self.safe_mode.or(line_if_on("CLAUDE_CODE_SAFE_MODE"));
        if let Some(line) = line_if_on("CLAUDE_CODE_RESTRICTED") {
            self.set("--restricted", Vec::new(), line);
        }
    }

    /// Whether `--setting-sources` lets `source` load: `user`, `project` or `local`.
    pub fn loads(&self, source: &str) -> bool {
        self.setting_sources.as_ref().is_none_or(|sources| sources.text.split(',').any(|named| named.trim() == source))
    }
}
