//! Claude Code's command line, as far as it bears on reviews.

use std::collections::BTreeMap;

use super::options::{self, Takes};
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

#[derive(Clone, Debug, Default)]
pub struct Flags {
    pub print: bool,
    /// It prints something and exits, or runs a subcommand.
    pub starts_no_session: bool,
    pub prompt: String,
    /// `claude ultrareview`, which runs in Anthropic's cloud.
    pub is_ultrareview: bool,
    pub allowed: Vec<Word>,
    pub denied: Vec<Word>,
    pub permission_mode: Option<Word>,
    /// Something other than the rules answers Claude's requests for leave.
    pub has_permission_tool: bool,
    pub mcp_configs: Vec<Word>,
    pub added_dirs: Vec<Word>,
    pub managed_settings: Option<Word>,
    /// The SDKs' `skills`.
    pub only_skills: Option<Word>,
    pub is_verbose: bool,
    pub has_schema: bool,
    /// Options that Claude Code is not known to have.
    pub unknown: Vec<Word>,
    /// Each option whose value Claude Code refuses, with that value.
    pub refused: Vec<(String, Word)>,
    /// The last word of a list of values, with the list's option, if that word is a sentence.
    pub swallowed: Option<(String, Word)>,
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
            let takes = options::takes(name);
            match takes.filter(|_| values.is_empty()) {
                Some(Takes::One) => values.extend(words.next().cloned()),
                Some(Takes::MaybeOne) => values.extend(words.next_if(is_value).cloned()),
                Some(Takes::All) => {
                    values.extend(words.next().cloned());
                    values.extend(std::iter::from_fn(|| words.next_if(is_value).cloned()));
                }
                Some(Takes::Nothing) | None => {}
            }
            flags.check(name, takes, &values, word.line);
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
        if self.prompt.is_empty() && !self.print {
            self.starts_no_session |= options::is_subcommand(&word.text);
            if word.text == "ultrareview" {
                (self.is_ultrareview, self.print, self.prompt) = (true, true, "/".to_owned());
            }
        }
        self.prompt += &word.text;
        self.prompt.push(' ');
    }

    fn check(&mut self, name: &str, takes: Option<Takes>, values: &[Word], line: u32) {
        let is_sentence = |word: &Word| word.text.split_whitespace().count() > 3 && !word.text.contains(['(', '{']);
        match (takes, values) {
            (None, _) if name.starts_with("--") && !name.contains(UNKNOWN) && !self.is_ultrareview => {
                self.unknown.push(Word::new(name, line))
            }
            (Some(Takes::One), [value]) if value.is_known() && options::refuses(name, &value.text) => {
                self.refused.push((name.to_owned(), value.clone()))
            }
            (Some(Takes::All), [_, .., last]) if is_sentence(last) => {
                self.swallowed = Some((name.to_owned(), last.clone()))
            }
            _ => {}
        }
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
            "--allowedTools" | "--allowed-tools" => self.allowed.extend(items(&values)),
            "--permission-mode" => self.permission_mode = values.pop(),
            "--dangerously-skip-permissions" => self.permission_mode = Some(Word::new("bypassPermissions", line)),
            "--permission-prompt-tool" => self.has_permission_tool = true,
            "--mcp-config" => self.mcp_configs.extend(values),
            "--add-dir" => self.added_dirs.extend(values),
            "--managed-settings" => self.managed_settings = values.pop(),
            "--sdk-skills" => self.only_skills = values.pop(),
            "--verbose" => self.is_verbose = true,
            "--json-schema" => self.has_schema = true,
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
