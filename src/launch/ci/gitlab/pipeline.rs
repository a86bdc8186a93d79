//! A pipeline as GitLab puts it together, from `include`, `extends`, `default`, `inherit` and `!reference`.

use crate::flow::{File, Machine, Value, absolute};
use crate::launch::ci::parse;
use crate::source::syntax::yaml;
use crate::source::syntax::{self, Member, Node};

/// GitLab's own limits.
const MAX_INCLUDES: usize = 150;
const MAX_EXTENDS_DEEP: usize = 11;
const MAX_REFERENCES_DEEP: usize = 10;
const NOT_JOBS: [&str; 6] = ["default", "variables", "workflow", "include", "spec", "stages"];
/// What a job takes from `default`, or else from the top level.
const DEFAULTS: [&str; 2] = ["before_script", "after_script"];

pub struct Pipeline {
    pub root: Node,
    /// Each file's first line, and the lines of the `include`s that lead to it.
    files: Vec<(u32, Vec<u32>)>,
}

fn empty_map(line: u32) -> Node {
    Node { value: syntax::Value::Map(Vec::new()), line, span: 0..0 }
}

/// Maps are merged key by key. Anything else replaces what was there.
fn merge(base: &mut Node, over: &Node) {
    let (syntax::Value::Map(members), true) = (&mut base.value, over.is_map()) else { return *base = over.clone() };
    let mut places: std::collections::HashMap<String, usize> =
        members.iter().enumerate().map(|(at, member)| (member.key.clone(), at)).collect();
    for member in over.live_members() {
        match places.get(&member.key) {
            Some(&at) => merge(&mut members[at].value, &member.value),
            None => {
                places.insert(member.key.clone(), members.len());
                members.push(member.clone());
            }
        }
    }
}

fn with_key(key: &str, value: Node) -> Node {
    let line = value.line;
    Node {
        value: syntax::Value::Map(vec![Member { key: key.to_owned(), line, key_span: 0..0, value }]),
        ..empty_map(line)
    }
}

impl Pipeline {
    pub fn of_file(file: &File, machine: &mut Machine) -> Option<Self> {
        let mut pipeline = Self { root: empty_map(file.first_line), files: Vec::new() };
        pipeline.add(file, Vec::new(), machine)?;
        Some(pipeline)
    }

    /// The child pipeline that a `trigger` makes of this repository's files.
    pub fn of_trigger(trigger: &Node, machine: &mut Machine) -> Option<Self> {
        let mut pipeline = Self { root: empty_map(trigger.line), files: Vec::new() };
        pipeline.include(trigger.get("include")?, &[], machine);
        Some(pipeline)
    }

    /// A file overrides all that it includes.
    fn add(&mut self, file: &File, trail: Vec<u32>, machine: &mut Machine) -> Option<()> {
        // A component's inputs come first, as a document of their own.
        let is_header = |end: &usize| yaml::parse(&file.text[..*end]).is_ok_and(|first| first.get("spec").is_some());
        let header = file.text.match_indices("\n---").map(|(at, _)| at + 1).take(2).find(is_header).unwrap_or(0);
        let first_line = file.first_line + file.text[..header].matches('\n').count() as u32;
        let own = parse(&file.text[header..], first_line, machine).filter(Node::is_map)?;
        self.files.push((file.first_line, trail.clone()));
        own.get("include").into_iter().for_each(|entries| self.include(entries, &trail, machine));
        machine.spend(self.root.members().len() + own.weight() / 16).then(|| merge(&mut self.root, &own))
    }

    fn include(&mut self, entries: &Node, trail: &[u32], machine: &mut Machine) {
        for entry in entries.one_or_many() {
            let Some(name) = entry.get("local").unwrap_or(entry).as_str() else { continue };
            machine.state = crate::flow::State::in_dir("");
            for name in machine.matching(&Value::text(absolute(name.trim_start_matches('/')))) {
                let is_new = |file: &File| self.files.iter().all(|(first_line, _)| *first_line != file.first_line);
                let Some(file) = machine.open_at(&name).filter(is_new) else { continue };
                if self.files.len() > MAX_INCLUDES {
                    return machine.fail(entry.line, format!("it includes more than {MAX_INCLUDES} files"));
                }
                self.add(&file, [trail, &[entry.line]].concat(), machine);
            }
        }
    }

    /// The `include`s that lead to a line.
    pub fn trail_to(&self, line: u32, machine: &Machine) -> Vec<u32> {
        let holder = machine.files.holding(line).first_line;
        self.files
            .iter()
            .find(|(first_line, _)| *first_line == holder)
            .map(|(_, trail)| trail.clone())
            .unwrap_or_default()
    }

    pub fn jobs(&self) -> impl Iterator<Item = &Member> {
        self.root.members().iter().filter(|job| !NOT_JOBS.contains(&&*job.key) && job.value.is_map())
    }

    /// Each parent is resolved first, and the last one wins.
    fn extended(&self, job: &Node, depth: usize, machine: &mut Machine) -> Option<Node> {
        let mut all = empty_map(job.line);
        let parents = job.get("extends").into_iter().flat_map(Node::one_or_many).filter(|_| depth < MAX_EXTENDS_DEEP);
        for parent in parents.filter_map(|name| self.root.get(name.as_str()?)) {
            merge(&mut all, &self.extended(parent, depth + 1, machine)?);
        }
        machine.spend(self.root.members().len() + job.weight() / 16).then(|| merge(&mut all, job))?;
        Some(all)
    }

    /// A job with all that it takes from elsewhere. `None` if that is too much work.
    pub fn resolved(&self, job: &Node, machine: &mut Machine) -> Option<Node> {
        let own = self.extended(job, 0, machine)?;
        let inherits = |kind: &str, name: &str| {
            own.at(&["inherit", kind]).is_none_or(|given| {
                given.one_or_many().iter().any(|item| [name, "true"].contains(&&*item.to_js_string()))
            })
        };
        let globals = self.root.members_at("variables").iter().filter(|variable| inherits("variables", &variable.key));
        let mut all = with_key(
            "variables",
            Node { value: syntax::Value::Map(globals.cloned().collect()), ..empty_map(job.line) },
        );
        for key in DEFAULTS.into_iter().filter(|key| inherits("default", key)) {
            let default = self.root.at(&["default", key]).or(self.root.get(key));
            default.into_iter().for_each(|default| merge(&mut all, &with_key(key, default.clone())));
        }
        machine.spend(all.weight() / 16).then(|| merge(&mut all, &own))?;
        let rules = all
            .get("rules")
            .map(|rules| (rules.line, Vec::from_iter(self.commands(rules, 0, machine).into_iter().cloned())));
        if let Some((line, rules)) = rules {
            merge(&mut all, &with_key("rules", Node { value: syntax::Value::List(rules), ..empty_map(line) }));
        }
        Some(all)
    }

    /// A list's items, with nested lists flattened and each `!reference [job, key]` filled in.
    pub fn commands<'a>(&'a self, lines: &'a Node, depth: usize, machine: &mut Machine) -> Vec<&'a Node> {
        if !matches!(lines.value, syntax::Value::List(_)) {
            return Vec::from_iter((lines.value != syntax::Value::Null).then_some(lines));
        }
        if depth > MAX_REFERENCES_DEEP || !machine.spend(10 * lines.items().len() + self.root.members().len()) {
            return Vec::new();
        }
        let keys: Option<Vec<&str>> = lines.items().iter().map(Node::as_str).collect();
        let referred = keys.filter(|keys| keys.len() > 1).and_then(|keys| self.root.at(&keys));
        let items = referred.map_or(lines.items(), std::slice::from_ref);
        items.iter().flat_map(|item| self.commands(item, depth + 1, machine)).collect()
    }
}
