//! Lines of a settings file that look like a declaration and do not do what they say.

use super::deny::DenyRule;
use super::version::Version;
use super::{FORK_RULE, FORK_VARIABLE, guard, switch};
use crate::base::cause::{Cause, Place};
use crate::base::wording::{code, excerpt};
use crate::source::syntax::text::splice;
use crate::source::syntax::{Member, Node, Value};

const MAX_REPORTED: usize = 20;
const MAX_KEY_CHARS: usize = 200;

pub fn find(path: &str, source: &str, root: &Node, version: Version) -> Vec<Cause> {
    let mut search = Search { path, source, root, version, keys: Vec::new(), found: Vec::new() };
    search.visit(root);
    for hook in guard::hooks(root) {
        if let Some(defect) = hook.defect {
            search.note(hook.node, format!("This hook does not count as the guard: {defect}."), None);
        }
    }
    search.found
}

struct Search<'a> {
    path: &'a str,
    source: &'a str,
    root: &'a Node,
    version: Version,
    /// Those that lead to the node in hand.
    keys: Vec<&'a str>,
    found: Vec<Cause>,
}

impl<'a> Search<'a> {
    fn note(&mut self, node: &Node, text: String, replacement: Option<&str>) {
        if self.found.len() < MAX_REPORTED {
            let Self { path, source, .. } = *self;
            let repaired = replacement.map(|with| splice(source, node.span.clone(), with));
            let key = format!("{} {}", self.keys.join("."), excerpt(&source[node.span.clone()], MAX_KEY_CHARS));
            self.found.push(Cause::new(node.place(path, source), text).with_key(&key).with_repair(source, repaired));
        }
    }

    fn visit(&mut self, node: &'a Node) {
        match &node.value {
            Value::Map(members) => {
                for member in members {
                    self.variable(member);
                    self.keys.push(&member.key);
                    self.visit(&member.value);
                    self.keys.pop();
                }
            }
            Value::List(items) => items.iter().for_each(|item| self.visit(item)),
            Value::String(text) => self.rule(node, text),
            _ => {}
        }
    }

    fn rule(&mut self, node: &Node, text: &str) {
        let keys = &self.keys[..];
        let list = keys.last().map(|key| letters(key)).unwrap_or_default();
        let means_to_refuse =
            ["deny", "denied", "disallow", "block"].iter().any(|word| list.contains(word)) || list == "ask";
        if !means_to_refuse || !names_forks(text) {
            return;
        }
        let live = self.root.at(&["permissions", "deny"]).is_some_and(|deny| deny.span.contains(&node.span.start));
        let rule = DenyRule { text: text.to_owned(), place: Place::new("", 0) };
        let (problem, replacement) = match keys {
            _ if live && rule.denies_forks() && (self.version.names_forks() || rule.denies_every_agent()) => return,
            _ if live && rule.denies_forks() => {
                (format!("does not stop forks in Claude Code {}; set `{FORK_VARIABLE}` to `0`", self.version), None)
            }
            _ if live => {
                // Replacing a list of several would drop the others.
                let lone = !text.contains([',', '|']);
                (
                    format!("denies no fork: rules are matched exactly, so write `{FORK_RULE}`"),
                    lone.then(|| format!("\"{FORK_RULE}\"")),
                )
            }
            ["permissions", "deny"] => {
                ("has no effect, because a later key of the same name replaces it".to_owned(), None)
            }
            _ => (format!("under {} stops nothing; it belongs in `permissions.deny`", code(&keys.join("."))), None),
        };
        self.note(node, format!("{} {problem}.", code(text)), replacement.as_deref());
    }

    fn variable(&mut self, member: &Member) {
        let key = letters(&member.key);
        let close = key.len() < 40 && strsim::levenshtein(&key, &letters(FORK_VARIABLE)) <= 2;
        if !(close || (key.contains("forksubagent") && !key.contains(' ')))
            || matches!(member.value.value, Value::Map(_))
        {
            return;
        }
        let value = member.value.to_js_string();
        let live = self.root.at(&["env", FORK_VARIABLE]);
        if live.is_some_and(|live| live.span == member.value.span) {
            if switch(&value).is_none() {
                let means_off = ["disable", "disabled", "none", "n", "never", "deny", "closed", "f"]
                    .contains(&&*value.trim().to_lowercase());
                let text = format!("{} does not turn forks off: only `0`, `false`, `no` and `off` do.", code(&value));
                self.note(&member.value, text, means_off.then_some("\"0\""));
            }
            return;
        }
        let key_node = Node { value: Value::Null, line: member.line, span: member.key_span.clone() };
        let (problem, rename) = match self.keys[..] {
            ["env"] if member.key != FORK_VARIABLE => (
                format!("is not the variable that Claude Code reads, which is `{FORK_VARIABLE}`"),
                live.is_none() && switch(&value) == Some(false),
            ),
            ["env"] if live.is_some_and(|live| switch(&live.to_js_string()) == switch(&value)) => return,
            ["env"] => ("has no effect, because a later key of the same name replaces it".to_owned(), false),
            _ => ("has no effect here; it belongs in the top-level `env`".to_owned(), false),
        };
        self.note(
            &key_node,
            format!("{} {problem}.", code(&member.key)),
            rename.then(|| format!("\"{FORK_VARIABLE}\"")).as_deref(),
        );
    }
}

fn letters(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric() || *c == ' ').collect::<String>().trim().to_lowercase()
}

/// Whether a rule is about forks of agents, however it is spelt. `Bash(gh repo fork:*)` is not.
pub fn names_forks(rule: &str) -> bool {
    let rule = rule.to_lowercase();
    let words: Vec<&str> = rule
        .split(|c: char| !c.is_alphanumeric() && !matches!(c, '-' | '_' | '*'))
        .filter(|word| !word.is_empty())
        .collect();
    let is_fork = |word: &&str| {
        matches!(*word, "fork" | "forks" | "forked")
            || word.strip_suffix('*').is_some_and(|start| !start.is_empty() && "fork".starts_with(start))
    };
    let is_agent = |word: &str| {
        matches!(word, "agent" | "agents" | "task" | "tasks" | "subagent" | "subagents" | "*")
            || word.strip_suffix('*').is_some_and(|start| "agent".starts_with(start))
    };
    match words.split_first() {
        Some((&"fork", [])) => true,
        Some((first, rest)) => is_agent(first) && rest.iter().any(is_fork),
        None => false,
    }
}
