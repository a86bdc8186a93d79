//! Claude Code's command line, as far as it bears on forks.

use super::deny;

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

const SUBCOMMANDS: [&str; 26] = [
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
    "respawn",
    "rm",
    "setup-token",
    "stop",
    "ultrareview",
    "update",
    "upgrade",
];
const TAKE_ONE: [&str; 27] = [
    "--agent",
    "--agents",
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
    pub bare: Option<u32>,
    pub hooks_off: bool,
    /// The line of words that could be any flags.
    pub open_ended: Option<u32>,
}

impl Flags {
    pub fn parse(words: &[Word]) -> Self {
        let mut flags = Self::default();
        let mut words = words.iter().peekable();
        while let Some(word) = words.next() {
            if !word.text.starts_with('-') || word.text.contains('\n') && !word.text.contains('=') {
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
            "--safe-mode" => self.hooks_off = true,
            _ if name.contains(UNKNOWN) => self.open_ended = Some(line),
            // Short flags may be joined, as in `-cp`.
            _ => {
                self.print |= name
                    .strip_prefix('-')
                    .is_some_and(|letters| letters.contains('p') && letters.chars().all(|c| "cdp".contains(c)))
            }
        }
    }

    /// The line of a `--tools` list that leaves out the Agent tool.
    pub fn withholds_agent_tool(&self) -> Option<u32> {
        let tools = self.tools.as_ref()?;
        let is_default = matches!(&tools[..], [only] if only.text == "default");
        let may_grant = tools.iter().any(|tool| deny::canonical(&tool.text) == "Agent" || !tool.is_known());
        (!is_default && !may_grant).then(|| tools[0].line)
    }

    /// Whether `--setting-sources` lets `source` load: `user`, `project` or `local`.
    pub fn loads(&self, source: &str) -> bool {
        self.setting_sources.as_ref().is_none_or(|sources| sources.text.split(',').any(|named| named.trim() == source))
    }
}
